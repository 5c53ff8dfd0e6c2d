// What a model's turn costs. The list ships in @pydantic/genai-prices, which fetches only when `updatePrices` tells it
// how. Nothing here calls that.

import { printableLine } from '../../common/text.js'
import { addUsage, totalTokens } from '../../common/usage.js'
import type { AgentRequest, BackendContext } from '../../contract/backend.js'
import { AgentError, cordonError } from '../../contract/errors.js'
import type { Usage } from '../../contract/usage.js'
import type { Price } from '../config.js'
import { bareName, isClosedModel } from '../dialects.js'

/** The cost of one request in US dollars. Lists charge more for a long one, so never give it a sum of several. */
export type Pricer = (usage: Usage) => number | undefined

export interface PriceSource {
  /** The operator's own, by model. */
  prices?: Record<string, Price>
  /** The server, where it may be a third party with prices of its own. */
  baseUrl?: string
  /** How long what is written to the cache stays there. */
  ttl?: '5m' | '1h'
}

/** Models that a tier stands for, and that are newer than the list. The list outranks these once it has them. */
const NOT_YET_LISTED: Record<string, Price & { long?: { above: number; price: Price } }> = {
  'claude-fable-5-2': { input: 8, output: 40, cacheRead: 0.2, cacheWrite: 10, cacheWrite1h: 16 },
  'gpt-6.1-terra': {
    ...{ input: 1, output: 5, cacheRead: 0.05, cacheWrite: 1.25 },
    long: { above: 272_000, price: { input: 2, output: 7.5, cacheRead: 0.1, cacheWrite: 2.5 } },
  },
}

const inputOf = (usage: Usage): number => totalTokens({ ...usage, outputTokens: 0 }) ?? 0

/** The operator's price for a model, or else the list's. */
export async function findPricer(
  model: string,
  { prices = {}, baseUrl, ttl }: PriceSource,
): Promise<Pricer | undefined> {
  if (Object.hasOwn(prices, model)) return (usage) => costAt(prices[model] as Price, usage, ttl)
  const key = JSON.stringify([model, baseUrl, ttl])
  if (lastListed?.key !== key) lastListed = { key, pricer: listedPricer(model, { baseUrl, ttl }) }
  return lastListed.pricer
}

/** A fan-out asks for the same model again and again, and each search of the list takes half a millisecond. */
let lastListed: { key: string; pricer: Promise<Pricer | undefined> } | undefined

async function listedPricer(model: string, { baseUrl, ttl }: PriceSource): Promise<Pricer | undefined> {
  const name = bareName(model)
  // At an address that the list does not know, an open model may be running for free.
  const isClosed = isClosedModel(model)
  // Loading the list takes a while, and it has no server that lacks TLS.
  if (!isClosed && !baseUrl?.startsWith('https:')) return undefined
  const { calcPrice, findProvider } = await import('@pydantic/genai-prices')
  const providerId = baseUrl && findProvider({ providerApiUrl: baseUrl })?.id
  const own = providerId ? calcPrice({}, model, { providerId }) : null
  const found = own ?? (isClosed ? calcPrice({}, name) : null)
  const provider = found ? { ...found.provider, models: [found.model] } : undefined
  const listed = ({ outputTokens, cacheReadTokens, cacheWriteTokens, inputTokens }: Usage): number | undefined => {
    const counts = {
      input_tokens: inputOf({ inputTokens, cacheReadTokens, cacheWriteTokens }),
      output_tokens: outputTokens ?? 0,
      cache_read_tokens: cacheReadTokens ?? 0,
      cache_write_tokens: cacheWriteTokens ?? 0,
      ...(ttl === '1h' && { cache_write_1h_tokens: cacheWriteTokens ?? 0 }),
    }
    return calcPrice(counts, own ? model : name, { provider })?.total_price
  }
  if (provider) return listed
  const known = isClosed ? NOT_YET_LISTED[name] : undefined
  return (
    known && ((usage) => costAt(known.long && inputOf(usage) > known.long.above ? known.long.price : known, usage, ttl))
  )
}

/** There is a cost only if every kind of token that was used has a price. */
function costAt(price: Price, usage: Usage, ttl: PriceSource['ttl']): number | undefined {
  const bills = [
    [usage.inputTokens, price.input],
    [usage.outputTokens, price.output],
    [usage.cacheReadTokens, price.cacheRead],
    [usage.cacheWriteTokens, ttl === '1h' ? price.cacheWrite1h : price.cacheWrite],
  ]
  const cost = bills.reduce((sum, [tokens, rate = Number.NaN]) => sum + (tokens ? tokens * rate : 0), 0)
  return Number.isNaN(cost) ? undefined : cost / 1e6
}

const unpriced = (model: string): string =>
  `The cap on cost cannot be held: no price is known for "${printableLine(model, 80)}", or for a kind of token that it uses. Give it under "prices" in settings, or use --max-tokens.`

/**
 * Refuses a run that names a model with no price. An operator who has given prices may know that a call is never made,
 * so that run is left to `haltUnpriced`.
 */
export async function requirePrices(models: string[] | undefined, source: PriceSource): Promise<void> {
  if (Object.keys(source.prices ?? {}).length > 0) return
  for (const model of models ?? [])
    if (!(await findPricer(model, source))) throw cordonError('cap-unmeasurable', unpriced(model))
}

/** Stops a run that has a cap on cost, before it spends what it cannot count. */
export function haltUnpriced(model: string, { allowance }: AgentRequest, { report }: BackendContext): void {
  if (allowance?.costUsd === undefined) return
  const message = unpriced(model)
  report({ type: 'halt', code: 'cap-unmeasurable', message })
  throw new AgentError('setup', message)
}

/** A try's usage, added up and priced request by request. */
export class Bill {
  private readonly requests: Usage[] = []

  /** A cost is there only if every request that reported tokens has one. */
  get total(): Usage {
    const { costUsd, ...tokens } = this.requests.reduce(addUsage, {})
    return costUsd === undefined || this.lacksCost ? tokens : { ...tokens, costUsd }
  }

  get lacksCost(): boolean {
    return this.requests.some((usage) => usage.costUsd === undefined && totalTokens(usage) !== undefined)
  }

  /** Begins a request. The function takes its usage so far, and each call supersedes the last. */
  open(pricer: Pricer | undefined): (usage: Usage) => void {
    const at = this.requests.push({}) - 1
    return (given) => {
      const usage = addUsage({}, given)
      if (totalTokens(usage) === undefined) return
      const isWhole = usage.inputTokens !== undefined && usage.outputTokens !== undefined
      this.requests[at] = addUsage(usage, { costUsd: isWhole ? pricer?.(usage) : undefined })
    }
  }
}
