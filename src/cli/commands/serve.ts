import { type Command, Option } from 'commander'
import { printableLine } from '../../common/text.js'
import { cordonError } from '../../contract/errors.js'
import { DEFAULT_LIMITS } from '../../contract/limits.js'
import type { ServerFlags } from '../../mcp/runs.js'
import { withStopSignal } from '../../operator/exit.js'
import { tell } from '../../operator/output.js'
import {
  addBackendFlags,
  addLockedFlag,
  addReuseFlag,
  addRunFlags,
  amount,
  isPolicyFlag,
  list,
  type RunFlags,
} from '../../operator/run-flags.js'
import { canonicalPolicy } from '../../policy/policy.js'
import { localConcurrency } from '../../process/concurrency.js'
import type { ConformanceFlags } from '../conformance.js'

export function addMcpCommand(program: Command): void {
  const command = program
    .command('mcp')
    .description('offer workflows to an agent CLI, as an MCP server on standard input and output')
    .option('-y, --yes', 'run any script without asking')
    // Clients commonly give up on a call after 60 seconds.
    .option('--wait <seconds>', 'how long one call waits for a run', amount({ least: 0, most: 86_400 }), 50)
    .option('--max-runs <number>', 'runs at once', amount(), 4)
  addRunFlags(addLockedFlag(addReuseFlag(command))).action(async (flags: ServerFlags) => {
    await (await import('../../mcp/server.js')).serve(flags, program.version() as string)
  })
}

export function addWorkerCommand(program: Command): void {
  const command = program.command('worker').description('do the agent calls of runs that use --backend temporal')
  const { options } = addRunFlags(program.createCommand())
  for (const option of options.filter((each) => isPolicyFlag(each) || each.negate || each.name() === 'concurrency'))
    command.addOption(option)
  addBackendFlags(command).action(work)
}

async function work(flags: RunFlags): Promise<void> {
  const [{ setUpRun }, { loadBackend }, { runWorker }] = await Promise.all([
    import('../../operator/run-setup.js'),
    import('../../backends/registry.js'),
    import('../../backends/temporal/index.js'),
  ])
  const { backend: config, options, notices } = await setUpRun(flags)
  if (config.name === 'temporal') {
    throw cordonError('usage', 'A worker needs a back end that does the work. Name one, as in --backend claude.')
  }
  const log = (line: string): void => tell(printableLine(line, 1000))
  notices.forEach(log)
  const backend = await loadBackend(config)
  const policy = canonicalPolicy(options.policy ?? {})
  const concurrency =
    options.limits?.concurrency ?? (backend.traits?.localProcess ? localConcurrency() : DEFAULT_LIMITS.concurrency)
  try {
    await withStopSignal((signal) =>
      runWorker({ ...config.temporal, backend, policy, concurrency, cwd: options.cwd, signal, log }),
    )
  } finally {
    await backend.traits?.close?.()
  }
}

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
