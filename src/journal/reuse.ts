// The two reuse rules. They touch no file and start nothing: calls and results go in, verdicts come out.
import type { RerunReason, ReuseRule } from '../contract/events.js'
import type { PastCall } from './history.js'

export type SavedCall = Required<PastCall>

export type Verdict = { saved: SavedCall } | { rerun: RerunReason; was?: PastCall }

export interface Matcher {
  /** Takes each call, in start order. */
  match(key: string): Verdict
  /** Takes each result as the script receives it: a saved one by its `order`, a fresh one as `undefined`. */
  received(order: number | undefined): void
}

function verdictFor(was: PastCall): Verdict {
  if (!was.finished) return { rerun: 'unfinished', was }
  return was.finished.failure ? { rerun: 'failed', was } : { saved: was as SavedCall }
}

/** Reuses by start order, up to the first call that differs or failed. */
function prefix(past: readonly PastCall[]): Matcher {
  let next = 0
  let broken = false
  return {
    match(key) {
      const was = past[next++]
      if (was?.key !== key) {
        broken = true
        return was ? { rerun: 'changed', was } : { rerun: 'new' }
      }
      const failed = was.finished?.failure !== undefined
      if (broken) return { rerun: failed ? 'failed' : 'after-rerun', was }
      broken = failed
      return verdictFor(was)
    },
    received() {},
  }
}

/** Reuses an equal call if the script has received nothing that it had not received before making that call last time. */
function independent(past: readonly PastCall[]): Matcher {
  // Equal calls, the earliest last. One that stops qualifying never does again, since `needed` only grows.
  const equal = new Map<string, { open: PastCall[]; passed: PastCall[] }>()
  for (const call of past.toReversed()) {
    const calls = equal.get(call.key) ?? { open: [], passed: [] }
    calls.open.push(call)
    equal.set(call.key, calls)
  }
  let needed = 0
  let made = 0
  return {
    match(key) {
      const inPlace = past[made++]
      const calls = equal.get(key)
      if (!calls) return inPlace ? { rerun: 'changed' } : { rerun: 'new' }
      for (let was = calls.open.pop(); was; was = calls.open.pop()) {
        if (was.seen >= needed) return verdictFor(was)
        calls.passed.push(was)
      }
      const was = calls.passed.pop()
      return was ? { rerun: 'after-rerun', was } : { rerun: 'new' }
    },
    received(order) {
      needed = Math.max(needed, order === undefined ? Infinity : order + 1)
    },
  }
}

export const REUSE_RULES: Record<ReuseRule, (past: readonly PastCall[]) => Matcher> = { prefix, independent }
