// Tells when a conversation is about to fill its model's context, and when a provider says that it has.
import { APICallError, type LanguageModelV3Message } from '@ai-sdk/provider'
import { count, messageOf } from '../../common/text.js'
import { totalTokens } from '../../common/usage.js'
import { AgentError, type AgentErrorKind } from '../../contract/errors.js'
import type { Usage } from '../../contract/usage.js'
import { bareName, isClosedModel } from '../dialects.js'
import { sizeOf } from '../shared/extracts.js'
import { TOO_LONG } from '../shared/http-errors.js'
import { attachmentOf } from './attachments.js'
import { transcriptOf } from './compaction.js'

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
  return sizeOf(transcriptOf(messages)) / CHARACTERS_IN_TOKEN + pictures * TOKENS_IN_PICTURE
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

// Ollama drops the oldest messages, the task first, from a conversation that passes its context, and reports no error.
// The model then answers some other question. The only sign is a count of input tokens too low for what was sent.

/** No context is this small, so a lower count is a placeholder. */
const LEAST_REAL_COUNT = 128
/** What a chat template and the tools' descriptions may add to the text. */
const MOST_OVERHEAD = 16_384
/** The share of `fewestTokens` that must show in the count. The rest is a margin for an unusual tokenizer. */
const MARGIN = 0.8

/** What one request sent, and what the server says that it read. */
export interface ContextReading {
  /** Fewer tokens than any tokenizer would make of the request. */
  least: number
  /** `undefined` when the server gave no count that can be believed. */
  read?: number
}

/** Throws if the server did not read the whole of `prompt`. `before` is the reading of the conversation's last request. */
export function checkAllRead(
  prompt: LanguageModelV3Message[],
  usage: Usage,
  before: ContextReading | undefined,
): ContextReading {
  const text = prompt.flatMap(textsOf).join(' ')
  const least = fewestTokens(text)
  const read = totalTokens({ ...usage, outputTokens: undefined }) ?? 0
  if (read < LEAST_REAL_COUNT || read > 4 * text.length + MOST_OVERHEAD) return { least }
  const added = least - (before?.least ?? least)
  const grown = read - (before?.read ?? Number.NaN)
  // A count that stands still is a full context if it is a round size, and otherwise a placeholder.
  const grewTooLittle = added > 0 && grown < MARGIN * added && (grown !== 0 || read % 1024 === 0)
  if (read >= MARGIN * least && !grewTooLittle) return { least, read }
  throw new AgentError(
    'failed',
    `The server read only ${count(read, 'token')} of a longer conversation, so it has dropped part of it, perhaps the task. Give the model a larger context, as with OLLAMA_CONTEXT_LENGTH, and give its size as "api.contextTokens".`,
  )
}

/** Tokenizers join no two words, and hardly ever more than ten letters. */
function fewestTokens(text: string): number {
  return Math.min(text.match(/[\p{L}\p{M}]{1,10}|\d{1,3}/gu)?.length ?? 0, text.length / 5)
}

/** Reasoning is left out, since many chat templates drop it. */
function textsOf({ content }: LanguageModelV3Message): string[] {
  if (typeof content === 'string') return [content]
  return content.flatMap((part) => {
    if (part.type === 'text') return part.text
    if (part.type === 'tool-call') return part.toolName
    if (part.type !== 'tool-result') return []
    return part.output.type === 'text' || part.output.type === 'error-text' ? part.output.value : []
  })
}
