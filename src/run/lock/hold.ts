// Holds a run's policy and limits to its lock. Whatever else is given, by a flag, a setting, an earlier attempt or a
// phase, is only ever intersected with the lock, so no order of precedence can widen it.

import { basename, dirname, relative, resolve } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { isInside } from '../../common/programs.js'
import { printableLine } from '../../common/text.js'
import type { BackendTraits } from '../../contract/backend.js'
import type { RunStarted } from '../../contract/events.js'
import { DEFAULT_LIMITS, type Limits } from '../../contract/limits.js'
import { DEFAULT_POLICY, type LockTerms, type Policy, type StoredLock } from '../../contract/policy.js'
import { projectRoot, realPath, withRealDirs } from '../../policy/folders.js'
import { byKey, NO_FURTHER_GRANTS, POLICY_KEYS } from '../../policy/keys.js'
import { canonicalPolicy, checkPolicy, sharedPolicy } from '../../policy/policy.js'
import { parseRule, type Rule } from '../../policy/rules.js'
import type { RunOptions } from '../options.js'
import { defined, type RunSettings, resolveLimits, resolveSettings } from '../settings.js'
import { parseLock, readLockFile } from './format.js'
import { needsNoPin } from './pins.js'

/** A longer wait lets agents do no more. */
const WAITS = new Set(['stallMs', 'backoffMs', 'quotaWaitMs'])

const shown = (value: unknown): string => printableLine(JSON.stringify(value), 1000)

/** Whether a resume under `lock` is under other terms than the last attempt, whose policy and limits then give way. */
export function isNewLock(lock: LockTerms, { lock: earlier }: RunStarted): boolean {
  return !earlier || !isDeepStrictEqual([lock.policy, lock.limits], [earlier.policy, earlier.limits])
}

/** The settings under `options.locked`, or else under the lock of the run that is resumed. */
export async function holdToLock(
  options: RunOptions,
  { cwd }: RunSettings,
  earlier?: RunStarted,
): Promise<RunSettings> {
  const lock = options.locked === undefined ? (earlier?.lock as StoredLock) : await namedLock(options.locked, cwd)
  const kept = earlier && !isNewLock(lock, earlier) ? earlier : undefined
  const warnings: string[] = []
  const overruled = (what: string): number => warnings.push(`${what} is more than the lock allows, and the lock holds.`)

  const locked = canonicalPolicy(withRealDirs(lock.policy ?? {}, cwd))
  const denials = POLICY_KEYS.filter(({ effect }) => effect === 'denies')
  const denied = byKey(denials, ({ key }) => earlier?.policy[key]) as Partial<Policy>
  const before = kept ? { ...NO_FURTHER_GRANTS, ...kept.policy } : defined(denied)
  const asked = withRealDirs({ ...before, ...defined(options.policy) }, cwd)
  await checkPolicy(canonicalPolicy(asked), cwd)
  for (const excess of await excesses(locked, asked)) overruled(`policy.${excess}`)
  const policy = await narrowed(await narrowed(locked, asked), withRealDirs(defined(options.ceiling), cwd))

  const given: Partial<Limits> = { ...kept?.limits, ...defined(options.limits) }
  const limits = { ...resolveLimits(options, undefined), ...lock.limits, ...given }
  for (const [key, most] of Object.entries({ ...DEFAULT_LIMITS, ...lock.limits }) as [keyof Limits, number][]) {
    if (WAITS.has(key) || (limits[key] as number) <= most) continue
    overruled(`limits.${key} of ${limits[key]}`)
    limits[key] = most
  }

  const phases = new Map<string, Policy>()
  let elsewhere = policy
  for (const [title, written] of Object.entries(lock.phases ?? {})) {
    const part = withRealDirs(written, cwd)
    for (const excess of await excesses(locked, part)) overruled(`In the phase ${shown(title)}, ${excess}`)
    // An open shell runs commands too.
    const level = part.run === false && (part.allow ?? 'shell') === 'shell' ? { allow: 'write' as const } : {}
    const own = await narrowed(policy, { ...part, ...level })
    phases.set(title, own)
    elsewhere = await narrowed(elsewhere, { ...NO_FURTHER_GRANTS, run: own.allow === 'shell', ...own })
  }

  const file = lock.file === undefined ? undefined : resolve(realPath(cwd), lock.file)
  const opening = file && wayToFile(policy, options.backend.traits ?? {})
  if (opening) warnings.push(`The lock's file cannot be kept from ${opening}. Compare it with your copy after the run.`)

  const stored = earlier && { ...earlier, policy: DEFAULT_POLICY, limits: DEFAULT_LIMITS }
  const settings = resolveSettings({ ...options, policy, limits }, stored)
  const unpinned = settings.agentTypes.filter(
    (definition) => !Object.hasOwn(lock.definitions ?? {}, definition.name) && !needsNoPin(definition),
  )
  const held = { stored: lock, file, phases, elsewhere, unpinned: new Set(unpinned.map(({ name }) => name)), warnings }
  const rules = file && options.backend.traits?.ownWorktrees ? [...new Set([file, realPath(file)])].map(noEditing) : []
  return { ...settings, lock: { ...held, rules } }
}

function noEditing(file: string): Rule {
  return parseRule(`Edit(/${basename(file).replace(/[*?[\]{}\\]/g, '\\$&')})`, { base: dirname(file) })
}

async function namedLock(named: NonNullable<RunOptions['locked']>, cwd: string): Promise<StoredLock> {
  const source = typeof named === 'string' ? await readLockFile(named) : named
  const { $schema, version, reviewed, ...terms } = await parseLock(source, cwd)
  if (source.file === undefined) return terms
  // From the project's folder, so that it is still the lock in a checkout that has moved.
  const [file, project] = [resolve(source.file), realPath(cwd)]
  return { ...terms, file: isInside(projectRoot(project), file) ? relative(project, file) : file }
}

/** What is left of a policy under some of a policy's keys. */
async function narrowed(policy: Policy, by: Partial<Policy>): Promise<Policy> {
  const both = (key: 'models' | 'agentTypes'): string[] | undefined =>
    policy[key]?.filter((name) => by[key]?.includes(name) ?? true) ?? by[key]
  const shared = await sharedPolicy(policy, canonicalPolicy({ ...policy, ...by }))
  const run = shared.run && by.run !== false
  return canonicalPolicy({ ...shared, run, models: both('models'), agentTypes: both('agentTypes') })
}

/** Each key that asks for what the policy does not give, with the part of its value that does. */
async function excesses(policy: Policy, asked: Partial<Policy>): Promise<string[]> {
  const found: string[] = []
  for (const key of Object.keys(asked) as (keyof Policy)[]) {
    const wanted = canonicalPolicy({ [key]: asked[key] })[key]
    const got = (await narrowed(policy, { [key]: asked[key] }))[key]
    if (Array.isArray(wanted)) {
      const lost = wanted.filter((entry) => !(got as string[] | undefined)?.includes(entry))
      if (lost.length > 0) found.push(`${key} ${shown(lost)}`)
    } else if (wanted && wanted !== got && !(key === 'run' && policy.allow === 'shell'))
      found.push(`${key} ${shown(wanted)}`)
  }
  return found
}

/** What could write the lock's file past the path rules. */
function wayToFile({ allow, outside, mcp }: Policy, { borrowsTools, rehearsal }: BackendTraits): string | undefined {
  if (allow === 'shell') return 'an open shell'
  if (allow === 'write' && !borrowsTools && !rehearsal) return 'a back end that is only told the policy'
  return outside || mcp ? 'what runs outside the wall, if that can write files' : undefined
}
