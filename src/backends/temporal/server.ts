import { setTimeout as sleep } from 'node:timers/promises'
import {
  Client,
  Connection,
  defaultPayloadConverter,
  isGrpcServiceError,
  isRetryableError,
  type WorkflowHandle,
} from '@temporalio/client'
import { messageOf } from '../../common/text.js'
import type { BackendContext } from '../../contract/backend.js'
import { AgentError, cordonError } from '../../contract/errors.js'
import type { ProgressRelay } from './progress.js'
import type { TemporalSettings } from './settings.js'
import { progress } from './wire.js'

const CALL_DEADLINE_MS = 10_000
const CALLS_AT_ONCE = 8
const OUTAGE_LIMIT_MINUTES = 5
const GRPC = { cancelled: 1, deadlineExceeded: 4, resourceExhausted: 8 }

/** The Temporal server, as a run sees it. */
export class Server {
  readonly client: Client
  private readonly connection: Connection
  private readonly lanes: Promise<unknown>[] = []
  private turns = 0
  /** When a call first failed, if none has succeeded since. */
  private silentSince: number | undefined

  constructor(readonly settings: TemporalSettings) {
    this.connection = Connection.lazy({
      ...settings.connection,
      // The SDK's own retries are silent, and go on after a call is aborted. `outlast` takes their place.
      interceptors: [],
      channelArgs: { 'grpc.max_reconnect_backoff_ms': 2000 },
    })
    this.client = new Client({ connection: this.connection, namespace: settings.namespace })
  }

  /** Throws unless the server answers, takes our key and has the namespace. */
  async check(): Promise<void> {
    const { namespace } = this.settings
    await this.briefly(() => this.connection.workflowService.describeNamespace({ namespace })).catch((error) => {
      throw cordonError('temporal-unavailable', this.explain(error))
    })
  }

  briefly<Result>(call: () => Promise<Result>): Promise<Result> {
    return this.connection.withDeadline(Date.now() + CALL_DEADLINE_MS, call)
  }

  /**
   * The same, a few at a time. If a whole fan-out asked at once, a slow server would miss every deadline, and the
   * repeats would keep it that slow.
   */
  inTurn<Result>(call: () => Promise<Result>, signal: AbortSignal): Promise<Result> {
    const lane = this.turns++ % CALLS_AT_ONCE
    const result = Promise.resolve(this.lanes[lane]).then(() => {
      signal.throwIfAborted()
      return this.briefly(call)
    })
    this.lanes[lane] = result.catch(() => {})
    return result
  }

  /**
   * Repeats a call until the server is back. To give up would have the run begin another try, under another name,
   * while a worker still runs this one.
   */
  async outlast<Result>(
    call: () => Promise<Result>,
    { signal, report }: Pick<BackendContext, 'signal' | 'report'>,
  ): Promise<Result> {
    for (;;) {
      try {
        const result = await call()
        this.silentSince = undefined
        return result
      } catch (error) {
        signal.throwIfAborted()
        const status = grpcStatus(error)
        if (!status) throw error
        const mayPass = isRetryableError(status) || [GRPC.cancelled, GRPC.deadlineExceeded].includes(status.code)
        if (!mayPass) throw error
        this.silentSince ??= Date.now()
        if (Date.now() - this.silentSince > OUTAGE_LIMIT_MINUTES * 60_000) throw error
        const trouble = status.code === GRPC.resourceExhausted ? 'is overloaded' : 'does not answer'
        const message = `The Temporal server at ${this.settings.connection.address} ${trouble}. Calls wait up to ${OUTAGE_LIMIT_MINUTES} minutes for it.`
        report({ type: 'notice', message })
        await sleep(500 + Math.random() * 1000, undefined, { signal })
      }
    }
  }

  /** What a call that the server never served does to the run: it stops, and can be resumed. */
  failure(error: unknown): AgentError {
    return new AgentError('setup', this.explain(error))
  }

  close(): Promise<void> {
    return this.connection.close()
  }

  private explain(error: unknown): string {
    const { connection, namespace } = this.settings
    const cause = (grpcStatus(error)?.details ?? messageOf(error)).replace(/[. ]*(Resolution note: *)?$/, '')
    const fix = 'Start it, or check TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE and the TLS or API key settings.'
    return `The Temporal server at ${connection.address} (namespace ${namespace}) cannot be used: ${cause}. ${fix}`
  }
}

function grpcStatus(error: unknown): Parameters<typeof isRetryableError>[0] | undefined {
  if (isGrpcServiceError(error)) return error
  return error instanceof Error ? grpcStatus(error.cause) : undefined
}

const FASTEST_POLL_MS = 500
const POLLS_A_SECOND = 50
const PATIENCE_MS = 5000
const ACTIVITY_STARTED = 2

/** Follows a run's tries while they are away. A heartbeat wakes no client, so each one has to be asked for. */
export class Watcher {
  private watched = 0
  private lastSignOfWorkers = 0

  constructor(private readonly server: Server) {}

  sawWorker(): void {
    this.lastSignOfWorkers = Date.now()
  }

  /** Relays one try's progress until `signal` aborts. */
  async watch(
    handle: WorkflowHandle,
    relay: ProgressRelay,
    context: Pick<BackendContext, 'signal' | 'report'>,
  ): Promise<void> {
    const { server } = this
    let waitingSince = Date.now()
    this.watched++
    try {
      for (;;) {
        const pause = Math.max(FASTEST_POLL_MS, (this.watched * 1000) / POLLS_A_SECOND)
        await sleep(pause, undefined, { signal: context.signal })
        const { raw, closeTime } = await server.outlast(
          () =>
            server
              .inTurn(() => handle.describe(), context.signal)
              .catch((error: unknown) => {
                relay.isSilent = false
                throw error
              }),
          context,
        )
        if (closeTime || context.signal.aborted) return
        const [activity] = raw.pendingActivities ?? []
        const [heartbeat] = activity?.heartbeatDetails?.payloads ?? []
        const { data } = progress.safeParse(heartbeat && defaultPayloadConverter.fromPayload(heartbeat))
        if (data && relay.relay(data)) this.sawWorker()
        if (activity?.state === ACTIVITY_STARTED) {
          waitingSince = Date.now()
          continue
        }
        relay.isSilent = false
        if (Date.now() - Math.max(waitingSince, this.lastSignOfWorkers) > PATIENCE_MS) {
          context.report({ type: 'notice', message: this.noWorker() })
        }
      }
    } finally {
      this.watched--
    }
  }

  private noWorker(): string {
    const { taskQueue, namespace } = this.server.settings
    return `No worker is taking calls from the task queue "${taskQueue}" (namespace ${namespace}): none is polling it, or all are busy with other runs. Calls wait until one does. Start one with "cordon worker".`
  }
}
