import { setTimeout as sleep } from 'node:timers/promises'
import { defaultPayloadConverter, type WorkflowHandle } from '@temporalio/client'
import type { BackendContext } from '../../contract/backend.js'
import type { ProgressRelay } from './progress.js'
import type { Server } from './server.js'
import { progress } from './wire.js'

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
