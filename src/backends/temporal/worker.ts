import { realpath } from 'node:fs/promises'
import { hostname } from 'node:os'
import { DefaultLogger, makeTelemetryFilterString, NativeConnection, Runtime, Worker } from '@temporalio/worker'
import { packagePath } from '../../common/locations.js'
import { count, messageOf } from '../../common/text.js'
import { CordonError, cordonError } from '../../contract/errors.js'
import { checkDirs } from '../../policy/dir-guard.js'
import { withRealDirs } from '../../policy/dirs.js'
import { readRestrictions, requireEnforceable, startsServers } from '../../run/restrictions.js'
import { McpPool } from '../../tools/mcp/pool.js'
import { type ActivityOptions, cordonAgent, HEARTBEAT_MS } from './activity.js'
import { Server } from './server.js'
import { type TemporalOptions, temporalSettings } from './settings.js'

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
