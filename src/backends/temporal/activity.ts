import { ApplicationFailure, Context } from '@temporalio/activity'
import type { AgentErrorKind } from '../../contract/errors.js'
import { ProgressLog } from './progress.js'
import { failedOutcome, type Served, serveTry, type Workplace } from './serve.js'
import { pack, progress, remoteRequest, unpack } from './wire.js'

export const HEARTBEAT_MS = 1000

/** The operator fixes these and resumes, and the same try must then run again. */
const STOPS_THE_RUN: AgentErrorKind[] = ['auth', 'quota', 'setup']

export interface ActivityOptions extends Workplace {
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
