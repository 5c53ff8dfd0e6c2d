import type {
  LanguageModelV3,
  LanguageModelV3CallOptions,
  LanguageModelV3FinishReason,
  LanguageModelV3ReasoningPart,
  LanguageModelV3TextPart,
  LanguageModelV3ToolCallPart,
  SharedV3Warning,
} from '@ai-sdk/provider'
import type { BackendContext } from '../../contract/backend.js'
import { AgentError } from '../../contract/errors.js'
import { SIZES } from '../../contract/limits.js'
import { count } from '../../contract/text.js'
import type { Usage } from '../../contract/usage.js'
import { parseAnswer } from '../shared/schema/restore.js'
import { finalUsage, openingUsage } from './usage.js'

type Words = LanguageModelV3TextPart | LanguageModelV3ReasoningPart

/** One reply of the model's, in the form in which it goes back into the conversation. */
export interface Turn {
  content: (Words | LanguageModelV3ToolCallPart)[]
  finish: LanguageModelV3FinishReason
  modelId?: string
}

export interface TurnListeners {
  report: BackendContext['report']
  /** This turn's usage so far. Each call supersedes the last. */
  onUsage(usage: Usage): void
}

const MAX_STREAMED = 2 * SIZES.answer

/** Makes one request, and reads its stream to the end. It never retries. */
export async function streamTurn(
  model: LanguageModelV3,
  options: LanguageModelV3CallOptions,
  { report, onUsage }: TurnListeners,
): Promise<Turn> {
  const { stream } = await model.doStream({ ...options, includeRawChunks: true })
  const content: Turn['content'] = []
  const open = new Map<string, Words>()
  let modelId: string | undefined
  let finish: Turn['finish'] | undefined
  let failure: unknown
  let streamed = 0

  for await (const part of stream) {
    // A gateway can go on pinging long after the model behind it has died.
    if (part.type !== 'raw' && part.type !== 'stream-start') report({ type: 'output' })
    if ('delta' in part) streamed += part.delta.length
    if (streamed > MAX_STREAMED)
      throw new AgentError('failed', `The model's reply passed ${count(MAX_STREAMED, 'character')}.`)
    switch (part.type) {
      case 'stream-start':
        for (const warning of part.warnings)
          report({ type: 'notice', message: `${model.modelId}: ${wordsOf(warning)}` })
        break
      case 'raw': {
        const usage = openingUsage(part.rawValue)
        if (usage) onUsage(usage)
        break
      }
      case 'response-metadata':
        modelId = part.modelId ?? modelId
        break
      case 'text-start':
      case 'text-delta':
      case 'text-end':
      case 'reasoning-start':
      case 'reasoning-delta':
      case 'reasoning-end': {
        const type = part.type.startsWith('text') ? 'text' : 'reasoning'
        let words = part.type.endsWith('-start') ? undefined : open.get(type + part.id)
        if (!words) {
          words = { type, text: '' } as Words
          open.set(type + part.id, words)
          content.push(words)
        }
        if ('delta' in part) words.text += part.delta
        // A provider checks its signature on reasoning that comes back to it.
        if (part.providerMetadata) words.providerOptions = part.providerMetadata
        break
      }
      case 'tool-call': {
        const { toolCallId, toolName, providerMetadata: providerOptions } = part
        content.push({ type: 'tool-call', toolCallId, toolName, input: parseAnswer(part.input) ?? {}, providerOptions })
        break
      }
      case 'error':
        // The usage may yet follow.
        failure ??= part.error
        break
      case 'finish':
        finish = part.finishReason
        onUsage(finalUsage(part.usage))
    }
  }
  if (failure !== undefined) throw failure
  if (!finish || finish.unified === 'error' || (finish.unified === 'other' && finish.raw === undefined)) {
    throw new AgentError('server-error', "The model's reply broke off before its end.")
  }
  // Anthropic refuses a conversation that holds a blank text.
  return { content: content.filter((part) => part.type !== 'text' || part.text.trim() !== ''), finish, modelId }
}

function wordsOf(warning: SharedV3Warning): string {
  return warning.type === 'other' ? warning.message : (warning.details ?? `${warning.feature} is not supported`)
}
