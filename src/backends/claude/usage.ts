import type { AgentRequest, BackendContext } from '../../contract/backend.js'
import type { Usage } from '../../contract/usage.js'
import { DIALECTS } from '../dialects.js'
import { tierOf } from '../models.js'
import { Bill, findPricer, haltUnpriced, type Pricer, type PriceSource } from '../shared/prices.js'
import type { ModelTotals, Result, StreamEvent } from './messages.js'

/** Adds up a turn's responses as they stream in. Claude Code tells a cost only at the end, which is too late for a cap. */
export class StreamedUsage {
  private readonly bill = new Bill()
  private charge: ((usage: Usage) => void) | undefined
  private current: Usage = {}
  private hasOwnPrice = false

  constructor(
    private readonly request: AgentRequest,
    private readonly context: BackendContext,
    private readonly prices: PriceSource['prices'],
  ) {}

  /** Reports the turn's usage so far, when this event has changed it. */
  async add({ event }: StreamEvent): Promise<void> {
    if (event.type === 'message_start' && event.message) {
      this.charge = this.bill.open(await this.pricerOf(event.message.model))
      this.current = {}
    }
    const usage = event.message?.usage ?? event.usage
    if (!usage) return
    // Within one response each figure is a running total.
    this.current = {
      inputTokens: usage.input_tokens ?? this.current.inputTokens,
      outputTokens: usage.output_tokens ?? this.current.outputTokens,
      cacheReadTokens: usage.cache_read_input_tokens ?? this.current.cacheReadTokens,
      cacheWriteTokens: usage.cache_creation_input_tokens ?? this.current.cacheWriteTokens,
    }
    this.charge?.(this.current)
    this.context.report({ type: 'usage', usage: this.bill.total })
  }

  /** Claude Code's own figures, with Cordon's cost where the operator has a price or Claude Code has none. */
  settle(reported: Usage | undefined): Usage | undefined {
    const { costUsd } = this.bill.total
    const isOurs = costUsd !== undefined && (this.hasOwnPrice || reported?.costUsd === undefined)
    return reported && isOurs ? { ...reported, costUsd } : reported
  }

  private async pricerOf(model: string): Promise<Pricer | undefined> {
    const { request, prices = {} } = this
    const isOwn = Object.hasOwn(prices, model)
    this.hasOwnPrice ||= isOwn
    if (!isOwn && request.allowance?.costUsd === undefined) return undefined
    const source = { prices, ttl: request.promptCacheTtl }
    // Claude Code may know a newer model than the list does. Until it tells the cost, the model's tier stands in.
    const standIn = /claude-/.test(model) ? DIALECTS.anthropic.tiers[tierOf(model) ?? 'fable'] : model
    const pricer = (await findPricer(model, source)) ?? (await findPricer(standIn, source))
    if (!pricer) haltUnpriced(model, request, this.context)
    return pricer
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
