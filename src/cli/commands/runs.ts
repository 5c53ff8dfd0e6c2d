import type { Command } from 'commander'
import { amount } from '../run-flags.js'
import type { RunsFlags } from '../stored/runs.js'

export function addRunsCommand(program: Command): void {
  program
    .command('runs')
    .description('list the stored runs, newest first')
    .option('-n, --newest <number>', 'only this many', amount())
    .option('--json', 'print them as a JSON array')
    .action(async (flags: RunsFlags) => (await import('../stored/runs.js')).showRuns(flags))
}
