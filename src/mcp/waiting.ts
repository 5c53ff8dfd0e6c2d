// What a call does while its run goes on: it tells of progress, heeds a cancellation, and returns in time.
import type { ServerContext } from '@modelcontextprotocol/server'
import { count, printableLine } from '../common/text.js'
import type { Outcome } from '../contract/outcome.js'
import type { RunState } from '../run/run-state.js'
import type { LiveRun } from './runs.js'

export type CallContext = ServerContext['mcpReq']

const LOOK_MS = 100
/** A client may reset its time-out on each notification, so one is sent even when nothing has changed. */
const HEARTBEAT_MS = 1000

/** Counts and a phase's title: nothing that an agent said, and none of the script's log, which may quote one. */
export function describeProgress({ agents, counts, started }: RunState): string {
  if (!started) return 'Waiting for the user to approve the run'
  const ended = agents.filter(({ endedAt }) => endedAt !== undefined).length
  const phase = agents.at(-1)?.phase
  const failed = counts.failed > 0 ? `, ${counts.failed} failed` : ''
  return `${phase ? `${printableLine(phase, 60)}: ` : ''}${ended} of ${count(counts.total, 'agent')} done${failed}`
}

/** Sends `describe()` as progress until the returned function is called, if the client asked for progress. */
export function reportProgress({ _meta, notify }: CallContext, describe: () => string): () => void {
  const progressToken = _meta?.progressToken
  if (progressToken === undefined) return () => {}
  // The figure must rise with each notification, and no run knows its total, so it counts the notifications.
  let last = { progress: 0, message: '' }
  let sentAt = 0
  const timer = setInterval(() => {
    const message = describe()
    if (message === last.message && performance.now() - sentAt < HEARTBEAT_MS) return
    last = { progress: last.progress + 1, message }
    sentAt = performance.now()
    notify({ method: 'notifications/progress', params: { progressToken, ...last } }).catch(() => {})
  }, LOOK_MS)
  return () => clearInterval(timer)
}

/** The run's outcome, or `undefined` if it still runs after `seconds`, the call is cancelled, or `enough` settles. */
export async function waitForRun(
  run: LiveRun,
  seconds: number,
  cancel: AbortSignal,
  enough?: Promise<void>,
): Promise<Outcome | undefined> {
  let timer: NodeJS.Timeout | undefined
  const givenUp = new Promise<undefined>((giveUp) => {
    const cancelled = (): void => {
      // A client whose time is up cancels too, and says so. Nobody asked for the run to end then.
      if (!run.background && !/timed? ?out/i.test(typeof cancel.reason === 'string' ? cancel.reason : '')) run.stop()
      giveUp(undefined)
    }
    timer = setTimeout(() => giveUp(undefined), seconds * 1000)
    void enough?.then(() => giveUp(undefined))
    if (cancel.aborted) cancelled()
    else cancel.addEventListener('abort', cancelled)
  })
  return Promise.race([run.outcome, givenUp]).finally(() => clearTimeout(timer))
}
