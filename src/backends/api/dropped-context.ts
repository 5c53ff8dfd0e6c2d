// Ollama drops the oldest messages, the task first, from a conversation that passes its context, and reports no error.
// The model then answers some other question. The only sign is a count of input tokens too low for what was sent.
import type { LanguageModelV3Message } from '@ai-sdk/provider'
import { count } from '../../common/text.js'
import { totalTokens } from '../../common/usage.js'
import { AgentError } from '../../contract/errors.js'
import type { Usage } from '../../contract/usage.js'

/** No context is this small, so a lower count is a placeholder. */
const LEAST_REAL_COUNT = 128
/** What a chat template and the tools' descriptions may add to the text. */
const MOST_OVERHEAD = 16_384
/** The share of `fewestTokens` that must show in the count. The rest is a margin for an unusual tokenizer. */
const MARGIN = 0.8

/** What one request sent, and what the server says that it read. */
export interface Reading {
  /** Fewer tokens than any tokenizer would make of the request. */
  least: number
  /** `undefined` when the server gave no count that can be believed. */
  read?: number
}

/** Throws if the server did not read the whole of `prompt`. `before` is the reading of the conversation's last request. */
export function checkAllRead(prompt: LanguageModelV3Message[], usage: Usage, before: Reading | undefined): Reading {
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
