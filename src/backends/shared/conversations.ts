import { randomUUID } from 'node:crypto'
import type { AgentReply, AgentRequest, Backend, BackendContext } from '../../contract/backend.js'
import { AgentError, type AgentErrorKind, CordonError } from '../../contract/errors.js'
import type { AgentProcess } from '../../process/start.js'

/** An agent's process, which holds one conversation for as long as its call lasts. */
export interface ProgramConversation {
  readonly process: AgentProcess
  /** Whether the program has finished starting, and turned to the model. */
  readonly isReady: boolean
  /** Whether the program has said that it is at work which shows nothing, such as thinking or compacting. */
  readonly isQuiet: boolean
  /** Whether the model has said anything, which would be lost with the process. */
  readonly hasProgress: boolean
  /** Sends a message, and follows the agent until it answers. It rejects when the process ends. */
  take(text: string, context: BackendContext): Promise<AgentReply>
}

const LONGEST_START_MS = 30_000
const SIGN_OF_LIFE_MS = 50

/** What `preflight` would have refused stops the run when a try meets it, so that it can be resumed. */
function asSetupFault(error: unknown): never {
  throw error instanceof CordonError ? new AgentError('setup', error.message) : error
}

/** A program that is starting or thinking is no silent model, and must not use up `stallMs`. Returns how to stop saying so. */
function excuseSilence(conversation: () => ProgramConversation | undefined, { report }: BackendContext): () => void {
  const until = performance.now() + LONGEST_START_MS
  const timer = setInterval(() => {
    if (conversation()?.isQuiet) report({ type: 'heartbeat' })
    else if (!conversation()?.isReady && performance.now() < until) report({ type: 'waiting' })
  }, SIGN_OF_LIFE_MS)
  return () => clearInterval(timer)
}

/** A back end that gives each call a process, and goes on in it for a schema retry or after the provider's fault. */
export function conversingBackend(
  open: (request: AgentRequest, context: BackendContext) => Promise<ProgramConversation>,
): Backend {
  const alive = new Map<string, ProgramConversation>()

  async function begin(id: string, request: AgentRequest, context: BackendContext): Promise<ProgramConversation> {
    const conversation = await open(request, context).catch(asSetupFault)
    alive.set(id, conversation)
    void conversation.process.exited.then(() => alive.delete(id))
    context.onCallEnd(async () => void (await conversation.process.end()))
    return conversation
  }

  return async (request, context) => {
    const { signal } = context
    const followUp = alive.has(String(request.followUp?.conversation)) ? request.followUp : undefined
    const id = followUp ? String(followUp.conversation) : randomUUID()
    let conversation = alive.get(id)
    const end = (): void => void conversation?.process.end()
    const stopExcusing = excuseSilence(() => conversation, context)
    signal.addEventListener('abort', end)
    try {
      conversation ??= await begin(id, request, context)
      context.report({ type: 'turn' })
      signal.throwIfAborted()
      return { ...(await conversation.take(followUp?.message ?? request.prompt, context)), conversation: id }
    } catch (error) {
      if (alive.get(id)?.hasProgress && canCarryOn(error)) error.conversation = id
      else await conversation?.process.end()
      throw error
    } finally {
      stopExcusing()
      signal.removeEventListener('abort', end)
    }
  }
}

const PASSING: readonly AgentErrorKind[] = ['rate-limit', 'overloaded', 'unreachable', 'server-error']

/** Whether the run may try again after this error, so that the turns already paid for are still of use. */
export function canCarryOn(error: unknown): error is AgentError {
  if (!(error instanceof AgentError)) return false
  return PASSING.includes(error.kind) || (error.kind === 'quota' && error.retryAfterMs !== undefined)
}
