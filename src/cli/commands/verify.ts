import type { Command } from 'commander'

export function addVerifyCommand(program: Command): void {
  program
    .command('verify')
    .description('replay a run with no agent, and confirm that its journal is what the script does')
    .argument('<run>', "a run's id, the start of one, or last")
    .option('--json', 'print the findings as one JSON object')
    .action(async (run: string, flags: { json?: boolean }) =>
      (await import('../stored/verify.js')).verifyStored(run, flags),
    )
}
