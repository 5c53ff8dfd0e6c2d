// From a script and the operator's choices to the text of its lock. The same inputs give the same bytes on any machine.
import { isAbsolute, relative } from 'node:path'
import { joinNeeds } from '../../check/needs/estimate.js'
import { leastFlags } from '../../check/needs/flags.js'
import { targetKey } from '../../check/target-key.js'
import { printable } from '../../common/text.js'
import { DEFAULT_LIMITS } from '../../contract/limits.js'
import type { AgentDefinition } from '../../contract/policy.js'
import { checkDirs } from '../../policy/dir-guard.js'
import { realPath } from '../../policy/folders.js'
import { parseAllowedPath } from '../../policy/path-patterns.js'
import { canonicalPolicy } from '../../policy/policy.js'
import type { LockOptions, RunPlan } from '../options.js'
import { planWorkflow } from '../plan.js'
import { defined } from '../settings.js'
import { LOCK_VERSION, type Lock, parseLock } from './format.js'
import { definitionHash, namedDefinitions, needsNoPin, type Pinned } from './pins.js'

const LITERAL = /^(['"`])[^'"`$\\]*\1$/

const inOrder = <Value>(entries: [string, Value][]): Record<string, Value> =>
  Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)))

/** Checks a script and its children as a run would. It needs no back end, and reads none of Claude Code's settings. */
export function planForLock(source: string, { phases, ...options }: LockOptions): Promise<RunPlan> {
  const backend = Object.assign(() => Promise.reject(new Error('No agent starts.')), { traits: { rehearsal: true } })
  return planWorkflow(source, { ...options, backend, inheritSettings: false })
}

/** Whether a call may have an agent type that the text does not spell out. */
export function computesAgentType({ script, children }: RunPlan): boolean {
  return [script, ...children].some(
    ({ report: { agents, unknowns } }) =>
      unknowns.some((text) => text.startsWith('Calls that are not listed')) ||
      agents.some(({ options, openOptions }) => openOptions || !LITERAL.test(options.agentType ?? "''")),
  )
}

/** `mayBeComputed` picks the definitions that a computed agent type may name, where the policy lists none. */
export function lockOf(
  plan: RunPlan,
  { limits, phases }: Pick<LockOptions, 'limits' | 'phases'>,
  mayBeComputed: (definition: AgentDefinition) => boolean = () => true,
): Lock {
  const { script, children, agentTypes, policy } = plan
  const others = computesAgentType(plan)
    ? agentTypes.filter((each) => !needsNoPin(each) && (policy.agentTypes?.includes(each.name) ?? mayBeComputed(each)))
    : []
  const definitions = [...new Set([...namedDefinitions(plan), ...others])].sort((a, b) => (a.name < b.name ? -1 : 1))
  const paths = policy.paths?.map((path) => (isAbsolute(path) ? parseAllowedPath(path, plan.cwd) : path))
  checkDirs(policy)
  // From the project's folder, so that the lock serves in another checkout.
  const dirs = policy.dirs?.map((dir) => relative(realPath(plan.cwd), dir) || '.')
  return {
    version: LOCK_VERSION,
    policy: canonicalPolicy({ ...policy, paths, dirs }),
    phases,
    limits: inOrder(Object.entries({ agents: DEFAULT_LIMITS.agents, ...defined(limits) })),
    script: script.report.sha256,
    children: inOrder(children.map(({ target, report }) => [targetKey(target), report.sha256])),
    definitions: inOrder(definitions.map((definition) => [definition.name, definitionHash(definition)])),
    reviewed: reviewedOf(plan, definitions),
  }
}

/** It is read back, so that no lock is written which a run would refuse. */
export async function lockText(lock: Lock, cwd: string): Promise<string> {
  const text = `${JSON.stringify(lock, null, 2)}\n`
  await parseLock({ text }, cwd)
  return text
}

// What a reviewer saw of a script, as a lock keeps it, and what of that has changed since.

type Reviewed = NonNullable<Lock['reviewed']>

export interface Changes {
  added: string[]
  removed: string[]
}

export interface ReviewChanges {
  needs: Changes
  /** For each script or definition whose words have changed, the lines that are new and those that are gone. */
  prompts: (Changes & { of: string })[]
}

/** A line to an entry, with no line numbers, so that a small edit is a small diff. */
const linesOf = (text: string): string[] =>
  text
    .split(/\r\n?|\n/)
    .filter((line) => line.trim() !== '')
    .map(printable)

function promptsOf({ report: { agents, texts } }: Pinned['script']): string[] {
  const calls = agents.map(({ line, column, prompt, options }) => {
    const fields = Object.entries(options).map(([name, value]) => `\n  ${name}: ${value}`)
    return { line, column, source: `agent: ${prompt}${fields.join('')}` }
  })
  const inOrder = [...calls, ...texts].sort((a, b) => a.line - b.line || a.column - b.column)
  return inOrder.flatMap(({ source }) => linesOf(source))
}

function wordsOf({ name, instructions, ...fields }: AgentDefinition): string[] {
  const said = Object.entries(fields).filter(([, value]) => value !== undefined)
  return [...said.map(([key, value]) => `${key}: ${value}`), instructions].flatMap(linesOf)
}

function reviewedOf({ script, children }: Pinned, definitions: AgentDefinition[]): Reviewed {
  const needs = joinNeeds([script, ...children].map(({ report }) => report.needs))
  return {
    needs: [...leastFlags(needs), ...needs.skills.map((skill) => `the skill ${skill}`)].map(printable),
    prompts: Object.fromEntries([
      ['script', promptsOf(script)],
      ...children.map((child) => [`child ${targetKey(child.target)}`, promptsOf(child)]),
      ...definitions.map((definition) => [`definition ${definition.name}`, wordsOf(definition)]),
    ]),
  }
}

/** `undefined` for a lock that kept nothing to compare with. */
export function changesSince({ reviewed, definitions = {} }: Lock, plan: Pinned): ReviewChanges | undefined {
  if (!reviewed) return undefined
  const pinned = plan.agentTypes.filter(({ name }) => Object.hasOwn(definitions, name))
  const now = reviewedOf(plan, [...new Set([...pinned, ...namedDefinitions(plan)])])
  const [before, after] = [reviewed, now].map(({ prompts }) => new Map(Object.entries(prompts)))
  const prompts = [...new Set([...Object.keys(now.prompts), ...Object.keys(reviewed.prompts)])]
    .map((of) => ({ of, ...compare(before?.get(of) ?? [], after?.get(of) ?? []) }))
    .filter(({ added, removed }) => added.length + removed.length > 0)
  return { needs: compare(reviewed.needs, now.needs), prompts }
}

function compare(before: string[], after: string[]): Changes {
  return { added: without(after, before), removed: without(before, after) }
}

/** Each of `others` takes away one equal line. */
function without(lines: string[], others: string[]): string[] {
  const left = new Map<string, number>()
  for (const line of others) left.set(line, (left.get(line) ?? 0) + 1)
  return lines.filter((line) => {
    const times = left.get(line) ?? 0
    left.set(line, times - 1)
    return times <= 0
  })
}
