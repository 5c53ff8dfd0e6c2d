// Tells when a conversation is about to fill its model's context, and when a provider says that it has.
import { APICallError, type LanguageModelV3Message } from '@ai-sdk/provider'
import { messageOf } from '../../common/text.js'
import { totalTokens } from '../../common/usage.js'
import { AgentError, type AgentErrorKind } from '../../contract/errors.js'
import type { Usage } from '../../contract/usage.js'
import { bareName, isClosedModel } from '../dialects.js'
import { sizeOf } from '../shared/extracts.js'
import { TOO_LONG } from '../shared/http-errors.js'
import { attachmentOf } from './attachments.js'
import { recordOf } from './compaction.js'

/** The share of the context at which a conversation is compacted. The rest is for the next reply and its results. */
const FULL = 0.8
/** No listed model has a context this small, so a shorter conversation does not load the list. */
const SMALLEST_LISTED = 50_000
const USUAL_CONTEXT = 200_000
const CHARACTERS_IN_TOKEN = 4
const TOKENS_IN_PICTURE = 1600

/** `kind` is what the error is otherwise taken for. llama.cpp and some gateways call it their own fault. */
export function isTooLong(error: unknown, kind: AgentErrorKind): boolean {
  if (kind !== 'failed' && kind !== 'server-error') return false
  // Of Cordon's own errors, only a reply that the context cut short says so.
  if (error instanceof AgentError) return /model_context_window_exceeded|model_length/.test(error.message)
  if (!APICallError.isInstance(error))
    return TOO_LONG.test(error instanceof Error ? messageOf(error) : JSON.stringify(error))
  return error.statusCode === 413 || TOO_LONG.test(error.responseBody ?? error.message)
}

/** A guess at the tokens of all but the task. */
function workTokens(messages: LanguageModelV3Message[]): number {
  const pictures = messages
    .flatMap(({ role, content }) => (role === 'tool' ? content : []))
    .map((part) => (part.type === 'tool-result' ? attachmentOf(part) : undefined))
    .reduce((sum, attachment) => sum + (attachment ? attachment.pages || 1 : 0), 0)
  return sizeOf(recordOf(messages)) / CHARACTERS_IN_TOKEN + pictures * TOKENS_IN_PICTURE
}

export class ContextGauge {
  /** By how much the provider's last count passed the guess. */
  private excess = 0
  /** The least that the provider has refused, by the guess. */
  private refused = Number.POSITIVE_INFINITY
  private accepted = 0

  constructor(
    private readonly model: string,
    private context: number | undefined,
  ) {}

  /** Notes that the provider took `messages`, and its count where that is of one reading of them. */
  took(messages: LanguageModelV3Message[], usage: Usage | undefined): void {
    const guess = workTokens(messages)
    this.accepted = Math.max(this.accepted, guess)
    if (usage) this.excess = Math.max(0, (totalTokens({ ...usage, outputTokens: 0 }) ?? 0) - guess)
  }

  wasRefused(messages: LanguageModelV3Message[]): void {
    this.refused = Math.min(this.refused, workTokens(messages))
  }

  async isNearlyFull(messages: LanguageModelV3Message[]): Promise<boolean> {
    // A paused turn must go back as it came.
    if (messages.length < 2 || messages.at(-1)?.role === 'assistant') return false
    const guess = workTokens(messages)
    if (guess > this.accepted && guess >= this.refused) return true
    const tokens = guess + this.excess
    if (this.context === undefined && tokens < SMALLEST_LISTED) return false
    this.context ??= await listedContext(this.model)
    return tokens > FULL * this.context
  }
}

/** An open model's server may give it less than the list says, so only a closed one is looked up. */
async function listedContext(model: string): Promise<number> {
  if (!isClosedModel(model)) return USUAL_CONTEXT
  const { calcPrice } = await import('@pydantic/genai-prices')
  return calcPrice({}, bareName(model))?.model.context_window ?? USUAL_CONTEXT
}
