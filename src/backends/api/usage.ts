import type { LanguageModelV3Usage } from '@ai-sdk/provider'
import { addUsage, type Usage } from '../../contract/usage.js'
import type { Price } from '../config.js'

export function finalUsage({ inputTokens, outputTokens }: LanguageModelV3Usage): Usage {
  return addUsage(
    {},
    {
      inputTokens: inputTokens.noCache,
      outputTokens: outputTokens.total,
      cacheReadTokens: inputTokens.cacheRead,
      cacheWriteTokens: inputTokens.cacheWrite,
    },
  )
}

/** Anthropic bills a request's input as its stream opens, and says so there. The library tells only at the end. */
export function openingUsage(event: unknown): Usage | undefined {
  const { type, message } = Object(event) as { type?: string; message?: { usage?: Record<string, number> } }
  const usage = type === 'message_start' ? message?.usage : undefined
  if (!usage) return undefined
  return addUsage(
    {},
    {
      inputTokens: usage.input_tokens,
      outputTokens: usage.output_tokens,
      cacheReadTokens: usage.cache_read_input_tokens,
      cacheWriteTokens: usage.cache_creation_input_tokens,
    },
  )
}

/** Adds the cost, if every kind of token that was used has a price. */
export function priced(usage: Usage, price: Price | undefined, ttl: '5m' | '1h' | undefined): Usage {
  if (!price || usage.inputTokens === undefined || usage.outputTokens === undefined) return usage
  const bills = [
    [usage.inputTokens, price.input],
    [usage.outputTokens, price.output],
    [usage.cacheReadTokens, price.cacheRead],
    [usage.cacheWriteTokens, ttl === '1h' ? price.cacheWrite1h : price.cacheWrite],
  ]
  const cost = bills.reduce((sum, [tokens, rate = Number.NaN]) => sum + (tokens ? tokens * rate : 0), 0)
  return Number.isNaN(cost) ? usage : { ...usage, costUsd: cost / 1e6 }
}
