import type { AgentErrorKind } from '../contract/errors.js'

const FIRST_WAIT_MS = 500
const LEAST_WAIT_MS = 50
const LONGEST_WAIT_MS = 60_000
/** A server that has never answered is more likely a wrong address than a bad hour. */
const NEVER_REACHED_MS = 15_000
/** When this many calls get server errors and none gets through, the fault is the provider's and not the calls'. */
const CALLS_IN_AN_OUTAGE = 4

/** One back-off for the whole run, so that a burst of refusals is one wait and not one for each agent. */
export class Backoff {
  private until = 0
  private level = 0
  private waitedMs = 0
  private reached = false
  private readonly failing = new Set<number>()

  constructor(private readonly patienceMs: number) {}

  /** Goes up with each wait. A try notes it as it starts. */
  round = 0

  get remainingMs(): number {
    return this.until === 0 ? 0 : this.until - performance.now()
  }

  succeeded(): void {
    this.reached = true
    this.level = this.waitedMs = 0
    this.failing.clear()
  }

  isOutage(agentId: number): boolean {
    return this.failing.add(agentId).size >= CALLS_IN_AN_OUTAGE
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
