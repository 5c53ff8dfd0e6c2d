import { setImmediate } from 'node:timers/promises'
import type {
  PromptResponse,
  Usage as Reported,
  SessionUpdate,
  ToolCallUpdate,
} from '@agentclientprotocol/sdk/unstable'
import { SIZES } from '../../common/sizes.js'
import { count } from '../../common/text.js'
import { addUsage } from '../../common/usage.js'
import type { AgentReply, AgentRequest, BackendContext } from '../../contract/backend.js'
import { AgentError } from '../../contract/errors.js'
import type { Usage } from '../../contract/usage.js'
import type { Toolbox } from '../../tools/toolbox.js'
import { canCarryOn } from '../shared/conversations.js'
import type { Listener } from './agent.js'
import { describeStop } from './failure.js'
import { chooseOption, describeToolCall, isLent, ownTools } from './own-tools.js'
import type { Profile } from './profile.js'
import type { AcpSession } from './session.js'

/** How long an agent has to obey a cancellation before its program is given up. */
const CANCEL_GRACE_MS = 5000
/** Some agents leave a tool `pending` for as long as it runs, and say nothing while they wait to retry a request. */
const LONGEST_WAIT_MS = 3_600_000
const SIGN_OF_LIFE_MS = 50

/** Sends one message, and follows the agent's work until it ends its turn. */
export async function runTurn(
  session: AcpSession,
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
  let messageId: string | null | undefined
  let turns = 0
  let usage: Usage = {}
  let servedSinceRetry = false
  /** When the agent began to wait for a tool or to retry, if it has said nothing else since. */
  let waitingSince: number | undefined
  let interrupt: (reason: unknown) => void = () => {}
  const interrupted = new Promise<never>((_, reject) => {
    interrupt = (reason) => {
      // At once, so that it comes before any refusal of a tool. On a refusal alone the agent would ask its model again.
      if (listeners.delete(sessionId)) connection.agent.notify('session/cancel', { sessionId }).catch(() => {})
      loan.tools = undefined
      reject(reason)
    }
  })

  const turnLimit = (): AgentError =>
    new AgentError('turn-limit', `The agent was still using tools after ${count(maxTurns, 'turn')}.`)

  function track(update: ToolCallUpdate): ToolCallUpdate {
    const given = Object.entries(update).filter(([, value]) => value !== null && value !== undefined)
    const call = { ...calls.get(update.toolCallId), ...Object.fromEntries(given) } as ToolCallUpdate
    const id = call.toolCallId
    calls.set(id, call)
    if (call.status === 'in_progress' && !running.has(id) && !isLent(call, profile)) {
      running.add(id)
      report({ type: 'tool-start', id, ...describeToolCall(call, profile) })
    } else if (call.status === 'completed' || call.status === 'failed') {
      calls.delete(id)
      if (running.delete(id)) report({ type: 'tool-end', id })
    }
    waitingSince = calls.size > running.size ? performance.now() : undefined
    return call
  }

  /** The run can only start this agent over, so one that has got somewhere is left to retry by itself, once. */
  function retry(failure: AgentError): void {
    const isWorthIt = failure.kind === 'server-error' || (canCarryOn(failure) && turns > 1)
    if (servedSinceRetry && isWorthIt) waitingSince = performance.now()
    else interrupt(failure)
    servedSinceRetry = false
  }

  function hear(update: SessionUpdate): void {
    const failure = profile.retrying?.(update, request.followUp !== undefined && !request.schema)
    // What a broken response had said is not the answer.
    if (failure || update._meta?.reset) text = ''
    if (failure) retry(failure)
    else if (update.sessionUpdate === 'agent_message_chunk') {
      waitingSince = undefined
      if (text !== '' && update.messageId && update.messageId !== messageId) text += '\n\n'
      messageId = update.messageId
      text += update.content.type === 'text' ? update.content.text : ''
      if (text.length > 2 * SIZES.answer)
        interrupt(new AgentError('failed', `The agent's reply passed ${count(2 * SIZES.answer, 'character')}.`))
    } else if (update.sessionUpdate === 'tool_call' || update.sessionUpdate === 'tool_call_update') {
      // What it said before a tool was not its answer.
      if (update.sessionUpdate === 'tool_call') text = ''
      if (turns >= maxTurns) interrupt(turnLimit())
      servedSinceRetry = true
      report({ type: 'turn' })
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
      // A response with no text is no answer, so another request follows, even for a tool that the agent lacks.
      if (profile.countsEachTurn && text === '') report({ type: 'turn' })
    } else if (update.sessionUpdate !== 'agent_thought_chunk' && update.sessionUpdate !== 'plan') return
    if (!failure) report({ type: 'output' })
  }

  const listener: Listener = {
    ...own,
    update: hear,
    async permit(question) {
      const call = track(question.toolCall)
      text = ''
      if (turns >= maxTurns) interrupt(turnLimit())
      const allowed = turns < maxTurns && (await own.permit(call)) && listeners.get(sessionId) === listener
      // Only the end of the program is sure to end what a command leaves running.
      if (allowed && call.kind === 'execute') lease.retire()
      track({ toolCallId: call.toolCallId, status: allowed ? 'in_progress' : 'failed' })
      return chooseOption(question, allowed)
    },
  }

  report({ type: 'turn' })
  signal.throwIfAborted()
  const abort = (): void => interrupt(signal.reason)
  signal.addEventListener('abort', abort)
  listeners.set(sessionId, listener)
  loan.tools = tools
  loan.onReply = () => listeners.get(sessionId) === listener && report({ type: 'turn' })
  const prompted = connection.agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text: message }] })
  const alive = setInterval(() => {
    if (waitingSince !== undefined && performance.now() - waitingSince < LONGEST_WAIT_MS) report({ type: 'waiting' })
  }, SIGN_OF_LIFE_MS)
  let response: PromptResponse
  try {
    response = await Promise.race([prompted, interrupted])
    // The last updates came before the response, but their handlers may not have run yet.
    await setImmediate()
  } catch (error) {
    listeners.delete(sessionId)
    await awaitEnd(session, prompted)
    throw error
  } finally {
    clearInterval(alive)
    signal.removeEventListener('abort', abort)
    loan.tools = undefined
    listeners.delete(sessionId)
  }

  const tokens = readTokens(response.usage)
  session.spent = { ...session.spent, ...tokens }
  usage = { ...usage, ...(profile.countsEachTurn ? tokens : growth(spentBefore, tokens)) }
  const failure = describeStop(response.stopReason, text)
  // This is how gemini-cli ends a turn whose next request would be too long.
  if (failure && response.stopReason === 'max_tokens' && text === '')
    failure.message += ' The context window may be full.'
  if (failure) throw new AgentError(failure.kind, failure.message, { usage })
  return { text, usage, conversation: sessionId }
}

