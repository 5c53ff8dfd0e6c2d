// `phase`, `log`, `console`, `budget` and `workflow`: plain JavaScript that a script gets lexically. None of it is on
// `globalThis`, so the check sees each use and `--strict` can refuse it. It only leaves notes for the host.

import { SIZES } from '../../common/sizes.js'
import { apply, bareList, bareRecord, Error, freeze, keys } from '../../sandbox/guards/intrinsics.js'
import { note, warn, warnOfExtra } from './outbox.js'
import { copyArgs, state } from './state.js'
import { cut, describe } from './text.js'

/** A compiled script: given the names that it mentions, its body. */
export type Wrapper = (scope: object) => () => Promise<unknown>

/** The run's script, and then its children. */
export const wrappers = bareList<Wrapper>()

/** Where one run of a script keeps its current phase. */
interface Current {
  phase: string | undefined
}

const globals = globalThis as { agent?: unknown }

function phaseSetter(current: Current): unknown {
  return function phase(title: unknown, ...extra: unknown[]): void {
    warnOfExtra('phase', 'a title', extra)
    current.phase = title === undefined || title === null ? undefined : cut(describe(title), SIZES.name)
    if (current.phase !== undefined) note({ type: 'phase', title: current.phase })
  }
}

/** `agent` as a child has it. A call reads its phase before it returns, so no other script's call comes between. */
function agentWithin(current: Current): unknown {
  const shared = globals.agent as (...given: unknown[]) => unknown
  return function agent(...given: unknown[]): unknown {
    const outerPhase = state.phase
    state.phase = current.phase
    try {
      return apply(shared, undefined, given)
    } finally {
      state.phase = outerPhase
    }
  }
}

function log(...parts: unknown[]): void {
  let text = ''
  for (let at = 0; at < parts.length && text.length < SIZES.line; at++)
    text += `${at === 0 ? '' : ' '}${describe(parts[at])}`
  note({ type: 'log', text: cut(text) })
}

const console = bareRecord<unknown>()
const PRINTING = ['log', 'info', 'warn', 'error', 'debug', 'trace', 'dir', 'dirxml', 'table', 'group', 'groupCollapsed']
const SILENT = ['groupEnd', 'time', 'timeLog', 'timeEnd', 'count', 'countReset', 'clear']
for (const method of PRINTING) console[method] = log
for (const method of SILENT) console[method] = (): void => {}
console.assert = (holds: unknown, detail: unknown): void => (holds ? undefined : log('Assertion failed:', detail))

function budget(): object {
  const total = state.setting.budget ?? null
  return freeze({
    total,
    spent: (): number => state.outputTokens,
    remaining: (): number => (total === null ? Infinity : total > state.outputTokens ? total - state.outputTokens : 0),
  })
}

async function nestedWorkflow(): Promise<never> {
  throw new Error('workflow() runs one level deep, and this script is itself a child.')
}

async function workflow(target: unknown, args?: unknown, ...extra: unknown[]): Promise<unknown> {
  warnOfExtra('workflow', 'a target and args', extra)
  const fields = typeof target === 'object' && target !== null ? keys(target) : bareList<string>()
  for (let at = 0; at < fields.length; at++) {
    if (fields[at] !== 'scriptPath') warn(`workflow() ignores "${fields[at]}" in its target. Args go second.`)
  }
  const key =
    typeof target === 'string' ? `name:${target}` : `path:${(target as { scriptPath?: unknown } | null)?.scriptPath}`
  const place = state.setting.children[key]
  if (place === undefined) throw new Error(`workflow(): ${describe(target)} was not found when the run started.`)
  return await runScript(place, { phase: state.phase }, nestedWorkflow, copyArgs(args))
}

function runScript(place: number, current: Current, runChild: unknown, args: unknown): Promise<unknown> {
  const wrapper = wrappers[place] as Wrapper
  const phase = phaseSetter(current)
  const agent = agentWithin(current)
  return wrapper({ phase, agent, log, console, budget: budget(), workflow: runChild, args })()
}

export function runMainScript(args: unknown): Promise<unknown> {
  return runScript(0, state, workflow, args)
}
