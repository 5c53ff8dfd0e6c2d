import { addUsage, type Usage } from '../../contract/usage.js'
import type { ModelTotals, Result, StreamEvent } from './messages.js'

/** Adds up a turn's responses as they stream in, for a try that is cut short and never sees its result. */
export class StreamedUsage {
  private earlier: Usage = {}
  private current: Usage = {}

  /** The turn's usage so far, when this event has changed it. */
  add({ event }: StreamEvent): Usage | undefined {
    const usage = event.message?.usage ?? event.usage
    if (!usage) return undefined
    if (event.type === 'message_start') {
      this.earlier = addUsage(this.earlier, this.current)
      this.current = {}
    }
    // Within one response each figure is a running total.
    this.current = {
      inputTokens: usage.input_tokens ?? this.current.inputTokens,
      outputTokens: usage.output_tokens ?? this.current.outputTokens,
      cacheReadTokens: usage.cache_read_input_tokens ?? this.current.cacheReadTokens,
      cacheWriteTokens: usage.cache_creation_input_tokens ?? this.current.cacheWriteTokens,
    }
    return addUsage(this.earlier, this.current)
  }
}

/** What was used between two results. Their totals, unlike their `usage`, take in side calls such as compaction. */
export function usageBetween(before: Result | undefined, after: Result): Usage | undefined {
  const models = Object.entries(after.modelUsage ?? {})
  if (models.length === 0) return undefined
  const grown = (field: Exclude<keyof ModelTotals, 'costBasis'>): number =>
    models.reduce((sum, [model, totals]) => sum + totals[field] - (before?.modelUsage?.[model]?.[field] ?? 0), 0)
  // For a model that it has no price for, Claude Code guesses.
  const priced = models.every(([, totals]) => totals.costBasis !== 'unknown')
  return {
    inputTokens: grown('inputTokens'),
    outputTokens: grown('outputTokens'),
    cacheReadTokens: grown('cacheReadInputTokens'),
    cacheWriteTokens: grown('cacheCreationInputTokens'),
    ...(priced && { costUsd: grown('costUSD') }),
  }
}
