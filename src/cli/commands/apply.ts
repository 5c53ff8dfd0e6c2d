import type { Command } from 'commander'
import type { ApplyFlags } from '../patches/apply.js'
import { addPatchFlags } from '../patches/flags.js'

export function addApplyCommand(program: Command): void {
  addPatchFlags(program.command('apply').description("merge a run's patches into the project's files"))
    .option('--into <folder>', "another checkout than the run's")
    .option('--include-failed', 'also take the patches of agents that failed')
    .option('--markers', 'write conflicts into the files, to resolve by hand')
    .option('--again', 'also merge patches that were applied before')
    .option('--dry-run', 'say what would happen, and write nothing')
    .option('--json', 'print the report as one JSON object')
    .action(async (run: string, flags: ApplyFlags) => (await import('../patches/apply.js')).landPatches(run, flags))
}
