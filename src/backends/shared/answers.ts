// What counts as a model's answer. Text that was cut, that ended for a reason we do not know, or that is empty would
// reach the script as a success, and the script cannot tell. So only the reasons listed here end an answer.

import { printableLine } from '../../common/text.js'
import { addUsage } from '../../common/usage.js'
import type { AgentReply, AgentRequest, Backend, BackendContext } from '../../contract/backend.js'
import { AgentError } from '../../contract/errors.js'
import type { Usage } from '../../contract/usage.js'

const FINISHED = /^(end_turn|stop|stop_sequence|eos|eos_token|tool_use|tool_calls|function_call)$/i
const CUT = /^(max_tokens|max_output_tokens|length|model_length|model_context_window_exceeded)$/i
const REFUSED = /^(refusal|content_filter|safety|sensitive|recitation|prohibited_content|blocklist|spii)\b/i
const BROKEN = /^(error|abort|network_error|malformed_function_call)$/i

const ASK_AGAIN = 'Your last message was empty. Give your whole final answer now, even if you have said it before.'

/** Why a response that ended for this reason, in any provider's word, is no answer. No reason means a broken stream. */
export function stopFailure(reason: string | null | undefined, text: string): AgentError | undefined {
  if (!reason) return new AgentError('server-error', "The model's reply broke off before its end.")
  if (FINISHED.test(reason)) return undefined
  const named = `"${printableLine(reason, 80)}"`
  if (REFUSED.test(reason)) return new AgentError('refusal', text || `The model refused to answer (${named}).`)
  if (BROKEN.test(reason)) return new AgentError('server-error', `The model's reply broke off (${named}).`)
  if (reason === 'insufficient_system_resource')
    return new AgentError('overloaded', `The model's reply broke off (${named}).`)
  if (CUT.test(reason))
    return new AgentError('failed', `The reply was cut off at the model's limit on output or context (${named}).`)
  return new AgentError('failed', `The model stopped for the reason ${named}, so its answer may not be whole.`)
}

export function emptyAnswer({ usage }: Pick<AgentReply, 'usage'>): AgentError {
  return new AgentError('failed', 'The model gave an empty answer, also when it was asked again.', { usage })
}

/** Asks a model whose answer is empty once more, in the same conversation. The run does that itself for a schema. */
export function askingAgainIfEmpty(backend: Backend): Backend {
  const asking: Backend = async (request, context) => {
    const first = await backend(request, context)
    const { conversation, usage = {} } = first
    if (first.text.trim() !== '' || request.schema) return first
    if (conversation === undefined) throw emptyAnswer(first)
    const reply = await followUp(
      backend,
      { ...request, followUp: { conversation, message: ASK_AGAIN } },
      context,
      usage,
    )
    if (reply.text.trim() === '') throw emptyAnswer(reply)
    return reply
  }
  asking.traits = backend.traits
  return asking
}

/** Calls a back end again within one try. All the usage that it tells of then takes in what was used `before`. */
export async function followUp(
  backend: Backend,
  request: AgentRequest,
  context: BackendContext,
  before: Usage,
): Promise<AgentReply> {
  let usage = before
  const report: BackendContext['report'] = (activity) => {
    if (activity.type === 'usage') usage = addUsage(before, activity.usage)
    context.report(activity.type === 'usage' ? { type: 'usage', usage } : activity)
  }
  report({ type: 'usage', usage: {} })
  try {
    const reply = await backend(request, { ...context, report })
    return { ...reply, usage: reply.usage ? addUsage(before, reply.usage) : usage }
  } catch (error) {
    if (error instanceof AgentError)
      Object.assign(error, { usage: error.usage ? addUsage(before, error.usage) : usage })
    throw error
  }
}
