import { asksForWorkflow, withoutUltracode } from '../../authoring/guide.js'
import type { Line } from './line-input.js'

export const PROMPT_HELP = `  ultracode <task>      have a workflow written for the task, then approve it
  /<name> [text]        run a saved workflow, with the text as its args
  /workflows            saved workflows, and recent runs to watch
  /usage                recent tokens and cost
  /config [key=value]   show the settings, or change one
  /exit                 leave, as Ctrl+D does`

export const PROMPT_COMMANDS = ['workflows', 'usage', 'config', 'help', 'exit']

/** What a line asks for. `args` are those of a `cordon` command. */
export type Intent =
  { kind: 'command'; args: string[] } | { kind: 'say'; text: string } | { kind: 'workflows' | 'exit' | 'nothing' }

export function interpret({ text, typed }: Line): Intent {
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
