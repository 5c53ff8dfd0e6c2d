import type { PastAttempt } from './history.js'
import { EqualCalls, type Matcher, type SavedCall, type Verdict } from './reuse.js'

/** A saved result, and the call of this attempt that it answers. */
export interface Reuse {
  agentId: number
  saved: SavedCall
  /** The attempt that it comes from. */
  attempt: number
}

/** The saved results of a resume, handed out in the order in which they first arrived. */
export class Replay {
  /** The earliest last. */
  private readonly due: Reuse[] = []
  private nextOrder = 0
  private anyFresh = false
  private readonly abandoned: EqualCalls
  private readonly takenIds = new Set<string>()

  constructor(
    private readonly matcher: Matcher,
    private readonly attempt: number,
    abandoned?: PastAttempt,
  ) {
    this.abandoned = new EqualCalls(abandoned?.calls.filter(({ began, finished }) => began && !finished))
  }

  /** `callId` is set when the call goes on with one that was cut short. */
  match(agentId: number, key: string): Verdict & { callId?: string } {
    const verdict = this.matcher.match(key)
    if ('saved' in verdict) {
      this.due.splice(this.placeOf(verdict.saved.finished.order), 0, {
        agentId,
        saved: verdict.saved,
        attempt: this.attempt,
      })
      return verdict
    }
    const abandoned = this.anyFresh ? undefined : this.abandoned.take(key)
    const callId = (abandoned ?? (verdict.rerun === 'unfinished' ? verdict.was : undefined))?.callId
    if (callId === undefined || this.takenIds.has(callId)) return verdict
    this.takenIds.add(callId)
    return { ...verdict, callId }
  }

  received(order: number | undefined): void {
    if (order === undefined) this.anyFresh = true
    this.matcher.received(order)
  }

  /**
   * The results to deliver now. Each can lead to a call whose result came earlier than the next one due, so more than one
   * goes only while none is missing between them. Call it when the script has dealt with all that it was given.
   */
  take(): Reuse[] {
    const batch: Reuse[] = []
    for (let next = this.due.at(-1); next; next = this.due.at(-1)) {
      const unbroken = next.saved.finished.order === this.nextOrder
      if (!unbroken && batch.length > 0) break
      batch.push(next)
      this.due.pop()
      if (!unbroken) break
      this.nextOrder++
    }
    return batch
  }

  private placeOf(order: number): number {
    let [low, high] = [0, this.due.length]
    while (low < high) {
      const middle = (low + high) >>> 1
      if ((this.due[middle] as Reuse).saved.finished.order > order) low = middle + 1
      else high = middle
    }
    return low
  }
}
