import { EFFORTS } from '../../backends/dialects.js'
import { DEFAULT_LIMITS } from '../../contract/limits.js'
import { DEFAULT_POLICY } from '../../contract/policy.js'
import { type KeyRow, NO_DENIALS, NO_FURTHER_GRANTS, POLICY_KEYS } from '../../policy/keys.js'
import { narrowerValue } from '../../policy/policy.js'
import { flatten } from './schema.js'

/** What holds when nothing sets a key. The engine applies its own defaults: these are for showing and comparing. */
export const DEFAULTS: ReadonlyMap<string, unknown> = new Map(
  flatten({
    disableWorkflows: false,
    workflowSizeGuideline: 'medium',
    subagentPromptCacheTtl: '5m',
    reuse: 'prefix',
    prefixStaggerMs: 5000,
    requireContainment: false,
    // A list of grants starts empty, so that a project which names one adds nothing.
    policy: { ...DEFAULT_POLICY, ...NO_FURTHER_GRANTS, ...NO_DENIALS },
    limits: DEFAULT_LIMITS,
  }),
)

/** For each key with a few values, those values from the narrowest up. */
const ORDERS: Record<string, unknown[]> = {
  disableWorkflows: [true, false],
  requireContainment: [true, false],
  subagentPromptCacheTtl: ['5m', '1h'],
  maxEffortLevel: [...EFFORTS],
}

/** A shorter wait is not narrower: it restarts agents, which spends more. */
const WAITS = new Set(['limits.stallMs', 'limits.backoffMs', 'limits.quotaWaitMs'])

/** For a setting such as `policy.hosts`, what is known of that key of the policy. */
export function policyKeyOf(setting: string): KeyRow | undefined {
  return POLICY_KEYS.find(({ key }) => setting === `policy.${key}`)
}

/** Whether a key has a narrower and a wider side, so that a project may set it. */
export function canNarrow(key: string): boolean {
  return key in ORDERS || key.startsWith('policy.') || (key.startsWith('limits.') && !WAITS.has(key))
}

/** Whether an administrator's value is the most that a user may choose. Any other managed value is the only one. */
export function isCeiling(key: string): boolean {
  return canNarrow(key) && key !== 'subagentPromptCacheTtl'
}

/** The narrower of `wanted` and what holds now. `current` is `undefined` when nothing has set the key. */
export function narrower(key: string, current: unknown, wanted: unknown): unknown {
  const held = current ?? DEFAULTS.get(key)
  if (held === undefined) return wanted
  const order = ORDERS[key]
  if (order) return order.indexOf(wanted) < order.indexOf(held) ? wanted : held
  const row = policyKeyOf(key)
  return row ? narrowerValue(row, held, wanted) : Math.min(held as number, wanted as number)
}
