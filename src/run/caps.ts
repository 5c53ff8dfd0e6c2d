// The caps on tokens and cost. The run holds them over all its agents, and a Temporal worker over the one that it has.

import { count } from '../common/text.js'
import { totalTokens } from '../common/usage.js'
import type { AgentRequest } from '../contract/backend.js'
import type { RunError } from '../contract/outcome.js'
import type { Usage } from '../contract/usage.js'

export type Caps = NonNullable<AgentRequest['allowance']>

/** The cap that `spent` has reached, if any. */
export function reachedCap({ tokens, costUsd }: Caps, spent: Usage): RunError | undefined {
  const used = totalTokens(spent) ?? 0
  const cost = spent.costUsd ?? 0
  if (tokens !== undefined && used >= tokens) {
    const message = `The run has used ${count(used, 'token')}, and its cap is ${count(tokens, 'token')}. Resume with a higher --max-tokens.`
    return { code: 'token-limit', message }
  }
  if (costUsd === undefined || cost < costUsd) return undefined
  const message = `The run has cost $${cost.toFixed(4)}, and its cap is $${costUsd} (US dollars). Resume with a higher --max-cost.`
  return { code: 'cost-limit', message }
}

/** What is left of each cap that is set. */
export function leftOf({ tokens, costUsd }: Caps, spent: Usage): Caps {
  return {
    ...(tokens !== undefined && { tokens: Math.max(0, tokens - (totalTokens(spent) ?? 0)) }),
    ...(costUsd !== undefined && { costUsd: Math.max(0, costUsd - (spent.costUsd ?? 0)) }),
  }
}

export function unmeasurableCap(unit: 'tokens' | 'cost'): RunError {
  return {
    code: 'cap-unmeasurable',
    message: `The back end does not report ${unit}, so a cap on ${unit} cannot be held. Use --max-agents, or a back end that does.`,
  }
}
