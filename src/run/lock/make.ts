// From a script and the operator's choices to the text of its lock. The same inputs give the same bytes on any machine.
import { isAbsolute, relative } from 'node:path'
import { targetKey } from '../../check/target-key.js'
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
import { definitionHash, namedDefinitions, needsNoPin } from './pins.js'
import { reviewedOf } from './reviewed.js'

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
