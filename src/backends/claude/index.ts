import type { AgentReply, AgentRequest, Backend, BackendContext, BackendTraits } from '../../contract/backend.js'
import { AgentError, type AgentErrorKind } from '../../contract/errors.js'
import { type AgentCli, asSetupFault, type CliOptions, programFinder } from '../process/program.js'
import { operatorSetup } from './operator.js'
import { Session } from './session.js'
import { Turn } from './turn.js'

// Older versions expand `@file` in a prompt whatever they are told.
const CLAUDE: AgentCli = { name: 'claude', oldest: '2.1.248', npmPackage: '@anthropic-ai/claude-code' }

const PASSING: readonly AgentErrorKind[] = ['rate-limit', 'overloaded', 'unreachable', 'server-error']
const CARRY_ON = 'The connection to the model broke off; nobody asked you to stop. Carry on from where you were.'

/** A conversation that waits for its call's next try. */
interface Waiting {
  session: Session
  cwd: string
  /** The provider failed in the middle of its work. */
  brokenOff: boolean
}

/** Runs each agent in a Claude Code process of its own. */
export function claudeBackend(options: CliOptions = {}): Backend {
  const findClaude = programFinder(CLAUDE, options)
  const waiting = new Map<string, Waiting>()

  async function open(request: AgentRequest, context: BackendContext, call: string): Promise<Session> {
    const program = await findClaude(request.cwd)
    context.signal.throwIfAborted()
    const session = new Session(program, request, operatorSetup(request.cwd, options))
    context.onCallEnd(() => {
      if (waiting.get(call)?.session === session) waiting.delete(call)
      return session.end()
    })
    return session
  }

  /** The conversation to go on with and what to say there, or a new one. */
  async function sessionFor(request: AgentRequest, context: BackendContext, call: string): Promise<[Session, string]> {
    const { followUp, cwd, prompt } = request
    const last = waiting.get(call)
    waiting.delete(call)
    if (last?.cwd === cwd && last.session.isOpen) {
      if (last.brokenOff) return [last.session, CARRY_ON]
      if (followUp?.conversation === last.session.id) return [last.session, followUp.message]
    }
    await last?.session.end()
    return [await open(request, context, call).catch(asSetupFault), prompt]
  }

  async function backend(request: AgentRequest, context: BackendContext): Promise<AgentReply> {
    const { signal } = context
    const call = `${request.runId}/${request.agentId}`
    const [session, text] = await sessionFor(request, context, call)
    const end = (): void => void session.end()
    signal.addEventListener('abort', end)
    try {
      signal.throwIfAborted()
      const reply = await new Turn(session, context).take(text)
      waiting.set(call, { session, cwd: request.cwd, brokenOff: false })
      return reply
    } catch (error) {
      // Starting afresh after a rate limit would pay for all the agent's work again.
      const goesOn = session.hasProgress && error instanceof AgentError && PASSING.includes(error.kind)
      if (goesOn) waiting.set(call, { session, cwd: request.cwd, brokenOff: true })
      else await session.end()
      throw error
    } finally {
      signal.removeEventListener('abort', end)
    }
  }

  const traits: BackendTraits = {
    name: 'claude',
    localProcess: true,
    promptCache: true,
    measures: { tokens: true },
    async preflight({ cwd }) {
      await findClaude(cwd)
      operatorSetup(cwd, options)
    },
  }
  return Object.assign(backend, { traits })
}
