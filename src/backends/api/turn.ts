import type {
  LanguageModelV3,
  LanguageModelV3CallOptions,
  LanguageModelV3FinishReason,
  LanguageModelV3ReasoningPart,
  LanguageModelV3TextPart,
  LanguageModelV3ToolCallPart,
  LanguageModelV3ToolResultPart,
  LanguageModelV3Usage,
  SharedV3Warning,
} from '@ai-sdk/provider'
import { SIZES } from '../../common/sizes.js'
import { count } from '../../common/text.js'
import { addUsage } from '../../common/usage.js'
import type { BackendContext } from '../../contract/backend.js'
import { AgentError } from '../../contract/errors.js'
import type { Usage } from '../../contract/usage.js'
import { stopFailure } from '../shared/answers.js'
import { parseAnswer } from '../shared/schema/restore.js'
import { subjectOf } from './providers.js'

type Words = LanguageModelV3TextPart | LanguageModelV3ReasoningPart

/** One reply of the model's, in the form in which it goes back into the conversation. */
export interface ApiTurn {
  content: (Words | LanguageModelV3ToolCallPart | LanguageModelV3ToolResultPart)[]
  /** What it said in answer, without its remarks on the way. */
  text: string
  /** The provider has paused the turn, and goes on with it when it is sent back. */
  isPaused: boolean
  modelId?: string
}

interface TurnListeners {
  report: BackendContext['report']
  /** This turn's usage so far. Each call supersedes the last. */
  onUsage(usage: Usage): void
  /** The provider has run a search of its own. */
  onSearch(id: string, subject: string | undefined): void
}

const MAX_STREAMED = 2 * SIZES.answer

/** Makes one request, and reads its stream to the end. It never retries, and throws for a reply that is not whole. */
export async function streamTurn(
  model: LanguageModelV3,
  options: LanguageModelV3CallOptions,
  { report, onUsage, onSearch }: TurnListeners,
): Promise<ApiTurn> {
  const { stream, response } = await model.doStream({ ...options, includeRawChunks: true })
  if (response?.headers?.['content-type']?.startsWith('text/html')) {
    await stream.cancel()
    throw new AgentError('setup', "The server answered with a web page. Check the base URL, and any proxy's login.")
  }
  const content: ApiTurn['content'] = []
  const open = new Map<string, Words>()
  let modelId: string | undefined
  let finish: LanguageModelV3FinishReason | undefined
  let status: string | undefined
  let isThinking = false
  let failure: unknown
  let streamed = 0

  for await (const part of stream) {
    // A gateway can go on pinging long after the model behind it has died. But hidden thinking brings only pings, and
    // so does a tool's input that the provider holds back until it is whole.
    if (part.type === 'raw' && isThinking) report({ type: 'heartbeat' })
    if (part.type !== 'raw' && part.type !== 'stream-start') {
      report({ type: 'output' })
      isThinking =
        /^(reasoning|tool-input)-(start|delta)$/.test(part.type) ||
        (part.type === 'tool-call' && part.providerExecuted === true)
    }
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
        status = Object(part.rawValue).response?.status ?? status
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
        const { toolCallId, toolName, providerExecuted, providerMetadata: metadata } = part
        // The library files Gemini's thought signature under our name for the provider, and looks for it under Google's.
        const providerOptions = metadata?.compatible ? { google: metadata.compatible } : metadata
        const input = parseAnswer(part.input) ?? {}
        content.push({ type: 'tool-call', toolCallId, toolName, input, providerExecuted, providerOptions })
        const subject = providerExecuted ? subjectOf(input) : undefined
        if (subject !== undefined) onSearch(toolCallId, subject)
        break
      }
      case 'tool-result': {
        const { toolCallId, toolName, result: value, isError, providerMetadata: providerOptions } = part
        const output = { type: isError ? 'error-json' : 'json', value } as const
        content.push({ type: 'tool-result', toolCallId, toolName, output, providerOptions })
        if (Object(value).action) onSearch(toolCallId, subjectOf(Object(value).action))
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
  const text = answerIn(content)
  const reason = finish && reasonOf(finish, status)
  const isPaused = reason === 'pause_turn'
  const unfinished = isPaused ? undefined : stopFailure(reason, text)
  if (unfinished && finish?.unified === 'length') unfinished.message += ' Ask for less, or raise "api.maxOutputTokens".'
  if (unfinished) throw unfinished
  if (finish?.unified === 'tool-calls' && !content.some(({ type }) => type === 'tool-call'))
    throw new AgentError('server-error', 'The model stopped to use a tool, and its reply named none.')
  // Anthropic refuses a conversation that holds a blank text.
  return { content: content.filter((part) => part.type !== 'text' || part.text.trim() !== ''), text, isPaused, modelId }
}

/** The provider's own word comes first, because the library takes some that it does not know for a normal end. */
function reasonOf({ unified, raw }: LanguageModelV3FinishReason, status: string | undefined): string | undefined {
  if (unified === 'error') return 'error'
  if (unified === 'content-filter') return 'refusal'
  if (raw) return raw
  // OpenAI's Responses API gives a status, and a reason only for some that are not complete.
  return unified === 'other' ? undefined : status === undefined || status === 'completed' ? 'stop' : status
}

/** Whether a part is a search that the provider ran, or what it found. */
export function isSearch(part: ApiTurn['content'][number]): boolean {
  return part.type === 'tool-result' || (part.type === 'tool-call' && part.providerExecuted === true)
}

/** Anthropic splits one passage into blocks that follow each other. Any other two texts are separate messages. */
function answerIn(content: ApiTurn['content']): string {
  const passages: string[] = []
  for (const [at, part] of content.entries()) {
    // What comes before a search is a remark on the way, as before any other tool.
    if (isSearch(part)) passages.length = 0
    if (part.type !== 'text') continue
    const message = part.providerOptions?.openai
    if (message?.phase === 'commentary') continue
    passages.push((!message && content[at - 1]?.type === 'text' ? passages.pop() : '') + part.text)
  }
  return passages.filter((text) => text.trim() !== '').join('\n\n')
}

function wordsOf(warning: SharedV3Warning): string {
  return warning.type === 'other' ? warning.message : (warning.details ?? `${warning.feature} is not supported`)
}

function finalUsage({ inputTokens, outputTokens }: LanguageModelV3Usage): Usage {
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
function openingUsage(event: unknown): Usage | undefined {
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
