import { type Command, Option } from 'commander'
import { addArgsFlags, addDriveFlags, addLockedFlag, addRunFlags } from '../run-flags.js'
import type { ResumeFlags } from '../stored/resume.js'

export function addResumeCommand(program: Command): void {
  const command = program
    .command('resume')
    .description('go on with a run, reusing its saved results')
    .argument('<run>', "a run's id, the start of one, or last")
    .option('--script <file>', 'an edited script, in place of the stored one')
    .addOption(
      new Option('--reuse <rule>', 'which results to keep (default: prefix)').choices(['prefix', 'independent']),
    )
    .addOption(
      new Option('--dry-run', 'list what would be reused and what would run, and run nothing').conflicts('events'),
    )
    .option('--here', 'work on this folder, not the one that the run had')
  addRunFlags(addDriveFlags(addLockedFlag(addArgsFlags(command)))).action(async (run: string, flags: ResumeFlags) =>
    (await import('../stored/resume.js')).resumeRun(run, flags),
  )
}
