import { existsSync } from 'node:fs'
import type { Command } from 'commander'
import { printable, printableLine } from '../../common/text.js'
import { CordonError } from '../../contract/errors.js'
import type { ScriptSource } from '../../contract/script.js'
import { hasTerminal, print, printJson, tell, warn } from '../../operator/output.js'
import type { SavedWorkflow } from '../../workspace/workflows.js'

export function addListCommand(program: Command): void {
  program
    .command('list')
    .description('list the workflows that run by name')
    .option('--json', 'print them as a JSON array')
    .action(showWorkflows)
}

async function showWorkflows({ json }: { json?: boolean }): Promise<void> {
  const [{ listSavedWorkflows }, { renderList }] = await Promise.all([
    import('../../workspace/workflows.js'),
    import('../../views/text/layout.js'),
  ])
  const workflows = await listSavedWorkflows(process.cwd())
  if (json) return printJson(workflows)
  const rows = workflows.map((each) => [printableLine(each.name, 60), each.scope, printableLine(remark(each), 400)])
  print(renderList(rows, process.stdout.columns))
}

function remark({ description = '', problem, hiddenBy }: SavedWorkflow): string {
  if (problem) return `(broken) ${problem}`
  return hiddenBy ? `(hidden by ${hiddenBy})` : description
}

export function addSaveCommand(program: Command): void {
  program
    .command('save')
    .description("save a script to run by name, in the project's .claude/workflows")
    .argument('<file|run>', 'a script, or a run by its id or as last')
    .option('--personal', 'save it in your own ~/.claude/workflows')
    .option('--force', 'replace a saved workflow of the same name')
    .action(save)
}

async function save(fileOrRun: string, { personal, force }: { personal?: boolean; force?: boolean }): Promise<void> {
  const [{ checkWorkflow }, { saveWorkflow }, { listSavedWorkflows }, { confirm }, { renderDiagnostics }] =
    await Promise.all([
      import('../../check/check.js'),
      import('../../workspace/save.js'),
      import('../../workspace/workflows.js'),
      import('../../operator/ask.js'),
      import('../../views/text/diagnostics.js'),
    ])
  const { source, filename } = await scriptOf(fileOrRun)
  const { meta, diagnostics } = await checkWorkflow(source, { filename })
  if (diagnostics.length > 0) tell(renderDiagnostics(diagnostics))
  const fault = diagnostics.find(({ severity }) => severity === 'error')
  if (fault) throw new CordonError(fault.code, 'The script does not pass the check, and was not saved.')

  const request = { source, name: meta.name, scope: personal ? 'personal' : 'project', cwd: process.cwd() } as const
  const name = printableLine(meta.name)
  const file = await saveWorkflow({ ...request, overwrite: force }).catch(async (error) => {
    const mayAsk = error instanceof CordonError && error.code === 'workflow-exists' && hasTerminal()
    if (mayAsk && (await confirm(`Replace what is saved as ${name}?`)))
      return saveWorkflow({ ...request, overwrite: true })
    throw error
  })
  // A script with no meta.name takes the name of its new file.
  const saved = (await listSavedWorkflows(request.cwd)).find((workflow) => workflow.file === file)
  if (saved?.hiddenBy) warn(`It is saved, but here its name runs ${saved.hiddenBy}.`)
  else tell(`Saved. \`cordon run\` finds it as: ${printableLine(saved?.name ?? name)}`)
  print(printable(file))
}

async function scriptOf(fileOrRun: string): Promise<ScriptSource> {
  if (existsSync(fileOrRun) || /[./\\]/.test(fileOrRun)) {
    return (await import('../../common/text-file.js')).readScriptFile(fileOrRun)
  }
  const [{ targetRun }, { latestOpening, readStoredScript }] = await Promise.all([
    import('../../operator/target-run.js'),
    import('../../journal/read.js'),
  ])
  const { runDir } = await targetRun(fileOrRun)
  return readStoredScript(runDir, (await latestOpening(runDir)).script)
}
