import type { Command } from 'commander'
import { CordonError } from '../../contract/errors.js'
import { printableLine } from '../../contract/text.js'
import { print, printJson, tell } from '../output.js'
import { withStopSignal } from '../signals.js'

export function addSetupCommand(program: Command): void {
  program
    .command('setup')
    .description('fetch and try the sandbox and the wall, and list the back ends that are ready')
    .option('--json', 'print the report as JSON')
    .action(setUp)
}

async function setUp({ json }: { json?: boolean }): Promise<void> {
  const [{ fetchRuntime }, { runWorkflow }, { detectBackends }, { renderTable }] = await Promise.all([
    import('../first-use.js'),
    import('../../run/start.js'),
    import('../../backends/registry.js'),
    import('../render/table.js'),
  ])
  const cwd = process.cwd()
  const runtime = await withStopSignal((signal) => fetchRuntime(cwd, signal))
  const { error, containment } = await runWorkflow("return agent('Set-up check')", { backend: () => ({ text: '' }) })
  if (error) throw new CordonError(error.code, error.message)
  const { setUpWall } = await import('../../wall/setup.js')
  const onFetch = (what: string): void => tell(`Fetching ${what}`)
  const wall = await withStopSignal((signal) =>
    setUpWall({ cwd, signal, onFetch }).catch((error: unknown) => {
      throw signal.aborted ? new CordonError('stopped', 'Set-up was stopped.') : error
    }),
  )
  const backends = detectBackends(cwd)
  if (json) return printJson({ ...runtime, containment, wall, backends })

  const lacksBubblewrap = process.platform === 'linux' && !containment.includes('bubblewrap')
  const rows = [
    ['Node.js', runtime.node],
    ['isolated-vm', runtime.isolatedVm],
    ['Layers', containment.join(', ') + (lacksBubblewrap ? ' (a working bubblewrap would add one more)' : '')],
  ]
  const ready = backends.map(({ name, available, detail }) => [name, available ? 'ready' : 'not ready', detail])
  const table = (cells: string[][]): string =>
    renderTable(cells.map((row) => ['', ...row.map((cell) => printableLine(cell, 4096))]))
  print(
    `The sandbox works.\n${table(rows)}\n${printableLine(wall.detail, 4096)}\n\nBack ends, beside your own program with --backend command:\n${table(ready)}`,
  )
}
