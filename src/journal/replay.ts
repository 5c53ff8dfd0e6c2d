// Which saved result answers each call of a resume, and in what order the script gets them. The reuse rule is held
// against every earlier attempt at once, so that what one attempt paid for is not hidden by a later one.
import type { ReuseRule } from '../contract/events.js'
import { originOf, type PastAttempt, type RecordedCall, type SavedCall } from './calls.js'
import { type History, type Resumed, sourcesFor } from './history.js'
import { EqualCalls, type Matcher, type MatcherFor, REUSE_RULES, type Verdict } from './reuse.js'

/** A saved result, and the call of this attempt that it answers. */
export interface Reuse {
  agentId: number
  saved: SavedCall
}

/** One earlier attempt, and how well the resume has followed it so far. */
class Source {
  /** How many calls it has had to refuse. One that it had only left unfinished does not count. */
  misses = 0
  /** Its results as they arrived, each by its origin. */
  private readonly results: RecordedCall[] = []
  private readonly orders = new Map<RecordedCall, number>()
  private delivered = 0
  /** Results that another attempt gave in place of this one's own. Its later calls may rest on its own. */
  private readonly rivals = new Set<RecordedCall>()
  private diverged = false
  private readonly matcher: Matcher

  constructor(
    readonly attempt: PastAttempt,
    rule: MatcherFor,
  ) {
    this.matcher = rule(attempt.calls)
    for (const call of attempt.calls) {
      if (!call.finished) continue
      this.results[call.finished.order] = originOf(call)
      this.orders.set(originOf(call), call.finished.order)
    }
  }

  offer(key: string, taken: ReadonlySet<RecordedCall>): Verdict {
    let verdict = this.matcher.match(key)
    if ('saved' in verdict && (this.diverged || taken.has(originOf(verdict.saved))))
      verdict = { rerun: 'after-rerun', was: verdict.saved }
    if ('rerun' in verdict && verdict.rerun !== 'unfinished') this.misses++
    return verdict
  }

  passOver(rival: RecordedCall): void {
    this.rivals.add(rival)
  }

  /** To this attempt, a result that it never had is a fresh one. */
  received(origin: RecordedCall | undefined): void {
    this.diverged ||= origin !== undefined && this.rivals.has(origin)
    this.matcher.received(origin && this.orders.get(origin))
  }

  /** `Infinity` for a result that it never had. */
  orderOf(call: RecordedCall): number {
    return this.orders.get(originOf(call)) ?? Infinity
  }

  /** The first of its results that the script has not been given. */
  next(given: ReadonlySet<RecordedCall>): RecordedCall | undefined {
    while (given.has(this.results[this.delivered] as RecordedCall)) this.delivered++
    return this.results[this.delivered]
  }
}

/** The saved results of a resume. Each is used once, and they are handed out in the order in which they first arrived. */
export class Replay {
  /** One for each call so far. */
  readonly verdicts: Verdict[] = []
  /** Is told of each call that needs an agent. */
  onRerun: (() => void) | undefined
  private readonly sources: Source[]
  /** The source with the fewest misses. Its order is the one that is followed. */
  private lead: Source | undefined
  /** The earliest last. */
  private readonly due: Reuse[] = []
  private readonly taken = new Set<RecordedCall>()
  private readonly given = new Set<RecordedCall>()
  private anyFresh = false
  private readonly newest: number
  private readonly abandoned: EqualCalls
  private readonly takenIds = new Set<string>()

  /** Among `attempts` that fit equally well, the first is preferred. */
  constructor(attempts: readonly PastAttempt[], rule: MatcherFor, abandoned?: PastAttempt) {
    this.sources = attempts.map((attempt) => new Source(attempt, rule))
    this.lead = this.sources[0]
    this.newest = Math.max(...attempts.map(({ started }) => started.attempt))
    this.abandoned = new EqualCalls(abandoned?.calls.filter(({ began, finished }) => began && !finished))
  }

  static of(history: History, resumed: Resumed & { backend?: string }, rule: ReuseRule = 'prefix'): Replay {
    const sources = sourcesFor(history, resumed).filter(
      ({ started }) => rule !== 'inputs' || started.backend === resumed.backend,
    )
    return new Replay(sources, REUSE_RULES[rule], history.abandoned)
  }

