import { setTimeout as sleep } from 'node:timers/promises'
import { tried } from '../../common/peek.js'
import { count } from '../../common/text.js'
import { addUsage } from '../../common/usage.js'
import type { AgentReply, BackendContext } from '../../contract/backend.js'
import { AgentError } from '../../contract/errors.js'
import type { Usage } from '../../contract/usage.js'
import { Bill, type Pricer } from '../shared/prices.js'
import { isOwnRetry, turnFailure } from './failure.js'
import type { Item, RawItem, ServerMessage, TokenTotals, TurnEnding, TurnError } from './messages.js'

/** Work that shows nothing until it ends. */
const QUIET_ITEMS = ['reasoning', 'contextCompaction']
/** How long a tool's result waits for the usage of the response that asked for it. A broken stream brings none. */
const USAGE_WAIT_MS = 10_000

interface TurnSettings {
  /** Codex counts from the start of the conversation. */
  before: TokenTotals | undefined
  maxTurns?: number
  pricer?: Pricer
  /** The run has a cap, and so the thread reports each response's usage as soon as it has it. */
  isCapped: boolean
  interrupt(turnId: string | undefined): void
  onUnoffered(tool: string, input: unknown): void
}

/** One message to the agent, and all that it does until it answers. */
export class CodexTurn {
  totals: TokenTotals | undefined
  /** Whether Codex is at work that shows nothing. */
  isQuiet = false
  private readonly bill = new Bill()
  /** The text of the last response that has been tallied. */
  private text = ''
  private response = newResponse()
  private responses = 0
  /** The model's calls of tools that have no result yet, by their ids. */
  private readonly calls = new Map<string, RawItem>()
  private resetAt: number | undefined
  private id: string | undefined
  private calledOff: TurnError | 'turn-limit' | undefined

  constructor(
    private readonly context: BackendContext,
    private readonly settings: TurnSettings,
  ) {}

  follow(message: ServerMessage): void {
    if (message.method === 'turn/started') this.id = message.params.turn.id
    else if (message.method === 'item/started') this.see(message.params.item, false)
    else if (message.method === 'item/completed') this.see(message.params.item, true)
    else if (message.method === 'thread/tokenUsage/updated') this.tally(message.params.tokenUsage.total)
    else if (message.method === 'rawResponseItem/completed') this.seeRaw(message.params.item)
    else if (message.method === 'rawResponse/completed' && this.settings.isCapped) {
      const { usage } = message.params
      if (usage) this.charge(addUsage(this.response.usage, usageBetween(undefined, usage)))
      this.response.end()
    } else if (message.method === 'account/rateLimits/updated') {
      const { primary, secondary } = message.params.rateLimits
      const resets = [primary, secondary].flatMap(
        (limit) => (limit && limit.usedPercent >= 100 && limit.resetsAt) || [],
      )
      this.resetAt = resets.length > 0 ? Math.max(...resets) * 1000 : undefined
    } else if (message.method === 'error') {
      // What a broken response had said is not the answer.
      this.response.text = ''
      if (message.params.willRetry && !isOwnRetry(message.params.error)) this.callOff(message.params.error)
    } else if (message.method.startsWith('item/')) this.context.report({ type: 'output' })
  }

  /** Whether a tool may run. In the last response that its definition allows, an agent must answer instead. */
  admitsTool(): boolean {
    this.response.usedTool = true
    this.text = this.response.text = ''
    if (this.responses + 1 >= (this.settings.maxTurns ?? Number.POSITIVE_INFINITY)) this.callOff('turn-limit')
    return this.calledOff === undefined
  }

  /** Whether Codex may have a tool's result, on which it starts the next turn. Its own tally would come too late. */
  async mayGoOn(): Promise<boolean> {
    if (this.settings.isCapped)
      await Promise.race([this.response.ended, sleep(USAGE_WAIT_MS, undefined, { ref: false })])
    this.context.report({ type: 'turn' })
    return !this.context.signal.aborted
  }

  conclude({ status, error }: TurnEnding, retryMs: number | undefined): AgentReply {
    const usage = this.bill.total
    if (this.calledOff === 'turn-limit') {
      const message = `The agent reached its limit of ${count(this.settings.maxTurns as number, 'turn')}.`
      throw new AgentError('turn-limit', message, { usage })
    }
    if (status === 'completed') return { text: this.response.text || this.text, usage }
    const resetMs = this.resetAt && Math.max(0, this.resetAt - Date.now())
    if (this.calledOff) throw turnFailure(this.calledOff, usage, { retryMs, resetMs })
    throw turnFailure(error ?? { message: `The turn was ${status}.` }, usage, { resetMs })
  }

  private callOff(why: TurnError | 'turn-limit'): void {
    if (this.calledOff === undefined) this.settings.interrupt(this.id)
    this.calledOff ??= why
  }

  private see({ type, id, text, delivery, phase, query }: Item, isComplete: boolean): void {
    const { report } = this.context
    if (type === 'userMessage') return
    report({ type: 'output' })
    this.isQuiet = !isComplete && QUIET_ITEMS.includes(type)
    if (type === 'agentMessage' && isComplete && !delivery && phase !== 'commentary') this.response.text = text ?? ''
    if (type !== 'webSearch') return
    report(isComplete ? { type: 'tool-end', id } : { type: 'tool-start', id, tool: 'WebSearch', detail: query })
  }

  /** Codex answers a call of a tool that it lacks by itself. */
  private seeRaw(item: RawItem): void {
    const { type, call_id: id = '', output } = item
    if (/^(function|custom_tool)_call$/.test(type)) return void this.calls.set(id, item)
    const call = this.calls.get(id)
    this.calls.delete(id)
    if (call?.name && typeof output === 'string' && /^unsupported (custom tool )?call/.test(output))
      this.settings.onUnoffered(call.name, tried(() => JSON.parse(call.arguments ?? '{}')) ?? {})
  }

  private tally(totals: TokenTotals): void {
    const before = this.totals ?? this.settings.before
    // The same totals come again when only the rate limits have changed.
    if (totals.inputTokens === before?.inputTokens) return
    this.totals = totals
    this.responses++
    this.charge(usageBetween(before, totals))
    const { text, usedTool, end } = this.response
    end()
    this.text = text
    this.response = newResponse()
    // Codex answers a call of a tool that it lacks by itself, and goes on.
    if (!usedTool && text === '') this.context.report({ type: 'turn' })
  }

  private charge(usage: Usage): void {
    this.response.usage = usage
    this.response.charge ??= this.bill.open(this.settings.pricer)
    this.response.charge(usage)
    this.context.report({ type: 'usage', usage: this.bill.total })
  }
}

/** One response of the model's, until Codex tallies it, which it does once the response's tools have answered. */
interface Response {
  text: string
  usedTool: boolean
  usage: Usage
  charge?(usage: Usage): void
  ended: Promise<void>
  end(): void
}

function newResponse(): Response {
  let end = (): void => {}
  const ended = new Promise<void>((resolve) => {
    end = resolve
  })
  return { text: '', usedTool: false, usage: {}, ended, end }
}

function usageBetween(before: TokenTotals | undefined, after: TokenTotals): Usage {
  const grown = (field: keyof TokenTotals): number => (after[field] ?? 0) - (before?.[field] ?? 0)
  const [cacheReadTokens, cacheWriteTokens] = [grown('cachedInputTokens'), grown('cacheWriteInputTokens')]
  const inputTokens = grown('inputTokens') - cacheReadTokens - cacheWriteTokens
  return { inputTokens, outputTokens: grown('outputTokens'), cacheReadTokens, cacheWriteTokens }
}
