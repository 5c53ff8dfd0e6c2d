import type { Policy } from '../../contract/policy.js'
import { byKey, POLICY_KEYS } from '../../policy/keys.js'

/** All of a policy in one sentence. Its lists are the operator's text, and not yet safe for a terminal. */
export function renderPolicy(policy: Policy): string {
  const said = byKey(
    POLICY_KEYS,
    ({ key, says }) => (policy[key] || key === 'network') && says(policy[key] ?? false, policy),
  )
  // The added folders are told as "the same in", so they follow the level.
  const { allow, dirs, ...others } = said
  return [allow, dirs, ...Object.values(others)].filter(Boolean).join('; ')
}
