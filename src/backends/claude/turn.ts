import type { AgentReply, BackendContext } from '../../contract/backend.js'
import { AgentError } from '../../contract/errors.js'
import type { Usage } from '../../contract/usage.js'
import type { Toolbox } from '../../tools/toolbox.js'
import { ANSWER_TOOL } from './answer-schema.js'
import { isForLoad, resultFailure, retryFailure } from './failure.js'
import { LENT_PREFIX } from './launch.js'
import type { ApiRetry, AssistantMessage, Message, Result } from './messages.js'
import { StreamedUsage } from './usage.js'

/** One message to the agent, and all that it does until it answers. */
export class Turn {
  private readonly streamed = new StreamedUsage()
  /** The model's latest response. Claude Code sends it one block at a time. */
  private response: { id: string; model: string; text: string } | undefined
  private structured: string | undefined
  private errorName: string | undefined
  private calledOff: ApiRetry | undefined

  constructor(
    private readonly context: BackendContext,
    private readonly tools: Toolbox,
    private readonly interrupt: () => void,
  ) {}

  get wasAnswered(): boolean {
    return this.response !== undefined
  }

  follow(message: Message): void {
    const { report } = this.context
    switch (message.type) {
      case 'stream_event': {
        report({ type: 'output' })
        const usage = this.streamed.add(message)
        if (usage) report({ type: 'usage', usage })
        break
      }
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
        } else if (message.subtype === 'status' && message.status === 'compacting') report({ type: 'waiting' })
    }
  }

  private hear({ message: { id, model, content } }: AssistantMessage): void {
    const { report } = this.context
    report({ type: 'output' })
    if (this.response?.id !== id) this.response = { id, model, text: '' }
    for (const block of content) {
      if (block.type === 'text') this.response.text += block.text
      if (block.type !== 'tool_use') continue
      // Taken as the model gave it, valid or not: the run validates it, and keeps every try.
      if (block.name === ANSWER_TOOL) this.structured = JSON.stringify(block.input)
      // Claude Code itself refuses a tool that was never offered, and that denial counts too.
      else this.tools.refuseUnoffered(block.name.replace(LENT_PREFIX, ''), block.input)
    }
  }

  conclude(result: Result, usage: Usage | undefined): AgentReply {
    const { structured, response } = this
    if (result.is_error && this.calledOff) throw retryFailure(this.calledOff, usage)
    const failed = result.is_error && result.subtype !== 'error_max_structured_output_retries'
    // With no response, the result is Claude Code's own remark, as for a blank prompt.
    const unanswered = response === undefined && !result.stop_reason
    if (failed || unanswered) throw resultFailure(result, this.errorName, usage)
    return { text: structured ?? response?.text ?? '', usage, model: response?.model }
  }
}
