import { randomUUID } from 'node:crypto'
import type { AgentReply, AgentRequest, Backend, BackendContext } from '../../contract/backend.js'
import { AgentError, CordonError } from '../../contract/errors.js'
import { isPassing } from '../shared/passing-faults.js'
import type { AgentProcess } from './start.js'

/** An agent's process, which holds one conversation for as long as its call lasts. */
export interface Conversation {
  readonly process: AgentProcess
  /** Whether the program has finished starting, and turned to the model. */
  readonly isReady: boolean
  /** Whether the model has said anything, which would be lost with the process. */
  readonly hasProgress: boolean
  /** Sends a message, and follows the agent until it answers. It rejects when the process ends. */
  take(text: string, context: BackendContext): Promise<AgentReply>
}

const CARRY_ON = 'The connection to the model broke off; nobody asked you to stop. Carry on from where you were.'

const LONGEST_START_MS = 30_000
const SIGN_OF_LIFE_MS = 50

interface Held {
  id: string
  cwd: string
  conversation: Conversation
  /** The provider failed in the middle of its work. */
  brokenOff: boolean
}

/** What `preflight` would have refused stops the run when a try meets it, so that it can be resumed. */
function asSetupFault(error: unknown): never {
  throw error instanceof CordonError ? new AgentError('setup', error.message) : error
}

/** A program that is starting is no silent model, and must not use up a short `stallMs`. Returns how to stop saying so. */
function excuseStart(isReady: () => boolean, { report }: BackendContext): () => void {
  const until = performance.now() + LONGEST_START_MS
  const stop = (): void => clearInterval(timer)
  const timer = setInterval(() => {
    report({ type: 'waiting' })
    if (isReady() || performance.now() > until) stop()
  }, SIGN_OF_LIFE_MS)
  return stop
}

/** A back end that gives each call a process, and goes on in it for a schema retry or after the provider's fault. */
export function conversingBackend(open: (request: AgentRequest) => Promise<Conversation>): Backend {
  /** By call, between its tries. */
  const waiting = new Map<string, Held>()

  async function hold(request: AgentRequest, context: BackendContext, call: string): Promise<[Held, string]> {
    const { followUp, cwd, prompt } = request
    const last = waiting.get(call)
    waiting.delete(call)
    if (last?.cwd === cwd) {
      if (last.brokenOff) return [last, CARRY_ON]
      if (followUp?.conversation === last.id) return [last, followUp.message]
    }
    await last?.conversation.process.end()
    const conversation = await open(request).catch(asSetupFault)
    const held = { id: randomUUID(), cwd, conversation, brokenOff: false }
    void conversation.process.exited.then(() => waiting.get(call) === held && waiting.delete(call))
    context.onCallEnd(async () => void (await conversation.process.end()))
    return [held, prompt]
  }

  return async (request, context) => {
    const { signal } = context
    const call = `${request.runId}/${request.agentId}`
    let held: Held | undefined
    const end = (): void => void held?.conversation.process.end()
    const stopExcusing = excuseStart(() => held?.conversation.isReady === true, context)
    signal.addEventListener('abort', end)
    try {
      const [taken, text] = await hold(request, context, call)
      held = taken
      signal.throwIfAborted()
      const reply = await held.conversation.take(text, context)
      signal.throwIfAborted()
      waiting.set(call, Object.assign(held, { brokenOff: false }))
      return { ...reply, conversation: held.id }
    } catch (error) {
      // Starting afresh after a rate limit would pay for all the agent's work again.
      if (held?.conversation.hasProgress && isPassing(error) && !signal.aborted)
        waiting.set(call, Object.assign(held, { brokenOff: true }))
      else await held?.conversation.process.end()
      throw error
    } finally {
      stopExcusing()
      signal.removeEventListener('abort', end)
    }
  }
}
