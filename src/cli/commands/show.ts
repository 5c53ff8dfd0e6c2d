import { type Command, Option } from 'commander'
import { amount } from '../run-flags.js'
import type { ShowFlags } from '../stored/show.js'

export function addShowCommand(program: Command): void {
  const agentId = (text: string): number => amount({ least: 0 })(text.replace(/^#/, ''))
  program
    .command('show')
    .description("show a stored run's agents and result")
    .argument('<run>', "a run's id, the start of one, or last")
    .option('--agent <number>', "one agent's prompt, tries and answer", agentId)
    .option('--attempt <number>', 'an earlier attempt, counted from 1', amount())
    .option('--json', 'print one JSON object')
    .addOption(
      new Option('--html [file]', 'write one self-contained page (default: to standard output)').conflicts([
        'agent',
        'attempt',
        'json',
      ]),
    )
    .action(async (run: string, flags: ShowFlags) => (await import('../stored/show.js')).showRun(run, flags))
}
