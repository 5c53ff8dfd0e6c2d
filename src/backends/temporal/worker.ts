import { realpath } from 'node:fs/promises'
import { hostname } from 'node:os'
import { ApplicationFailure, Context } from '@temporalio/activity'
import { DefaultLogger, makeTelemetryFilterString, NativeConnection, Runtime, Worker } from '@temporalio/worker'
import { packagePath } from '../../common/locations.js'
import { count, messageOf } from '../../common/text.js'
import { type AgentErrorKind, CordonError, cordonError } from '../../contract/errors.js'
import { checkDirs } from '../../policy/dir-guard.js'
import { withRealDirs } from '../../policy/folders.js'
import { readRestrictions, requireEnforceable, startsServers } from '../../run/restrictions.js'
import { McpPool } from '../../tools/mcp/pool.js'
import { ProgressLog } from './progress.js'
import { failedOutcome, type Served, serveTry, type Workplace } from './serve.js'
import { Server } from './server.js'
import { type TemporalOptions, temporalSettings } from './settings.js'
import { pack, progress, remoteRequest, unpack } from './wire.js'

export interface WorkerOptions extends TemporalOptions, Omit<ActivityOptions, 'identity'> {
  /** Agents at once. */
  concurrency: number
  /** Aborting ends the running agents and hands their calls to other workers. */
  signal: AbortSignal
}

/** The worker's side of a fleet. Temporal's runtime belongs to the process, so call this once. */
export async function work(options: WorkerOptions): Promise<void> {
  const { backend, concurrency, signal, log } = options
  const cwd = await realpath(options.cwd)
  const policy = withRealDirs(options.policy, cwd)
  checkDirs(policy)
  const settings = temporalSettings(options)
  const { namespace, taskQueue } = settings
  const { warnings, inherited } = await readRestrictions(backend.traits ?? {}, policy, cwd)
  for (const warning of warnings) log(warning)
  requireEnforceable(backend.traits ?? {}, policy)
  await backend.traits?.preflight?.({ policy, cwd })
  const server = new Server(settings)
  await server.check().finally(() => server.close())

  Runtime.install({
    shutdownSignals: [],
    logger: new DefaultLogger('ERROR', ({ message }) => log(`Temporal: ${message}`)),
    telemetryOptions: {
      logging: { filter: makeTelemetryFilterString({ core: 'ERROR', other: 'ERROR' }), forward: {} },
    },
  })
  const identity = `${process.pid}@${hostname()}`
  const mcp = new McpPool(inherited.env)
  const own = { backend, policy, cwd, identity, log, mcp }
  try {
    if (policy.mcp && startsServers(backend.traits)) await mcp.tools(policy, cwd)
    const connection = await NativeConnection.connect(settings.connection)
    const worker = await Worker.create({
      connection,
      namespace,
      taskQueue,
      identity,
      workflowsPath: packagePath('dist', 'temporal-workflow.js'),
      activities: { cordonAgent: (request: unknown) => cordonAgent(request, own) },
      maxConcurrentActivityTaskExecutions: concurrency,
      // Each poll that a vanished machine leaves open takes a task with it, until that task times out.
      maxConcurrentActivityTaskPolls: 1,
      maxConcurrentWorkflowTaskPolls: 1,
      // A stop reaches the agent only in the answer to a heartbeat.
      maxHeartbeatThrottleInterval: HEARTBEAT_MS,
      // A cached workflow is tied to its worker, and would wait on a dead one.
      maxCachedWorkflows: 0,
    })
    const running = worker.run()
    if (signal.aborted) worker.shutdown()
    signal.addEventListener('abort', () => worker.getState() === 'RUNNING' && worker.shutdown())
    const where = `"${taskQueue}" at ${settings.connection.address}`
    log(`Worker ${identity} is polling ${where}, for up to ${count(concurrency, 'agent')} at once in ${cwd}.`)
    await running
    await connection.close()
  } catch (cause) {
    if (cause instanceof CordonError) throw cause
    const message = `The worker cannot go on: ${messageOf(cause)}. Check the Temporal server, and start the worker again.`
    throw cordonError('temporal-unavailable', message, { cause })
  } finally {
    await mcp.close()
  }
}

export const HEARTBEAT_MS = 1000

/** The operator fixes these and resumes, and the same try must then run again. */
const STOPS_THE_RUN: AgentErrorKind[] = ['auth', 'quota', 'setup']

interface ActivityOptions extends Workplace {
  /** Names the worker to the run. */
  identity: string
  /** Takes a line for the worker's operator. It may hold untrusted text. */
  log(line: string): void
}

/** The Temporal activity: one worker's go at one try. */
export async function cordonAgent(packed: unknown, own: ActivityOptions): Promise<Uint8Array> {
  const activity = Context.current()
  const { attempt, heartbeatDetails, workflowExecution } = activity.info
  const say = (news: string): void => own.log(`${workflowExecution?.workflowId}: ${news}`)
  const log = new ProgressLog(attempt, progress.safeParse(heartbeatDetails).data?.usage ?? {})
  if (attempt > 1) {
    log.add({ type: 'notice', message: 'A worker was lost or stopped during a call, which started over.' })
  }
  const beat = (): void => activity.heartbeat(log.heartbeat())
  const heart = setInterval(beat, HEARTBEAT_MS)
  try {
    say('started')
    const served: Served = await unpack(packed, remoteRequest, 'The request')
      .then((request) => serveTry(request, own, log, activity.cancellationSignal))
      .catch((error: unknown) => ({ outcome: failedOutcome(error) }))
    if (activity.cancellationSignal.aborted) {
      say('stopped')
      beat()
      // If the run ended the try, nobody hears this. If this worker is leaving, Temporal gives the try to another.
      throw ApplicationFailure.retryable('The worker stopped.')
    }
    return await deliver(served, log, own.identity, say)
  } finally {
    clearInterval(heart)
  }
}

async function deliver(
  { outcome, patch }: Served,
  log: ProgressLog,
  identity: string,
  say: (news: string) => void,
): Promise<Uint8Array> {
  if ('kind' in outcome && STOPS_THE_RUN.includes(outcome.kind)) {
    say(`${outcome.kind}: ${outcome.message}`)
    const named = { ...outcome, message: `Worker ${identity}: ${outcome.message}` }
    const details = [await pack({ outcome: named, progress: log.heartbeat() }, 'The failure')]
    throw ApplicationFailure.create({ message: named.message, type: outcome.kind, nonRetryable: true, details })
  }
  try {
    const result = await pack(
      { outcome, patch, progress: log.final() },
      patch ? 'The answer, with its patch,' : 'The answer',
    )
    say('kind' in outcome ? `${outcome.kind}: ${outcome.message}` : 'answered')
    return result
  } catch (error) {
    say('too large to return')
    return pack({ outcome: failedOutcome(error), progress: log.heartbeat() }, 'The failure')
  }
}
