import { isObject } from '../../common/json.js'
import type { AgentReply, BackendContext } from '../../contract/backend.js'
import { AgentError } from '../../contract/errors.js'
import type { Json, JsonSchema } from '../../contract/json.js'
import type { Usage } from '../../contract/usage.js'
import type { Toolbox } from '../../tools/toolbox.js'
import { emptyAnswer, stopFailure } from '../shared/answers.js'
import { objectRooted, type ProviderSchema } from '../shared/strict-schema.js'
import { isForLoad, resultFailure, retryFailure } from './failure.js'
import type { ApiRetry, AssistantMessage, LimitInfo, Message, Result, StreamEvent } from './messages.js'
import { LENT_PREFIX } from './operator.js'
import type { StreamedUsage } from './usage.js'

/** One response of the model's. Claude Code sends it a block at a time. */
interface Response {
  id: string
  model: string
  text: string
  usesTool: boolean
  stopReason?: string | null
  /** The response that Claude Code had the model go on from, because it stopped in the middle of its text. */
  continues?: Response
}

/** One message to the agent, and all that it does until it answers. */
export class ClaudeTurn {
  /** Whether Claude Code is at work that shows nothing. */
  isQuiet = false
  private response: Response | undefined
  private structured: string | undefined
  private errorName: string | undefined
  private limit: LimitInfo | undefined
  private calledOff: ApiRetry | undefined

  constructor(
    private readonly context: BackendContext,
    private readonly tools: Toolbox,
    private readonly streamed: StreamedUsage,
    private readonly interrupt: () => void,
  ) {}

  get wasAnswered(): boolean {
    return this.response !== undefined
  }

  /** Whether Claude Code, which has its tools' results, may ask the model again. After the answer it does not. */
  mayGoOn(): boolean {
    if (this.structured === undefined) this.context.report({ type: 'turn' })
    return !this.context.signal.aborted
  }

  async follow(message: Message): Promise<void> {
    const { report } = this.context
    switch (message.type) {
      case 'stream_event':
        report({ type: 'output' })
        await this.streamed.add(message)
        this.watch(message)
        break
      case 'rate_limit_event':
        this.limit = message.rate_limit_info
        break
      case 'assistant':
        this.errorName = message.error
        if (message.error === undefined) this.hear(message)
        break
      case 'user':
        for (const block of Array.isArray(message.message.content) ? message.message.content : []) {
          if (block.type === 'tool_result') report({ type: 'tool-end', id: block.tool_use_id })
        }
        break
      case 'control_response':
        if (message.response.subtype === 'error') throw new AgentError('setup', `claude: ${message.response.error}`)
        break
      case 'system':
        if (message.subtype === 'api_retry' && isForLoad(message)) {
          this.calledOff = message
          this.interrupt()
        } else if (message.subtype === 'model_fallback' || message.subtype === 'model_refusal_fallback') {
          report({ type: 'notice', message: `claude: ${message.content}` })
        } else if (message.subtype === 'status') {
          this.isQuiet = message.status === 'compacting'
          report({ type: 'waiting' })
        }
    }
  }

  private watch({ event }: StreamEvent): void {
    if (event.type === 'message_start' && event.message) this.responseWith(event.message)
    if (event.type !== 'content_block_delta') this.isQuiet = (event.content_block?.type ?? 'text') !== 'text'
    const { response } = this
    if (!response || !event.delta?.stop_reason) return
    response.stopReason = event.delta.stop_reason
    // Claude Code asks again by itself after a response that is cut or empty, and waits for nobody.
    if (!response.usesTool && (response.stopReason === 'max_tokens' || response.text === '')) this.mayGoOn()
  }

  private responseWith({ id, model }: { id: string; model: string }): Response {
    const last = this.response
    if (last?.id === id) return last
    const isUnfinished = last && !last.usesTool && (!last.stopReason || last.stopReason === 'max_tokens')
    const continues = isUnfinished ? (last.text === '' ? last.continues : last) : undefined
    this.response = { id, model, text: '', usesTool: false, continues }
    return this.response
  }

