import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { asksForWorkflow, withoutUltracode } from '../../authoring/guide.js'
import { packagePath } from '../../common/locations.js'
import { printable, printableLine } from '../../common/text.js'
import { liveOwner } from '../../journal/lock.js'
import { listStoredRuns, type StoredRun } from '../../journal/runs.js'
import { askKey } from '../../operator/ask.js'
import { tell } from '../../operator/output.js'
import { stateDirs } from '../../policy/folders.js'
import { latestState } from '../../run/stored-run.js'
import { formatUsage } from '../../views/text/figures.js'
import { renderTable } from '../../views/text/layout.js'
import { listSavedWorkflows } from '../../workspace/workflows.js'
import { type Line, readLine } from './line-input.js'

/** One for each digit key. */
const RUNS_OFFERED = 9

/** Bare `cordon` in a terminal: reads lines until the operator leaves. */
export async function runPrompt(): Promise<void> {
  tell(`Cordon runs agent workflows. \`cordon help\` lists its commands. Here, type:\n${PROMPT_HELP}`)
  const history: string[] = []
  for (;;) {
    tell('')
    const line = await readLine('cordon> ', { history, completer })
    if (!line) return
    // A line that comes back with the up arrow counts as typed, so one with a paste in it never does come back.
    if (line.typed === line.text && line.text.trim() !== '') history.unshift(line.text)
    const intent = interpret(line)
    if (intent.kind === 'exit') return
    if (intent.kind === 'say') tell(intent.text)
    if (intent.kind === 'command') await cordon(intent.args)
    if (intent.kind === 'workflows') await showWorkflows()
  }
}

function completer(line: string, done: (error: null, result: [string[], string]) => void): void {
  const offer = (names: string[]): void => {
    const commands = new Set([...PROMPT_COMMANDS, ...names].map((name) => `/${name}`))
    done(null, [
      [...commands].filter((each) => each.startsWith(line) && each === printable(each) && !/\s/.test(each)),
      line,
    ])
  }
  listSavedWorkflows(process.cwd()).then(
    (saved) => offer(saved.map(({ name }) => name)),
    () => offer([]),
  )
}

/** Each command gets a process of its own, so that its signals, settings and exit are just as on the command line. */
async function cordon(args: string[]): Promise<void> {
  const child = spawn(process.execPath, [packagePath('dist', 'cordon.js'), ...args], { stdio: 'inherit' })
  // The terminal sends Ctrl+C to both processes, and it is meant for the child.
  const ignore = (): void => {}
  process.on('SIGINT', ignore)
  await once(child, 'exit').finally(() => process.off('SIGINT', ignore))
}

async function showWorkflows(): Promise<void> {
  tell('Saved workflows, which run as /<name>:')
  await cordon(['list'])
  const runs = listStoredRuns(stateDirs().runs).slice(0, RUNS_OFFERED)
  if (runs.length === 0) return
  const rows = await Promise.all(runs.map(async (run, at) => [`  ${at + 1}`, run.runId, ...(await describe(run))]))
  tell(`\nRecent runs:\n${renderTable(rows)}`)
  const choices = { ...Object.fromEntries(runs.map(({ runId }, at) => [at + 1, runId])), return: '', escape: '' }
  const runId = await askKey("Press a run's number to watch it, or Enter to go back:", choices).catch(() => '')
  if (runId) await cordon(['watch', runId])
}

async function describe({ runId, runDir }: StoredRun): Promise<string[]> {
  try {
    const { script, status, usage } = (await latestState(runDir)).outcome(runId)
    return [printableLine(script?.name ?? '', 24), liveOwner(runDir) ? 'running' : status, formatUsage(usage)]
  } catch {
    return ['', 'unreadable']
  }
}

const PROMPT_HELP = `  ultracode <task>      have a workflow written for the task, then approve it
  /<name> [text]        run a saved workflow, with the text as its args
  /workflows            saved workflows, and recent runs to watch
  /usage                recent tokens and cost
  /config [key=value]   show the settings, or change one
  /exit                 leave, as Ctrl+D does`

const PROMPT_COMMANDS = ['workflows', 'usage', 'config', 'help', 'exit']

/** What a line asks for. `args` are those of a `cordon` command. */
type Intent =
  { kind: 'command'; args: string[] } | { kind: 'say'; text: string } | { kind: 'workflows' | 'exit' | 'nothing' }

function interpret({ text, typed }: Line): Intent {
  const line = text.trim()
  if (line === '') return { kind: 'nothing' }
  const [, name, rest = ''] = /^\/([^\s/]*)(?:\s+(.*))?$/s.exec(line) ?? []
  if (name !== undefined) return slashCommand(name, rest)

  if (!asksForWorkflow(line, 'typed')) {
    return {
      kind: 'say',
      text: 'Cordon is no chat client. Add "ultracode" to have a workflow written, or /help.',
    }
  }
  if (!asksForWorkflow(typed, 'typed')) {
    return {
      kind: 'say',
      text: 'That "ultracode" was pasted, so it starts nothing. Type the word, and paste the rest.',
    }
  }
  const task = withoutUltracode(line)
  return task === ''
    ? { kind: 'say', text: 'Add the task, as in: ultracode find dead code in src' }
    : { kind: 'command', args: ['write', '--', task] }
}

function slashCommand(name: string, rest: string): Intent {
  if (name === '' || name === 'help') return { kind: 'say', text: PROMPT_HELP }
  if (name === 'exit' || name === 'workflows') return { kind: name }
  if (name === 'usage') return { kind: 'command', args: ['usage', ...rest.split(/\s+/).filter(Boolean)] }
  // A value may hold spaces, as a command line does.
  if (name === 'config') return { kind: 'command', args: ['config', ...(rest ? ['--', rest] : [])] }
  return { kind: 'command', args: ['run', '--', `/${name}`, ...(rest ? [rest] : [])] }
}
