import { type Command, Option } from 'commander'
import type { ConformanceFlags } from '../conformance.js'
import { amount, list } from '../run-flags.js'

export function addConformanceCommand(program: Command): void {
  program
    .command('conformance')
    .description('test a workflow engine against the conformance suite')
    .argument('[name...]', "only cases whose id holds one of these, or a clause's number")
    .option('--engine <shell>', "the command that starts the engine's adapter (default: Cordon's own)")
    .option('--feature <names>', 'only cases with one of these areas or features', list)
    .option('--expected-failures <file>', 'ids of the cases that are known to fail, one to a line')
    .option('--json', 'print the report as JSON')
    .option('--junit <file>', 'also write the report as JUnit XML')
    .addOption(new Option('--list', 'list the cases, and run none').conflicts(['engine', 'junit']))
    .addOption(new Option('--trace', "show one case's messages on standard error").conflicts('list'))
    .option('--jobs <number>', 'cases at once', amount({ most: 64 }), 3)
    .option('--timeout <seconds>', 'the time cap on each run of a case', amount({ most: 86_400 }), 30)
    .option('--memory <mb>', 'the memory cap on each adapter and all that it starts', amount(), 2048)
    .action(async (names: string[], flags: ConformanceFlags) => {
      const { conformance } = await import('../conformance.js')
      await conformance(names, flags)
    })
}
