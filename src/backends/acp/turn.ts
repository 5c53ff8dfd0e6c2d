import { setImmediate } from 'node:timers/promises'
import type { PromptResponse, SessionUpdate, ToolCallUpdate } from '@agentclientprotocol/sdk/unstable'
import type { AgentReply, AgentRequest, BackendContext } from '../../contract/backend.js'
import { AgentError } from '../../contract/errors.js'
import { SIZES } from '../../contract/limits.js'
import { count } from '../../contract/text.js'
import type { Usage } from '../../contract/usage.js'
import type { Toolbox } from '../../tools/toolbox.js'
import type { Listener } from './agent.js'
import { describeStop } from './failure.js'
import { chooseOption, describeCall, isLent, ownTools } from './own-tools.js'
import type { Profile } from './profile.js'
import type { Session } from './session.js'
import { growth, readTokens } from './usage.js'

/** How long an agent has to obey a cancellation before its program is given up. */
const CANCEL_GRACE_MS = 5000

/** Sends one message, and follows the agent's work until it ends its turn. */
export async function runTurn(
  session: Session,
  message: string,
  profile: Profile,
  tools: Toolbox,
  request: AgentRequest,
  context: BackendContext,
): Promise<AgentReply> {
  const { id: sessionId, lease, loan } = session
  const { connection, listeners } = lease.agent
  const { signal, report } = context
  const own = ownTools(tools, context, profile)
  const calls = new Map<string, ToolCallUpdate>()
  const running = new Set<string>()
  const maxTurns = request.definition?.maxTurns ?? Number.POSITIVE_INFINITY
  const spentBefore = session.spent
  let text = ''
  let turns = 0
  let usage: Usage = {}
  let interrupt: (reason: unknown) => void = () => {}
  const interrupted = new Promise<never>((_, reject) => {
    interrupt = (reason) => {
      loan.tools = undefined
      reject(reason)
    }
  })

  function track(update: ToolCallUpdate): ToolCallUpdate {
    const given = Object.entries(update).filter(([, value]) => value !== null && value !== undefined)
    const call = { ...calls.get(update.toolCallId), ...Object.fromEntries(given) } as ToolCallUpdate
    const id = call.toolCallId
    calls.set(id, call)
    if (call.status === 'in_progress' && !running.has(id) && !isLent(call, profile)) {
      running.add(id)
      report({ type: 'tool-start', id, ...describeCall(call, profile) })
    } else if (call.status === 'completed' || call.status === 'failed') {
      calls.delete(id)
      if (running.delete(id)) report({ type: 'tool-end', id })
    }
    return call
  }

  function hear(update: SessionUpdate): void {
    const failure = profile.retrying?.(update)
    if (failure) interrupt(failure)
    else if (update.sessionUpdate === 'agent_message_chunk') {
      text += update.content.type === 'text' ? update.content.text : ''
      if (text.length > 2 * SIZES.answer)
        interrupt(new AgentError('failed', `The agent's reply passed ${count(2 * SIZES.answer, 'character')}.`))
    } else if (update.sessionUpdate === 'tool_call' || update.sessionUpdate === 'tool_call_update') {
      // What it said before a tool was not its answer.
      if (update.sessionUpdate === 'tool_call') text = ''
      if (turns >= maxTurns)
        interrupt(new AgentError('turn-limit', `The agent was still using tools after ${count(maxTurns, 'turn')}.`))
      track(update)
    } else if (update.sessionUpdate === 'usage_update') {
      if (update.cost?.currency === 'USD') {
        session.spent = { ...session.spent, costUsd: update.cost.amount }
        usage = { ...usage, ...growth(spentBefore, { costUsd: update.cost.amount }) }
      }
      // Until the turn ends only this sum is known. If it never ends, the sum is better counted as input than not at all.
      if (profile.countsEachTurn) {
        turns++
        usage = { ...usage, inputTokens: (usage.inputTokens ?? 0) + update.used }
      }
      report({ type: 'usage', usage })
    } else if (update.sessionUpdate !== 'agent_thought_chunk' && update.sessionUpdate !== 'plan') return
    if (!failure) report({ type: 'output' })
  }

  const listener: Listener = {
    ...own,
    update: hear,
    async permit(question) {
      const call = track(question.toolCall)
      const allowed = turns < maxTurns && (await own.permit(call)) && listeners.get(sessionId) === listener
      // Only the end of the program is sure to end what a command leaves running.
      if (allowed && call.kind === 'execute') lease.retire()
      if (allowed) track({ toolCallId: call.toolCallId, status: 'in_progress' })
      return chooseOption(question, allowed)
    },
  }

  signal.throwIfAborted()
  const abort = (): void => interrupt(signal.reason)
  signal.addEventListener('abort', abort)
  listeners.set(sessionId, listener)
  loan.tools = tools
  const prompted = connection.agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text: message }] })
  let response: PromptResponse
  try {
    response = await Promise.race([prompted, interrupted])
    // The last updates came before the response, but their handlers may not have run yet.
    await setImmediate()
  } catch (error) {
    listeners.delete(sessionId)
    await cancel(session, prompted)
    throw error
  } finally {
    signal.removeEventListener('abort', abort)
    loan.tools = undefined
    listeners.delete(sessionId)
  }

  const tokens = readTokens(response.usage)
  session.spent = { ...session.spent, ...tokens }
  usage = { ...usage, ...(profile.countsEachTurn ? tokens : growth(spentBefore, tokens)) }
  const failure = describeStop(response.stopReason, text)
  if (failure) throw new AgentError(failure.kind, failure.message, { usage })
  return { text, usage, conversation: sessionId }
}

async function cancel({ id: sessionId, lease }: Session, prompted: Promise<unknown>): Promise<void> {
  let timer: NodeJS.Timeout | undefined
  const ended = prompted.then(
    () => true,
    () => true,
  )
  if (await Promise.race([ended, setImmediate(false)])) return
  lease.agent.connection.agent.notify('session/cancel', { sessionId }).catch(() => {})
  const late = new Promise<boolean>((resolve) => {
    timer = setTimeout(resolve, CANCEL_GRACE_MS, false)
  })
  if (!(await Promise.race([ended, late]))) lease.retire()
  clearTimeout(timer)
}