/** Gives up the program of an agent that goes on with a turn after it was cancelled. */
async function awaitEnd({ lease }: AcpSession, prompted: Promise<unknown>): Promise<void> {
  let timer: NodeJS.Timeout | undefined
  const ended = prompted.then(
    () => true,
    () => true,
  )
  const late = new Promise<boolean>((resolve) => {
    timer = setTimeout(resolve, CANCEL_GRACE_MS, false)
  })
  if (!(await Promise.race([ended, late]))) lease.retire()
  clearTimeout(timer)
}

/** An agent's token counts in Cordon's terms. Zero of everything is an agent's way to say that it does not know. */
function readTokens(reported: Reported | null | undefined): Usage {
  if (!reported?.totalTokens) return {}
  const { totalTokens, inputTokens, outputTokens, thoughtTokens, cachedReadTokens, cachedWriteTokens } = reported
  const cached = (cachedReadTokens ?? 0) + (cachedWriteTokens ?? 0)
  // Agents differ on whether input takes in the cached tokens. The total shows which.
  const inputHoldsCached = inputTokens + outputTokens + cached > totalTokens
  return addUsage(
    {},
    {
      inputTokens: inputTokens - (inputHoldsCached ? cached : 0),
      outputTokens: outputTokens + (thoughtTokens ?? 0),
      cacheReadTokens: cachedReadTokens ?? undefined,
      cacheWriteTokens: cachedWriteTokens ?? undefined,
    },
  )
}

/** What a session's totals have grown by. Totals that shrank were never totals, but one turn's figures. */
function growth(before: Usage, after: Usage): Usage {
  const grown = Object.entries(after).map(
    ([field, amount]) => [field, amount - (before[field as keyof Usage] ?? 0)] as const,
  )
  return grown.some(([, amount]) => amount < 0) ? after : Object.fromEntries(grown)
}
