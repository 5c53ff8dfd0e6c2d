// The two reuse rules that go by the order of calls. They touch no file and start nothing: calls and results go in, verdicts come out.
import type { RerunReason, ReuseRule } from '../contract/events.js'
import { hasFailed, originOf, type RecordedCall, type SavedCall } from './calls.js'

/** `was` is an equal call of last time, where there is one. */
export type Verdict = { saved: SavedCall } | { rerun: RerunReason; was?: RecordedCall }

export interface Matcher {
  /** Takes each call, in start order. */
  match(key: string): Verdict
  /** Takes each result as the script receives it: a saved one by its `order`, a fresh one as `undefined`. */
  received(order: number | undefined): void
}

/** Holds the calls of a resume against those of one earlier attempt. */
export type MatcherFor = (past: readonly RecordedCall[]) => Matcher

/** Calls by key. Each is handed out once, the earliest first. */
export class EqualCalls {
  private readonly byKey = new Map<string, { calls: RecordedCall[]; taken: number }>()

  constructor(calls: readonly RecordedCall[] = []) {
    for (const call of calls) this.add(call)
  }

  add(call: RecordedCall): void {
    const equal = this.byKey.get(call.key)
    if (equal) equal.calls.push(call)
    else this.byKey.set(call.key, { calls: [call], taken: 0 })
  }

  take(key: string): RecordedCall | undefined {
    const equal = this.byKey.get(key)
    return equal && equal.taken < equal.calls.length ? equal.calls[equal.taken++] : undefined
  }
}

function goOnFrom(was: RecordedCall): Verdict {
  if (originOf(was).setAside) return { rerun: 'asked', was }
  return was.finished ? { saved: was as SavedCall } : { rerun: 'unfinished', was }
}

function runAgain(was: RecordedCall | undefined, inPlace: RecordedCall | undefined): Verdict {
  if (was && originOf(was).setAside) return { rerun: 'asked', was }
  if (was) return { rerun: hasFailed(was) ? 'failed' : 'after-rerun', was }
  return { rerun: inPlace ? 'changed' : 'new' }
}

/** Reuses by start order, up to the first call that differs or failed. */
function prefix(past: readonly RecordedCall[]): Matcher {
  const equal = new EqualCalls(past)
  let made = 0
  let broken = false
  return {
    match(key) {
      const inPlace = past[made++]
      const was = equal.take(key)
      if (broken) return runAgain(was, inPlace)
      if (was && was === inPlace && !hasFailed(was) && !originOf(was).setAside) return goOnFrom(was)
      broken = true
      return was && was !== inPlace ? { rerun: 'changed', was } : runAgain(was, inPlace)
    },
    received() {},
  }
}

/**
 * Reuses an equal call if the script has received nothing that it had not received before making that call last time.
 * An unfinished call keeps its turn among its equals, or the loser of a race would take the winner's result.
 */
function independent(past: readonly RecordedCall[]): Matcher {
  const open = new EqualCalls(past.filter((call) => !hasFailed(call)))
  const closed = new EqualCalls(past.filter(hasFailed))
  let needed = 0
  let made = 0
  return {
    match(key) {
      const inPlace = past[made++]
      for (let was = open.take(key); was; was = open.take(key)) {
        if (was.seen >= needed) return goOnFrom(was)
        // It will never qualify again, since `needed` only grows.
        closed.add(was)
      }
      return runAgain(closed.take(key), inPlace)
    },
    received(order) {
      needed = Math.max(needed, order === undefined ? Infinity : order + 1)
    },
  }
}

/** `inputs` comes here only for a back end that does not say what its agents see. */
export const REUSE_RULES: Record<ReuseRule, MatcherFor> = { prefix, independent, inputs: independent }
