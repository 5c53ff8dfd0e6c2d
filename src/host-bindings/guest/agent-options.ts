// Reads a call's prompt and options into primitives of bounded size. To guard against getters and proxies that show one
// value to the check and another to the host, what is checked is the copy that is sent.

import { SIZES } from '../../common/sizes.js'
import {
  bareList,
  Error,
  isArray,
  keys,
  Promise,
  RangeError,
  String,
  stringify,
  TypeError,
} from '../../sandbox/guards/intrinsics.js'
import type { CallMessage } from '../../sandbox/protocol.js'
import { warn } from './outbox.js'
import { state } from './state.js'
import { cut, describe, kindOf } from './text.js'

type Options = Record<string, unknown>

const NO_OPTIONS = { __proto__: null } as Options
const KNOWN = {
  __proto__: null,
  label: 1,
  phase: 1,
  schema: 1,
  model: 1,
  effort: 1,
  agentType: 1,
  isolation: 1,
  cwd: 1,
  stallMs: 1,
  tools: 1,
  disallowedTools: 1,
  bashCommandClamp: 1,
} as Options

function absent(value: unknown): value is null | undefined {
  return value === undefined || value === null
}

function caption(value: unknown): string | undefined {
  return absent(value) ? undefined : cut(describe(value), SIZES.name)
}

function name(option: string, value: unknown, most: number = SIZES.name): string | undefined {
  if (absent(value) || value === '') return undefined
  const text = typeof value === 'number' ? String(value) : value
  if (typeof text !== 'string') throw new TypeError(`agent(): ${option} must be a string, and it is ${kindOf(value)}.`)
  if (text.length > most) throw new RangeError(`agent(): ${option} is longer than ${most} characters.`)
  return text
}

function schemaJson(schema: unknown): string | undefined {
  if (absent(schema)) return undefined
  const json = typeof schema === 'object' ? stringify(schema) : undefined
  if (json === undefined || json[0] !== '{')
    throw new TypeError("agent(): schema must be a JSON Schema object, such as { type: 'object', properties: { … } }.")
  if (json.length > SIZES.schema) throw new RangeError(`agent(): the schema is longer than ${SIZES.schema} characters.`)
  return json
}

function agentType(value: unknown): string | undefined {
  const wanted = name('agentType', value)
  const { agentTypes, rehearsal } = state.setting
  if (wanted === undefined || rehearsal) return wanted
  let known = ''
  for (let at = 0; at < agentTypes.length; at++) {
    if (agentTypes[at] === wanted) return wanted
    known += `${at === 0 ? '' : ', '}${agentTypes[at]}`
  }
  throw new Error(`agent(): there is no agent type "${wanted}". Define it in .claude/agents, or use one of: ${known}.`)
}

function isolation(value: unknown, type: string | undefined): 'worktree' | undefined {
  const { isolatedTypes, inGit, rehearsal } = state.setting
  let isolated = value === 'worktree'
  if (value && !isolated) warn(`agent() ignores isolation ${describe(value)}: the only kind is 'worktree'.`)
  for (let at = 0; at < isolatedTypes.length; at++) if (isolatedTypes[at] === type) isolated = true
  if (!isolated) return undefined
  if (inGit || rehearsal) return 'worktree'
  throw new Error("agent(): isolation 'worktree' needs a git repository with a commit, and the project is not in one.")
}

function stallMs(value: unknown): number | undefined {
  if (typeof value === 'number' && value > 0) return value < 2 ** 31 ? value : 2 ** 31 - 1
  if (!absent(value)) warn('agent() ignores a stallMs that is not a positive number.')
  return undefined
}

function tools(option: string, value: unknown): string[] | undefined {
  if (absent(value)) return undefined
  const size = isArray(value) ? value.length : -1
  if (!(size >= 0 && size <= SIZES.tools))
    throw new TypeError(`agent(): ${option} must be an array of up to ${SIZES.tools} names, such as ['Read', 'Grep'].`)
  const names = bareList<string>()
  for (let at = 0; at < SIZES.tools && at < size; at++) names[at] = name('each tool', (value as unknown[])[at]) ?? ''
  return names
}

/** Claude Code's `bashCommandClamp` limits Bash to some commands. Passed over, it would leave Bash open. */
function disallowedTools(value: unknown, clamp: unknown): string[] | undefined {
  const names = tools('disallowedTools', value)
  if (absent(clamp) || (isArray(clamp) && clamp.length === 0)) return names
  warn("agent() takes bashCommandClamp to deny all of Bash. To give a part, write tools: ['Read', 'Bash(git diff:*)'].")
  const withBash = names ?? bareList<string>()
  withBash[withBash.length] = 'Bash'
  return withBash
}

/** Reads each of the script's values once, and keeps only primitives. Throws for a call that must not start. */
export function readCall(prompt: unknown, given: unknown): CallMessage {
  if (typeof prompt !== 'string')
    throw new TypeError(
      `agent(): the prompt must be a string, and it is ${kindOf(prompt)}. Write agent('…', { options }).`,
    )
  if (prompt.length > SIZES.prompt)
    throw new RangeError(
      `agent(): the prompt is longer than ${SIZES.prompt} characters. Name a file for the agent to read.`,
    )
  if (!absent(given) && (typeof given !== 'object' || given instanceof Promise))
    warn(`agent() ignores options that are ${kindOf(given)}.`)
  const options = typeof given === 'object' && given !== null ? (given as Options) : NO_OPTIONS
  const names = keys(options)
  for (let at = 0; at < names.length; at++) {
    if (!KNOWN[names[at] as string]) warn(`agent() ignores the unknown option "${names[at]}".`)
  }
  const type = agentType(options.agentType)
  return {
    type: 'call',
    prompt,
    schemaJson: schemaJson(options.schema),
    label: caption(options.label),
    phase: caption(options.phase) ?? state.phase,
    model: name('model', options.model),
    effort: name('effort', options.effort),
    agentType: type,
    isolation: isolation(options.isolation, type),
    cwd: name('cwd', options.cwd, SIZES.line),
    stallMs: stallMs(options.stallMs),
    tools: tools('tools', options.tools),
    disallowedTools: disallowedTools(options.disallowedTools, options.bashCommandClamp),
  }
}
