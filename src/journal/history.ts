import { CordonError } from '../contract/errors.js'
import type { AgentFinished, RunEvent, RunStarted } from '../contract/events.js'
import { readEventBatches } from './read.js'

/** One call of an earlier attempt. */
export interface PastCall {
  agentId: number
  key: string
  callId: string
  /** How many results the script had received when it made the call. */
  seen: number
  /** Absent if the call was waiting or running when the attempt ended. `order` is its place among the results. */
  finished?: AgentFinished & { order: number }
}

export interface PastAttempt {
  started: RunStarted
  /** In start order. */
  calls: PastCall[]
  results: number
  /** Whether a back end gave it any result. */
  fresh: boolean
  ended?: Extract<RunEvent, { type: 'run-ended' }>
}

/** What a resume needs of a run. */
export interface History {
  /** Its settings are the stored ones. */
  latest: PastAttempt
  /** The latest attempt that received a fresh result, so that one which only failed early loses nothing. */
  lastTime?: PastAttempt
  /** The latest attempt after that one to leave a call unfinished: remote agents may still be working for it. */
  abandoned?: PastAttempt
}

/** `rehearsing` says whether made-up answers may be reused. Throws as `readEvents` does. */
export async function readHistory(runDir: string, rehearsing: boolean): Promise<History> {
  const history: Partial<History> = {}
  const close = (attempt: PastAttempt | undefined): void => {
    if (!attempt || (attempt.started.rehearsal && !rehearsing)) return
    if (attempt.fresh) Object.assign(history, { lastTime: attempt, abandoned: undefined })
    else if (attempt.calls.length > attempt.results) history.abandoned = attempt
  }
  for await (const batch of readEventBatches(runDir)) {
    for (const event of batch) {
      if (event.type === 'run-started') {
        close(history.latest)
        history.latest = { started: event, calls: [], results: 0, fresh: false }
      } else if (history.latest) record(history.latest, event)
    }
  }
  const { latest } = history
  if (!latest)
    throw new CordonError('journal-damaged', `The run in ${runDir} ended before it recorded anything. Start it again.`)
  close(latest)
  return { ...history, latest }
}

function record(attempt: PastAttempt, event: RunEvent): void {
  if (event.type === 'agent-queued') {
    attempt.calls.push({ agentId: event.agentId, key: event.key, callId: event.callId, seen: event.seen })
  } else if (event.type === 'agent-finished') {
    ;(attempt.calls[event.agentId] as PastCall).finished = { ...event, order: attempt.results++ }
    if (!event.reused && event.failure?.cause !== 'blocked') attempt.fresh = true
  } else if (event.type === 'run-ended') attempt.ended = event
}
