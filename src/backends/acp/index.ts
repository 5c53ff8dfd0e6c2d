import { once } from 'node:events'
import { RequestError } from '@agentclientprotocol/sdk/unstable'
import type { AgentReply, AgentRequest, Backend, BackendContext } from '../../contract/backend.js'
import { AgentError, cordonError } from '../../contract/errors.js'
import type { Policy } from '../../contract/policy.js'
import { agentEnvironment, findAgentProgram } from '../../process/environment.js'
import { borrowTools, checkTools, type Toolbox, whileWaiting } from '../../tools/toolbox.js'
import { DIALECTS } from '../dialects.js'
import { withModelNames } from '../models.js'
import { askingAgainIfEmpty } from '../shared/answers.js'
import { agentBriefing } from '../shared/lending.js'
import type { CliOptions } from '../shared/program.js'
import { startingOver } from '../shared/starting-over.js'
import { schemaInstruction } from '../shared/strict-schema.js'
import { type Lease, openPool, startAgent } from './agent.js'
import { GEMINI_COMMAND, isGemini } from './command.js'
import { describeAgentFailure } from './failure.js'
import { geminiAgent } from './gemini.js'
import { type Loan, openLender } from './lending.js'
import { unknownAgent } from './profile.js'
import { type AcpSession, openSession } from './session.js'
import { runTurn } from './turn.js'

/** Which ACP agent to start, and how. */
export interface AcpOptions extends Omit<CliOptions, 'prices'> {
  /** A command line for the system's shell, which starts the agent. Default `gemini --acp`. */
  command?: string
  /** The id of a way to log in that the agent offers, for an agent that must be told one. */
  authMethod?: string
  /** Runs an agent that Cordon cannot hold to the policy. */
  waive?: boolean
}

/** Of the 64 characters that providers take, agents use up to 13 for the server's name. */
const LONGEST_NAME = 51

/** Runs agents in a program that speaks the Agent Client Protocol: one process, and a session for each call. */
export function acpBackend({
  command = GEMINI_COMMAND,
  authMethod,
  env = process.env,
  passEnv = [],
  waive = false,
  ...maps
}: AcpOptions = {}): Backend {
  const profile = isGemini(command) ? geminiAgent(command, env) : unknownAgent(command)
  const pool = openPool()
  const lender = openLender()
  const sessions = new Map<string, AcpSession>()
  let lastSession = 0

  function leaseFor(request: AgentRequest, tools: Toolbox): Lease {
    const launch = profile.launch(tools)
    const settings = {
      env: agentEnvironment(request.root ?? request.cwd, [...profile.variables, ...passEnv], env),
      name: profile.name,
      authMethod,
    }
    // What an agent's own shell leaves running ends only with the program, so that call has one to itself.
    const key =
      request.tools.includes('Bash') && !launch.files ? undefined : JSON.stringify([launch, settings.env.PATH])
    return pool.lease(key, () => startAgent(launch, settings))
  }

  async function open(lease: Lease, loan: Loan, request: AgentRequest, context: BackendContext): Promise<AcpSession> {
    const opened = new AbortController()
    const stopped = once(context.signal, 'abort', { signal: opened.signal }).then(() =>
      Promise.reject(context.signal.reason),
    )
    // A program that is starting, which has a limit of its own, is no silent model.
    const opening = Promise.race([openSession(lease, loan, profile, request, context), stopped])
    return whileWaiting(context, opening).finally(() => opened.abort())
  }

  async function backend(request: AgentRequest, context: BackendContext): Promise<AgentReply> {
    context.signal.throwIfAborted()
    if (request.definition?.maxTurns !== undefined && !profile.countsEachTurn)
      context.report({ type: 'notice', message: "An agent type's maxTurns does not apply to this ACP agent." })
    const tools = await borrowTools(request, context, {
      env,
      passEnv,
      showsPictures: true,
      mediaLimits: profile.mediaLimits,
      longestName: LONGEST_NAME,
    })
    const earlier = sessions.get(String(request.followUp?.conversation))
    const continued = earlier?.lease.agent.connection.signal.aborted ? undefined : earlier
    const loan = continued?.loan ?? (await lender.lend())
    // The agent lists its tools as the session opens.
    loan.tools = tools
    const lease = continued?.lease ?? leaseFor(request, tools)
    const key = continued ? String(request.followUp?.conversation) : String(++lastSession)
    let turn: Promise<AgentReply> | undefined
    if (!continued) {
      context.onCallEnd(async () => {
        loan.end()
        await turn?.catch(() => {})
        await closeSession(sessions.get(key))
        sessions.delete(key)
        await lease.release()
      })
    }
    try {
      const session = continued ?? (await open(lease, loan, request, context))
      sessions.set(key, session)
      const message = continued ? String(request.followUp?.message) : briefing(request, tools)
      turn = runTurn(session, message, profile, tools, request, context)
      return { ...(await turn), conversation: key }
    } catch (error) {
      // No error names the session: an agent may forget a turn that failed, and its prompt with it.
      if (context.signal.aborted || error instanceof AgentError) throw error
      if (error instanceof RequestError) throw describeAgentFailure(error)
      if (!lease.agent.connection.signal.aborted) throw error
      throw new AgentError('server-error', `The ACP agent ${(await lease.agent.end()).summary}`)
    }
  }

  function preflight(run: { policy: Policy; cwd: string }): Promise<void> | undefined {
    if (command === GEMINI_COMMAND && !findAgentProgram('gemini', run.cwd, env)) {
      throw cordonError(
        'backend-unavailable',
        "gemini is not on PATH. Install @google/gemini-cli, or start another ACP agent with --command '<shell command>'.",
      )
    }
    const gap = waive ? undefined : profile.enforcementGap()
    if (gap) throw cordonError('policy-unenforceable', `${gap} To run it all the same, give --waive-enforcement.`)
    return run.policy.run ? checkTools(run, { env }) : undefined
  }

  const close = (): Promise<void> => pool.close().finally(lender.close)
  const measures = isGemini(command) ? { cost: false } : undefined
  const traits = { name: 'acp', localProcess: true, borrowsTools: true, measures, preflight, close }
  return withModelNames(
    askingAgainIfEmpty(startingOver(Object.assign(backend, { traits }))),
    isGemini(command) ? DIALECTS.gemini : DIALECTS.acp,
    maps,
  )
}

/** Cordon's words come first, because an agent runs a message that begins with `/` as a command. */
function briefing(request: AgentRequest, tools: Toolbox): string {
  const { prompt, schema, root: cwd = request.cwd } = request
  const names = tools.offered.map(({ name }) => name).join(', ')
  const usable = names
    ? `The project is in ${cwd}, whatever folder you were told of before. Reach it only through the tools of the cordon server: ${names}.`
    : 'You have no tools for the project.'
  return [agentBriefing(request, tools), usable, prompt, schema && schemaInstruction(schema)]
    .filter(Boolean)
    .join('\n\n')
}

async function closeSession(session: AcpSession | undefined): Promise<void> {
  if (!session) return
  const { ready, connection } = session.lease.agent
  if (!(await ready).agentCapabilities?.sessionCapabilities?.close) return
  connection.agent.request('session/close', { sessionId: session.id }).catch(() => {})
}
