import type { AgentReply, BackendContext } from '../../contract/backend.js'
import { AgentError } from '../../contract/errors.js'
import { count } from '../../contract/text.js'
import type { Usage } from '../../contract/usage.js'
import { isOwnRetry, turnFailure } from './failure.js'
import type { Item, ServerMessage, TokenTotals, TurnEnding, TurnError } from './messages.js'

/** One message to the agent, and all that it does until it answers. */
export class Turn {
  /** Codex counts from the start of the conversation. */
  totals: TokenTotals | undefined
  private text = ''
  private responses = 0
  private id: string | undefined
  private calledOff: TurnError | 'turn-limit' | undefined

  constructor(
    private readonly context: BackendContext,
    private readonly before: TokenTotals | undefined,
    private readonly interrupt: (turnId: string | undefined) => void,
    private readonly maxTurns = Number.POSITIVE_INFINITY,
  ) {}

  follow(message: ServerMessage): void {
    if (message.method === 'turn/started') this.id = message.params.turn.id
    else if (message.method === 'item/started') this.see(message.params.item, false)
    else if (message.method === 'item/completed') this.see(message.params.item, true)
    else if (message.method === 'thread/tokenUsage/updated') this.tally(message.params.tokenUsage.total)
    else if (message.method === 'error') {
      if (message.params.willRetry && !isOwnRetry(message.params.error)) this.callOff(message.params.error)
    } else if (message.method.startsWith('item/')) this.context.report({ type: 'output' })
  }

  /** Whether a tool may run. In the last response that its definition allows, an agent must answer instead. */
  admitsTool(): boolean {
    if (this.responses + 1 >= this.maxTurns) this.callOff('turn-limit')
    return this.calledOff === undefined
  }

  conclude({ status, error }: TurnEnding, retryAfterMs: number | undefined): AgentReply {
    const usage = this.usage()
    if (this.calledOff === 'turn-limit') {
      throw new AgentError('turn-limit', `The agent reached its limit of ${count(this.maxTurns, 'turn')}.`, { usage })
    }
    if (status === 'completed') return { text: this.text, usage }
    if (this.calledOff) throw turnFailure(this.calledOff, usage, retryAfterMs)
    throw turnFailure(error ?? { message: `The turn was ${status}.` }, usage)
  }

  private callOff(why: TurnError | 'turn-limit'): void {
    if (this.calledOff === undefined) this.interrupt(this.id)
    this.calledOff ??= why
  }

  private see({ type, id, text, delivery, query }: Item, isComplete: boolean): void {
    const { report } = this.context
    if (type === 'userMessage') return
    report({ type: 'output' })
    if (type === 'agentMessage' && isComplete && !delivery) this.text = text ?? ''
    if (type !== 'webSearch') return
    report(isComplete ? { type: 'tool-end', id } : { type: 'tool-start', id, tool: 'WebSearch', detail: query })
  }

  private tally(totals: TokenTotals): void {
    // The same totals come again when only the rate limits have changed.
    if (totals.inputTokens === (this.totals ?? this.before)?.inputTokens) return
    this.totals = totals
    this.responses++
    this.context.report({ type: 'usage', usage: this.usage() as Usage })
  }

  private usage(): Usage | undefined {
    const { totals, before } = this
    if (!totals) return undefined
    const grown = (field: keyof TokenTotals): number => (totals[field] ?? 0) - (before?.[field] ?? 0)
    const [cacheReadTokens, cacheWriteTokens] = [grown('cachedInputTokens'), grown('cacheWriteInputTokens')]
    const inputTokens = grown('inputTokens') - cacheReadTokens - cacheWriteTokens
    return { inputTokens, outputTokens: grown('outputTokens'), cacheReadTokens, cacheWriteTokens }
  }
}
