import type { Command } from 'commander'
import { printableLine } from '../../contract/text.js'
import type { SavedWorkflow } from '../../workspace/workflows.js'
import { print, printJson } from '../output.js'

export function addListCommand(program: Command): void {
  program
    .command('list')
    .description('list the workflows that run by name')
    .option('--json', 'print them as a JSON array')
    .action(showWorkflows)
}

async function showWorkflows({ json }: { json?: boolean }): Promise<void> {
  const [{ listWorkflows }, { renderList }] = await Promise.all([
    import('../../workspace/workflows.js'),
    import('../render/table.js'),
  ])
  const workflows = await listWorkflows(process.cwd())
  if (json) return printJson(workflows)
  const rows = workflows.map((each) => [printableLine(each.name, 60), each.scope, printableLine(remark(each), 400)])
  print(renderList(rows, process.stdout.columns))
}

function remark({ description = '', problem, hiddenBy }: SavedWorkflow): string {
  if (problem) return `(broken) ${problem}`
  return hiddenBy ? `(hidden by ${hiddenBy})` : description
}
