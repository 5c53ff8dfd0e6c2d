import type { Command } from 'commander'
import { addArgsFlags, addDriveFlags, addDryRunFlag, addLockedFlag, addReuseFlag, addRunFlags } from '../run-flags.js'
import type { ResumeFlags } from '../stored/resume.js'

const repeated = (text: string, earlier: string[] = []): string[] => [...earlier, text]

export function addResumeCommand(program: Command): void {
  const command = program
    .command('resume')
    .description('go on with a run, reusing its saved results')
    .argument('<run>', "a run's id, the start of one, or last")
    .option('--script <file>', 'an edited script, in place of the stored one')
    .option('--rerun <agent>', 'run a finished agent again, by its number or label, with what depends on it', repeated)
    .option('--here', 'work on this folder, not the one that the run had')
  addRunFlags(addDriveFlags(addLockedFlag(addArgsFlags(addDryRunFlag(addReuseFlag(command)))))).action(
    async (run: string, flags: ResumeFlags) => (await import('../stored/resume.js')).resumeRun(run, flags),
  )
}