  private hear({ message: { id, model, content } }: AssistantMessage): void {
    const { report } = this.context
    report({ type: 'output' })
    const response = this.responseWith({ id, model })
    for (const block of content) {
      if (block.type === 'text') response.text += block.text
      if (block.type !== 'tool_use') continue
      response.usesTool = true
      // Taken as the model gave it, valid or not: the run validates it, and keeps every try.
      if (block.name === ANSWER_TOOL) this.structured = JSON.stringify(block.input)
      // Claude Code itself refuses a tool that was never offered, and that denial counts too.
      else this.tools.refuseUnoffered(block.name.replace(LENT_PREFIX, ''), block.input)
    }
  }

  conclude(result: Result, reported: Usage | undefined, hasSchema: boolean): AgentReply {
    const { structured, response, errorName, limit } = this
    const usage = this.streamed.settle(reported)
    if (result.is_error && this.calledOff) throw retryFailure(this.calledOff, usage)
    const failed = result.is_error && result.subtype !== 'error_max_structured_output_retries'
    // With no response, the result is Claude Code's own remark, as for a blank prompt.
    const unanswered = response === undefined && !result.stop_reason
    if (failed || unanswered) throw resultFailure(result, { errorName, limit }, usage)
    const model = response?.model
    if (structured !== undefined) return { text: structured, usage, model }
    const text = wholeText(response)
    const unfinished = stopFailure(text === undefined ? undefined : result.stop_reason, text ?? '')
    if (unfinished) throw new AgentError(unfinished.kind, `claude: ${unfinished.message}`, { usage })
    // Claude Code has already asked once more.
    if (!hasSchema && !response?.text.trim()) throw emptyAnswer({ usage })
    return { text: text ?? '', usage, model }
  }
}

/**
 * A response with those that it continues. After a limit on output the model is told to go on from the very word. After
 * a broken stream it may start over, and nobody can tell which it did, so then there is no whole text.
 */
function wholeText(response: Response | undefined): string | undefined {
  if (!response?.continues) return response?.text ?? ''
  const before = response.continues.stopReason ? wholeText(response.continues) : undefined
  return before === undefined ? undefined : before + response.text
}

/** The tool through which Claude Code takes a structured answer. */
export const ANSWER_TOOL = 'StructuredOutput'

const PLAIN = new Set([
  ...['type', 'enum', 'const', 'required', 'format', 'title', 'description', 'default', 'examples', '$comment'],
  ...['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf', 'minLength', 'maxLength'],
  ...['minItems', 'maxItems', 'uniqueItems', 'minProperties', 'maxProperties'],
])

function compiles(pattern: Json): boolean {
  try {
    return Boolean(new RegExp(String(pattern), 'u'))
  } catch {
    return false
  }
}

/** Whether a schema means the same in draft-07, by which Claude Code checks it, and in 2020-12, by which the API does. */
function isPortable(schema: Json): boolean {
  if (!isObject(schema)) return typeof schema === 'boolean'
  return Object.entries(schema).every(([keyword, value]) => {
    if (['items', 'additionalProperties', 'propertyNames', 'not'].includes(keyword)) return isPortable(value)
    if (['properties', '$defs', 'definitions', 'anyOf', 'oneOf', 'allOf'].includes(keyword)) {
      return Object.values(value ?? {}).every(isPortable)
    }
    if (keyword === '$ref') return /^#(\/|$)/.test(String(value))
    return keyword === 'pattern' ? compiles(value) : PLAIN.has(keyword)
  })
}

/**
 * The schema for Claude Code's answer tool, or `undefined` when it must be asked for in words.
 * Claude Code drops a schema that it cannot compile without saying so, and the API limits a tool's top-level keys.
 */
export function answerSchema(schema: JsonSchema): ProviderSchema | undefined {
  const rooted = objectRooted(schema)
  const keys = Object.keys(rooted.schema.properties ?? {})
  return isPortable(rooted.schema) && keys.every((key) => /^[\w.-]{1,64}$/.test(key)) ? rooted : undefined
}
