import type { Command } from 'commander'
import { CordonError } from '../../contract/errors.js'
import { printableLine } from '../../contract/text.js'
import { print, printJson } from '../output.js'
import { withStopSignal } from '../signals.js'

export function addSetupCommand(program: Command): void {
  program
    .command('setup')
    .description("fetch the sandbox's runtime, try it, and list the back ends that are ready")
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
  const backends = detectBackends(cwd)
  if (json) return printJson({ ...runtime, containment, backends })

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
    `The sandbox works.\n${table(rows)}\nBack ends, beside your own program with --backend command:\n${table(ready)}`,
  )
}
