import { once } from 'node:events'
import { RequestError } from '@agentclientprotocol/sdk/unstable'
import type { AgentReply, AgentRequest, Backend, BackendContext } from '../../contract/backend.js'
import { AgentError, CordonError } from '../../contract/errors.js'
import { agentEnvironment, findAgentProgram } from '../../process/environment.js'
import { DIALECTS } from '../dialects.js'
import { withModelNames } from '../models.js'
import { agentBriefing } from '../shared/briefing.js'
import type { CliOptions } from '../shared/program.js'
import { schemaInstruction } from '../shared/strict-schema.js'
import { startAgent } from './agent.js'
import { GEMINI_COMMAND, isGemini } from './command.js'
import { describeFailure } from './failure.js'
import { geminiAgent } from './gemini.js'
import { type Lease, openPool } from './pool.js'
import { unknownAgent } from './profile.js'
import { openSession, type Session } from './session.js'
import { runTurn } from './turn.js'

/** Which ACP agent to start, and how. */
export interface AcpOptions extends CliOptions {
  /** A command line for the system's shell, which starts the agent. Default `gemini --acp`. */
  command?: string
  /** The id of a way to log in that the agent offers, for an agent that must be told one. */
  authMethod?: string
  /** Runs an agent that Cordon cannot hold to the policy. */
  waive?: boolean
}

const SIGN_OF_LIFE_MS = 50

/** Runs agents in a program that speaks the Agent Client Protocol: one process, and a session for each call. */
export function acpBackend({
  command = GEMINI_COMMAND,
  authMethod,
  env = process.env,
  passEnv = [],
  waive = false,
  ...maps
}: AcpOptions = {}): Backend {
  const profile = isGemini(command) ? geminiAgent(command, waive, env) : unknownAgent(command)
  const pool = openPool()
  const sessions = new Map<string, Session>()
  let lastSession = 0

  function leaseFor(request: AgentRequest): Lease {
    const launch = profile.launch(request)
    const settings = {
      env: agentEnvironment(request.cwd, [...profile.variables, ...passEnv], env),
      name: profile.name,
      authMethod,
    }
    // What a shell leaves running ends only with the program, so that call has its own.
    const key = request.tools.includes('Bash') ? undefined : JSON.stringify([launch, settings.env.PATH])
    return pool.lease(key, () => startAgent(launch, settings))
  }

  async function open(lease: Lease, request: AgentRequest, context: BackendContext): Promise<Session> {
    const opened = new AbortController()
    // A program that is starting, which has a limit of its own, is no silent model.
    const alive = setInterval(() => context.report({ type: 'waiting' }), SIGN_OF_LIFE_MS)
    const stopped = once(context.signal, 'abort', { signal: opened.signal }).then(() =>
      Promise.reject(context.signal.reason),
    )
    try {
      return await Promise.race([openSession(lease, profile, request, context), stopped])
    } finally {
      clearInterval(alive)
      opened.abort()
    }
  }

  async function backend(request: AgentRequest, context: BackendContext): Promise<AgentReply> {
    context.signal.throwIfAborted()
    for (const message of noticesFor(request)) context.report({ type: 'notice', message })
    const earlier = sessions.get(String(request.followUp?.conversation))
    const continued = earlier?.lease.agent.connection.signal.aborted ? undefined : earlier
    const lease = continued?.lease ?? leaseFor(request)
    const key = continued ? String(request.followUp?.conversation) : String(++lastSession)
    let turn: Promise<AgentReply> | undefined
    if (!continued) {
      context.onCallEnd(async () => {
        await turn?.catch(() => {})
        await closeSession(sessions.get(key))
        sessions.delete(key)
        await lease.release()
      })
    }
    try {
      const session = continued ?? (await open(lease, request, context))
      sessions.set(key, session)
      const message = continued ? String(request.followUp?.message) : briefing(request)
      turn = runTurn(session, message, profile, request, context)
      return { ...(await turn), conversation: key }
    } catch (error) {
      // No error names the session: an agent may forget a turn that failed, and its prompt with it.
      if (context.signal.aborted || error instanceof AgentError) throw error
      if (error instanceof RequestError) throw describeFailure(error)
      if (!lease.agent.connection.signal.aborted) throw error
      throw new AgentError('server-error', `The ACP agent ${(await lease.agent.end()).summary}`)
    }
  }

  function noticesFor(request: AgentRequest): string[] {
    const uncounted = request.definition?.maxTurns !== undefined && !profile.countsEachTurn
    return [
      profile.notice?.(request),
      uncounted && "An agent type's maxTurns does not apply to this ACP agent.",
    ].filter((text) => typeof text === 'string')
  }

  function preflight({ cwd }: { cwd: string }): void {
    if (command === GEMINI_COMMAND && !findAgentProgram('gemini', cwd, env)) {
      throw new CordonError(
        'backend-unavailable',
        "gemini is not on PATH. Install @google/gemini-cli, or start another ACP agent with --command '<shell command>'.",
      )
    }
    const gap = waive ? undefined : profile.enforcementGap()
    if (gap) throw new CordonError('policy-unenforceable', `${gap} To run it all the same, give --waive-enforcement.`)
  }

  const traits = { name: 'acp', localProcess: true, preflight, close: pool.close }
  return withModelNames(Object.assign(backend, { traits }), isGemini(command) ? DIALECTS.gemini : DIALECTS.acp, maps)
}

/** Cordon's words come first, because an agent runs a message that begins with `/` as a command. */
function briefing(request: AgentRequest): string {
  const { prompt, schema, tools, askableTools } = request
  const usable = `Kinds of tool that you may use: ${[...tools, ...askableTools].join(', ') || 'none'}.`
  return [agentBriefing(request), usable, prompt, schema && schemaInstruction(schema)].filter(Boolean).join('\n\n')
}

async function closeSession(session: Session | undefined): Promise<void> {
  if (!session) return
  const { ready, connection } = session.lease.agent
  if (!(await ready).agentCapabilities?.sessionCapabilities?.close) return
  connection.agent.request('session/close', { sessionId: session.id }).catch(() => {})
}
