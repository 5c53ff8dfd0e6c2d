import { addUsage } from '../../common/usage.js'
import type { AgentReply, AgentRequest, Backend, BackendContext } from '../../contract/backend.js'
import { AgentError } from '../../contract/errors.js'
import type { Usage } from '../../contract/usage.js'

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
