import type { LanguageModelV3Usage } from '@ai-sdk/provider'
import { addUsage } from '../../common/usage.js'
import type { Usage } from '../../contract/usage.js'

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
