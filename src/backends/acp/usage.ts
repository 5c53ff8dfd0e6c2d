import type { Usage as Reported } from '@agentclientprotocol/sdk/unstable'
import { addUsage } from '../../common/usage.js'
import type { Usage } from '../../contract/usage.js'

/** An agent's token counts in Cordon's terms. Zero of everything is an agent's way to say that it does not know. */
export function readTokens(reported: Reported | null | undefined): Usage {
  if (!reported?.totalTokens) return {}
  const { totalTokens, inputTokens, outputTokens, thoughtTokens, cachedReadTokens, cachedWriteTokens } = reported
  const cached = (cachedReadTokens ?? 0) + (cachedWriteTokens ?? 0)
  // Agents differ on whether input takes in the cached tokens. The total shows which.
  const inputHoldsCached = inputTokens + outputTokens + cached > totalTokens
  return addUsage(
    {},
    {
      inputTokens: inputTokens - (inputHoldsCached ? cached : 0),
      outputTokens: outputTokens + (thoughtTokens ?? 0),
      cacheReadTokens: cachedReadTokens ?? undefined,
      cacheWriteTokens: cachedWriteTokens ?? undefined,
    },
  )
}

/** What a session's totals have grown by. Totals that shrank were never totals, but one turn's figures. */
export function growth(before: Usage, after: Usage): Usage {
  const grown = Object.entries(after).map(
    ([field, amount]) => [field, amount - (before[field as keyof Usage] ?? 0)] as const,
  )
  return grown.some(([, amount]) => amount < 0) ? after : Object.fromEntries(grown)
}
