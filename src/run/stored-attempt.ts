// One attempt of a stored run, for `cordon show` and for the library.

import { count } from '../common/text.js'
import { CordonError } from '../contract/errors.js'
import type { RunStarted } from '../contract/events.js'
import type { Outcome, StoredStatus } from '../contract/outcome.js'
import type { PastAttempt } from '../journal/calls.js'
import { readOutline, standingAttempt } from '../journal/history.js'
import { liveOwner } from '../journal/lock.js'
import type { AgentState, RunState } from './run-state.js'

export interface ChosenAttempt {
  attempt: number
  /** How many the run has. */
  attempts: number
  /** Whether a process is at work on it. */
  isLive: boolean
}

export interface Standing {
  started: RunStarted & { at: number }
  status: StoredStatus
  /** How many the run has. */
  attempts: number
}

type AttemptRecord = Omit<Outcome, 'status'> &
  Omit<Standing, 'started'> &
  Pick<RunStarted, 'attempt' | 'cwd' | 'head' | 'args' | 'policy' | 'limits' | 'reuse' | 'lock'> & {
    startedAt: number
    calls: AgentState[]
  }

/** The attempt that stands, unless another is wanted. */
export async function chooseAttempt(runDir: string, wanted: number | undefined): Promise<ChosenAttempt> {
  // The owner comes first: one that leaves while the journal is read has written its ending.
  const live = liveOwner(runDir) !== undefined
  const outline = await readOutline(runDir)
  const attempts = (outline.at(-1) as PastAttempt).started.attempt
  const attempt = wanted ?? (live ? attempts : standingAttempt(outline).started.attempt)
  return { attempt, attempts, isLive: live && attempt === attempts }
}

/** `state` has had the chosen attempt's events. Throws `usage` if there were none. */
export function standingOf({ started, ended }: RunState, { attempts, isLive }: ChosenAttempt): Standing {
  if (!started) throw new CordonError('usage', `The run has ${count(attempts, 'attempt')}, counted from 1.`)
  return { started, status: ended?.status ?? (isLive ? 'running' : 'interrupted'), attempts }
}

export function attemptRecord(runId: string, state: RunState, { started, status, attempts }: Standing): AttemptRecord {
  const { attempt, at: startedAt, cwd, head, args, policy, limits, reuse, lock } = started
  const outcome = state.outcome(runId)
  const calls = state.agents.map(
    (call): AgentState =>
      status !== 'running' && call.endedAt === undefined ? { ...call, status: 'unfinished' } : call,
  )
  return {
    ...{ ...outcome, status, error: status === 'running' ? undefined : outcome.error },
    ...{ attempt, attempts, startedAt, cwd, head, args, policy, limits, reuse, calls, lock },
  }
}
