// Guards against retries that never end, or that all come at once. Waits grow, and their total is bounded, so a
// provider that stays down stops the run, which can be resumed.

import type { AgentErrorKind } from '../contract/errors.js'

const FIRST_WAIT_MS = 500
const LEAST_WAIT_MS = 50
const LONGEST_WAIT_MS = 60_000
/** A server that has never answered is more likely a wrong address than a bad hour. */
const NEVER_REACHED_MS = 15_000
/** When this many calls get server errors and none gets through, the fault is the provider's and not the calls'. */
const CALLS_IN_AN_OUTAGE = 4

/** A provider that still refuses at its own time of reset is asked again after this long, and then twice as long. */
const FIRST_QUOTA_WAIT_MS = 1000
const LONGEST_QUOTA_WAIT_MS = 600_000

/** One back-off for the whole run, so that a burst of refusals is one wait and not one for each agent. */
export class Backoff {
  private until = 0
  private level = 0
  private waitedMs = 0
  private reached = false
  private readonly failing = new Set<number>()

  /** By the wall clock, since a quota is reset while a laptop sleeps too. */
  private resetAt = 0
  private quotaWaits = 0
  private quotaWaitedMs = 0

  constructor(
    private readonly patienceMs: number,
    private readonly quotaPatienceMs = 0,
  ) {}

  /** Goes up with each wait. A try notes it as it starts. */
  round = 0

  get remainingMs(): number {
    return Math.max(this.until && this.until - performance.now(), this.resetAt && this.resetAt - Date.now())
  }

  /** A turn was served. */
  succeeded(): void {
    this.reached = true
    this.level = this.waitedMs = this.quotaWaits = this.quotaWaitedMs = 0
    this.failing.clear()
  }

  isOutage(agentId: number): boolean {
    return this.failing.add(agentId).size >= CALLS_IN_AN_OUTAGE
  }

  /** Takes the news that a quota is reset in `resetInMs`. Returns as `refused` does. */
  exhausted(round: number, resetInMs: number): number | 'give-up' {
    const news = round === this.round
    const least = news ? Math.min(FIRST_QUOTA_WAIT_MS * 2 ** this.quotaWaits, LONGEST_QUOTA_WAIT_MS) : 0
    const waitMs = Math.max(resetInMs, least)
    const addedMs = Math.max(0, waitMs - Math.max(0, this.resetAt - Date.now()))
    if (this.quotaPatienceMs === 0 || this.quotaWaitedMs + addedMs > this.quotaPatienceMs) return 'give-up'
    this.quotaWaitedMs += addedMs
    this.resetAt = Math.max(this.resetAt, Date.now() + waitMs)
    if (!news && addedMs < FIRST_QUOTA_WAIT_MS) return 0
    this.quotaWaits++
    this.round++
    return waitMs
  }

  /** Takes a refusal of a try that started in `round`. Returns the new wait, 0 if one covers it already, or `give-up`. */
  refused(kind: AgentErrorKind, round: number, retryAfterMs: number | undefined): number | 'give-up' {
    const news = round === this.round
    const growth = news ? 2 ** this.level : 0
    const own = retryAfterMs === undefined ? FIRST_WAIT_MS * growth : LEAST_WAIT_MS * growth
    const waitMs = Math.max(retryAfterMs ?? 0, Math.min(own, LONGEST_WAIT_MS))
    const addedMs = waitMs - Math.max(0, this.remainingMs)
    if (addedMs <= 0) return 0
    const patienceMs =
      kind === 'unreachable' && !this.reached ? Math.min(this.patienceMs, NEVER_REACHED_MS) : this.patienceMs
    if (this.waitedMs + addedMs > patienceMs) return 'give-up'
    this.waitedMs += addedMs
    this.until = performance.now() + waitMs
    if (!news && addedMs < FIRST_WAIT_MS) return 0
    this.level++
    this.round++
    return waitMs
  }
}
