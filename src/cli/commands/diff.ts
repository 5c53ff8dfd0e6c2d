import type { Command } from 'commander'
import type { DiffFlags } from '../patches/diff.js'
import { addPatchFlags } from '../patches/flags.js'

export function addDiffCommand(program: Command): void {
  addPatchFlags(program.command('diff').description("show the changes that a run's worktree agents made"))
    .option('--stat', 'list the files only')
    .option('--json', 'list the patches as one JSON object')
    .action(async (run: string, flags: DiffFlags) => (await import('../patches/diff.js')).showPatches(run, flags))
}
