import { realpathSync } from 'node:fs'
import { relative, sep } from 'node:path'
import {
  ApplicationFailure,
  WorkflowExecutionAlreadyStartedError,
  WorkflowFailedError,
  WorkflowNotFoundError,
} from '@temporalio/client'
import { isInside } from '../../common/programs.js'
import { repositoryRoot } from '../../common/repository.js'
import { messageOf } from '../../common/text.js'
import type { AgentReply, AgentRequest, Backend, BackendContext, BackendTraits } from '../../contract/backend.js'
import { AgentError } from '../../contract/errors.js'
import { portableRules } from '../../policy/path-patterns.js'
import { needsOwnTools } from '../../policy/policy.js'
import { parseRule } from '../../policy/rules.js'
import { canWrite } from '../../policy/tool-names.js'
import type { ToolState } from '../../tools/state.js'
import { ProgressRelay } from './progress.js'
import { Server, Watcher } from './server.js'
import { type TemporalOptions, temporalSettings } from './settings.js'
import { pack, type RemoteRequest, type RemoteResult, remoteResult, unpack, WIRE_VERSIONS } from './wire.js'

const WAITING_TICK_MS = 50
const WRITES_STAY =
  "Agents without isolation: 'worktree' write to their worker's own checkout, and those changes do not come back."

/** The run's side of a fleet. */
export function coordinator(options: TemporalOptions): Backend {
  const server = new Server(temporalSettings(options))
  const watcher = new Watcher(server)

  async function backend(
    request: AgentRequest,
    { signal, report, onCallEnd, toolState }: BackendContext,
  ): Promise<AgentReply> {
    if (!request.isolation && canWrite(request.tools, request)) report({ type: 'notice', message: WRITES_STAY })
    const packed = await pack(
      toRemote(request, toolState as ToolState | undefined),
      request.followUp ? 'The retry, with the changes so far,' : 'The prompt',
    )
    report({ type: 'turn' })
    signal.throwIfAborted()

    const handle = server.client.workflow.getHandle(`cordon/${request.tryId}`)
    const over = new AbortController()
    const context = { signal: AbortSignal.any([signal, over.signal]), report }
    const relay = new ProgressRelay(report)
    // News from a worker is late by a heartbeat and a poll, so only silence that the worker has seen counts as a stall.
    const ticker = setInterval(() => {
      if (!relay.isSilent) report({ type: 'waiting' })
      else if (relay.isQuiet) report({ type: 'heartbeat' })
    }, WAITING_TICK_MS)
    const starting = server.outlast(() => start(server, handle.workflowId, packed, signal), context)
    const stop = (): void => {
      const stopping = starting.catch(() => {}).then(() => terminate(server, handle.workflowId))
      // The call hears of a failure when it ends, which after a restart is much later.
      stopping.catch(() => {})
      onCallEnd(() => stopping)
    }
    signal.addEventListener('abort', stop)
    try {
      const hadFinished = (await starting) === 'finished'
      // Progress is a courtesy: whatever keeps it away also ends the wait for the result.
      watcher.watch(handle, relay, context).catch(() => {})
      const collect = (): Promise<unknown> => server.client.withAbortSignal(signal, () => handle.result())
      const answer = await server.outlast(collect, context).catch(resultInFailure)
      const result = await unpack(answer, remoteResult, "A worker's answer")
      if (!hadFinished) watcher.sawWorker()
      relay.relay(result.progress, 'text' in result.outcome)
      return toReply(result, hadFinished)
    } catch (error) {
      throw error instanceof AgentError || signal.aborted ? error : server.failure(error)
    } finally {
      signal.removeEventListener('abort', stop)
      clearInterval(ticker)
      over.abort()
    }
  }

  const traits: BackendTraits = {
    name: 'temporal',
    ownWorktrees: true,
    // A worker whose own back end does not refuses what it cannot hold.
    borrowsTools: true,
    preflight: () => server.check(),
    close: () => server.close(),
  }
  return Object.assign(backend, { traits })
}

/** Joins the try if it is running, leaves it be if it has finished, and otherwise begins it, anew if need be. */
async function start(
  server: Server,
  workflowId: string,
  packed: Uint8Array,
  signal: AbortSignal,
): Promise<'running' | 'finished'> {
  try {
    await server.inTurn(
      () =>
        server.client.workflow.start('cordonTry', {
          workflowId,
          taskQueue: server.settings.taskQueue,
          args: [packed],
          workflowIdConflictPolicy: 'USE_EXISTING',
          workflowIdReusePolicy: 'ALLOW_DUPLICATE_FAILED_ONLY',
        }),
      signal,
    )
    return 'running'
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return 'finished'
    throw error
  }
}

/** Unlike a cancellation, this needs no worker and frees the name at once. The agent ends at its next heartbeat. */
async function terminate(server: Server, workflowId: string): Promise<void> {
  try {
    await server.briefly(() => server.client.workflow.getHandle(workflowId).terminate('The run ended this try.'))
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return
    throw new Error(`The Temporal server could not be told to stop, so agents may still run: ${messageOf(error)}`)
  }
}

/** A worker fails the workflow, with its result inside, when a resume must not collect that result. */
function resultInFailure(error: unknown): unknown {
  if (!(error instanceof WorkflowFailedError)) throw error
  const cause = error.cause?.cause
  if (cause instanceof ApplicationFailure && cause.details?.length) return cause.details[0]
  throw new AgentError('failed', `Temporal ended the call: ${messageOf(cause ?? error.cause ?? error)}`)
}

export function toRemote(
  { cwd, root: project, followUp, askableTools: _tools, protectedFolders: _folders, ...request }: AgentRequest,
  tools: ToolState | undefined,
): RemoteRequest {
  const folder = realpathSync(project ?? cwd)
  const start = project && (isInside(folder, cwd) ? relative(folder, cwd).replaceAll(sep, '/') || '.' : cwd)
  // The operator's own rules may spell out the project's path, which is another on a worker.
  const flagged = (request.policy.deny ?? []).filter((text) => /\(\s*[/~]/.test(text)).map((text) => parseRule(text))
  const inheritedDeny = portableRules([...(tools?.inherited.deny ?? []), ...flagged], folder)
  const isRestricted = needsOwnTools(request.policy) || inheritedDeny.length > 0 || start !== undefined
  const root = request.head === undefined ? undefined : repositoryRoot(folder)
  return {
    ...request,
    version: isRestricted ? WIRE_VERSIONS.restricted : WIRE_VERSIONS.plain,
    inheritedDeny,
    start,
    subfolder: root && relative(root, folder).replaceAll(sep, '/'),
    patch: typeof followUp?.conversation === 'string' ? followUp.conversation : undefined,
  }
}

function toReply({ outcome, patch, progress: { usage } }: RemoteResult, isOld: boolean): AgentReply {
  // Any worker may take a retry, so the call's changes are all the conversation that it has.
  if ('text' in outcome) return { ...outcome, usage, patch, conversation: patch }
  const retryAfterMs = isOld ? 0 : outcome.retryAfterMs
  throw Object.assign(new AgentError(outcome.kind, outcome.message, { retryAfterMs, usage }), { patch })
}
