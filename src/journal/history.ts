// All the attempts of a run: which of them stands, and which hold results that a resume can use.

import { count } from '../common/text.js'
import { type CordonError, cordonError } from '../contract/errors.js'
import type { RunEvent, RunStarted } from '../contract/events.js'
import type { Json } from '../contract/json.js'
import { hasSucceeded, isFresh, originOf, type PastAttempt, type RecordedCall } from './calls.js'
import { nothingRecorded, readAllAttempts } from './read.js'

export interface History {
  /** In order, rehearsals too. */
  attempts: PastAttempt[]
  /** Its settings are the stored ones. */
  latest: PastAttempt
  /** The attempt that stands. */
  lastTime: PastAttempt
  /** The attempts whose results a resume may use, the latest first. */
  sources: PastAttempt[]
  /** The latest attempt after those to leave an agent at work. A remote one may be working still. */
  abandoned?: PastAttempt
  /** The keys of calls that began to work on the project with tools that write, and have not succeeded since. */
  halfDone: Set<string>
  /** The last result that the script returned, other than `null`. */
  lastResult: Json
}

/** What a resume is about to run. */
export interface Resumed {
  script: { report: { sha256: string } }
  args?: RunStarted['args']
}

/** `rehearsing` says whether made-up answers may be reused; by default, if the latest attempt's were. Throws as `readAttempts` does. */
export async function readHistory(runDir: string, rehearsing?: boolean): Promise<History> {
  let lastResult: Json = null
  const noteResult = (event: RunEvent): void => {
    if (event.type === 'run-ended') lastResult = event.result ?? lastResult
  }
  const attempts = await readAllAttempts(runDir, { beside: () => ({ apply: noteResult }) })
  const latest = attempts.at(-1)
  if (!latest) throw nothingRecorded(runDir)
  const real = attempts.filter(({ started }) => !started.rehearsal)
  const isPaid = ({ calls }: PastAttempt): boolean => calls.some(isFresh)
  const abandoned = real.slice(real.findLastIndex(isPaid) + 1).findLast(({ calls }) => calls.some(({ began }) => began))
  // Answers that were made up before a real one was paid for are of no more use.
  const rehearsals = attempts
    .slice(attempts.indexOf(real.findLast(isPaid) as PastAttempt) + 1)
    .filter(({ started }) => started.rehearsal)
  const madeUp = (rehearsing ?? latest.started.rehearsal) ? rehearsals : []
  const sources = withResults([...real, ...madeUp])
  if (sources.length === 0 && abandoned) sources.push(abandoned)
  return {
    attempts,
    latest,
    lastTime: standingAttempt(attempts),
    sources,
    abandoned,
    halfDone: halfDoneIn(real),
    lastResult,
  }
}

/** The attempts without their results, for whoever only chooses among them. There is at least one. */
export async function readOutline(runDir: string): Promise<PastAttempt[]> {
  const attempts = await readAllAttempts(runDir, { outline: true })
  if (attempts.length === 0) throw nothingRecorded(runDir)
  return attempts
}

export const noSuchAttempt = (attempts: number): CordonError =>
  cordonError('usage', `The run has ${count(attempts, 'attempt')}, counted from 1.`)

/**
 * The attempt that stands, judged by the calls that `matter`. It is the latest, unless that would hide a result and
 * bring none: a resume that fails on a typo, is stopped early, or only leaves calls out. Nor does a rehearsal ever stand
 * over real work. `attempts` is not empty.
 */
export function standingAttempt(
  attempts: readonly PastAttempt[],
  matter: (call: RecordedCall) => boolean = () => true,
): PastAttempt {
  const real = attempts.filter(({ started }) => !started.rehearsal)
  const candidates = (real.length > 0 ? real : attempts).map((attempt) => {
    const finished = attempt.calls.filter((call) => call.finished && matter(call))
    return { attempt, finished, results: new Set(finished.filter(hasSucceeded).map(originOf)) }
  })
  return candidates.reduce((standing, next) => {
    const hidesNothing =
      next.finished.length >= standing.finished.length && [...standing.results].every((each) => next.results.has(each))
    // Older results count only once the script has come to its end on them.
    const brings = [...next.results].some(
      (each) =>
        each.attempt === next.attempt.started.attempt || (next.attempt.completed && !standing.results.has(each)),
    )
    return hidesNothing || brings ? next : standing
  }).attempt
}

/** The sources in the order that a resume prefers them: those that had its script and its args come first. */
export function sourcesFor({ sources }: History, { script, args }: Resumed): PastAttempt[] {
  const differs = ({ started }: PastAttempt): number =>
    Number(started.script.sha256 !== script.report.sha256 || JSON.stringify(started.args) !== JSON.stringify(args))
  return sources.toSorted((left, right) => differs(left) - differs(right))
}

/** The latest first, less each one that a later attempt went on with: that one knows how its unfinished calls ended. */
function withResults(attempts: readonly PastAttempt[]): PastAttempt[] {
  let kept: PastAttempt[] = []
  for (const attempt of attempts) {
    const { calls, completed } = attempt
    if (!calls.some(completed ? ({ finished }) => finished : (call) => isFresh(call) || call.finished?.reused?.runId))
      continue
    const isCarriedOn = (was: RecordedCall): boolean => {
      const call = calls[was.agentId]
      return (
        call?.key === was.key && (!hasSucceeded(was) || (originOf(call) === originOf(was) && call.seen >= was.seen))
      )
    }
    kept = [attempt, ...kept.filter((earlier) => !earlier.calls.every(isCarriedOn))]
  }
  return kept
}

function halfDoneIn(attempts: readonly PastAttempt[]): Set<string> {
  const halfDone = new Set<string>()
  for (const { calls } of attempts) {
    const writers = calls.filter(({ began, canWrite, isolation }) => began && !isolation && canWrite)
    for (const call of writers) if (hasSucceeded(call)) halfDone.delete(call.key)
    for (const call of writers) if (!hasSucceeded(call)) halfDone.add(call.key)
  }
  return halfDone
}

/** Marks the results of agents of the attempt that stands, each named by its number or its label. Throws `unknown-agent`. */
export function setAside({ lastTime: { calls } }: History, agents: readonly (number | string)[]): void {
  for (const wanted of agents) {
    const isNumber = typeof wanted === 'number' || /^#?\d{1,9}$/.test(wanted)
    const number = Number(String(wanted).replace('#', ''))
    const named = calls.filter(({ agentId, label }) => (isNumber ? agentId === number : label === wanted))
    const [call] = named
    if (!call || named.length > 1) {
      const numbers = named.slice(0, 10).map(({ agentId }) => agentId)
      const fault = call
        ? `${named.length} agents are labelled "${wanted}". Give a number instead: ${numbers.join(', ')}.`
        : `The run has no agent ${isNumber ? `#${number}` : `labelled "${wanted}"`}. \`cordon show\` lists each with its number.`
      throw cordonError('unknown-agent', fault)
    }
    if (hasSucceeded(call)) originOf(call).setAside = true
  }
}
