import type { Command } from 'commander'
import { localConcurrency } from '../../contract/concurrency.js'
import { CordonError } from '../../contract/errors.js'
import { DEFAULT_LIMITS } from '../../contract/limits.js'
import { printableLine } from '../../contract/text.js'
import { canonicalPolicy } from '../../policy/policy.js'
import { tell } from '../output.js'
import { addBackendFlags, addRunFlags, type RunFlags } from '../run-flags.js'
import { withStopSignal } from '../signals.js'

export function addWorkerCommand(program: Command): void {
  const command = program.command('worker').description('do the agent calls of runs that use --backend temporal')
  const { options } = addRunFlags(program.createCommand())
  for (const option of options.filter((each) => /^(allow|deny|concurrency|(no-)?trust)/.test(each.name())))
    command.addOption(option)
  addBackendFlags(command).action(work)
}

async function work(flags: RunFlags): Promise<void> {
  const [{ setUpRun }, { loadBackend }, { runWorker }] = await Promise.all([
    import('../run-setup.js'),
    import('../../backends/registry.js'),
    import('../../backends/temporal/index.js'),
  ])
  const { backend: config, options, notices } = await setUpRun(flags)
  if (config.name === 'temporal') {
    throw new CordonError('usage', 'A worker needs a back end that does the work. Name one, as in --backend claude.')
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