  /** The earlier attempt that the resume is most like so far. */
  get closest(): PastAttempt | undefined {
    return this.lead?.attempt
  }

  /** Takes each call, in start order. `callId` is set when the call goes on with one that was cut short. */
  match(agentId: number, key: string, keyWithoutCwd = key): Verdict & { callId?: string } {
    const verdict = this.choose(key, keyWithoutCwd)
    this.verdicts.push(verdict)
    if ('saved' in verdict) {
      this.due.splice(this.placeOf(verdict.saved), 0, { agentId, saved: verdict.saved })
      return verdict
    }
    this.onRerun?.()
    const abandoned = this.anyFresh ? undefined : this.abandoned.take(key)
    // A call that an older attempt left unfinished may have ended since, under the same id.
    const goesOn = verdict.rerun === 'unfinished' && verdict.was?.attempt === this.newest
    const callId = (abandoned ?? (goesOn ? verdict.was : undefined))?.callId
    if (callId === undefined || this.takenIds.has(callId)) return verdict
    this.takenIds.add(callId)
    return { ...verdict, callId }
  }

  /** Takes each result as the script receives it, a fresh one as `undefined`. */
  received(reuse: Reuse | undefined): void {
    if (!reuse) this.anyFresh = true
    for (const source of this.sources) source.received(reuse && originOf(reuse.saved))
  }

  /**
   * The results to deliver now. Each can lead to a call whose result came earlier than the next one due, so more than one
   * goes only while none is missing between them. Call it when the script has dealt with all that it was given.
   */
  take(): Reuse[] {
    const closest = this.sources.filter(({ misses }) => misses === this.lead?.misses)
    const batch: Reuse[] = []
    for (let next = this.due.at(-1); next; next = this.due.at(-1)) {
      const origin = originOf(next.saved)
      const unbroken = closest.every((source) => source.next(this.given) === origin)
      if (!unbroken && batch.length > 0) break
      batch.push(next)
      this.due.pop()
      this.given.add(origin)
      if (!unbroken) break
    }
    return batch
  }

  private choose(key: string, keyWithoutCwd: string): Verdict {
    const offers = this.sources
      .map((source) => ({ source, verdict: source.offer(source.attempt.ignoredCwd ? keyWithoutCwd : key, this.taken) }))
      .sort((left, right) => left.source.misses - right.source.misses)
    const [best] = offers
    if (!best) return { rerun: 'new' }
    this.follow(best.source)
    const results = offers.flatMap(({ source, verdict }) => ('saved' in verdict ? { source, ...verdict } : []))
    const reason = 'rerun' in best.verdict ? best.verdict.rerun : undefined
    const chosen = results.find(({ saved }) => {
      if (reason === 'asked') return false
      // A call that was run again and failed has put its older result aside.
      if (reason === 'failed') return saved.attempt > best.source.attempt.started.attempt
      // A result that the lead gave to an equal call is for that call, or the loser of a race would take the winner's.
      return reason !== 'unfinished' || best.source.orderOf(saved) === Infinity
    })?.saved
    if (!chosen) return best.verdict
    const origin = originOf(chosen)
    this.taken.add(origin)
    for (const { source, saved } of results) if (originOf(saved) !== origin) source.passOver(origin)
    return { saved: chosen }
  }

  private follow(lead: Source): void {
    if (lead === this.lead) return
    this.lead = lead
    this.due.sort((left, right) => this.compare(right.saved, left.saved))
  }

  /** The lead's results come first, in its order. The others follow as fresh ones would, an attempt at a time. */
  private compare(left: SavedCall, right: SavedCall): number {
    const lead = this.lead as Source
    return (
      lead.orderOf(left) - lead.orderOf(right) ||
      right.attempt - left.attempt ||
      left.finished.order - right.finished.order
    )
  }

  private placeOf(saved: SavedCall): number {
    let [low, high] = [0, this.due.length]
    while (low < high) {
      const middle = (low + high) >>> 1
      if (this.compare((this.due[middle] as Reuse).saved, saved) > 0) low = middle + 1
      else high = middle
    }
    return low
  }
}
