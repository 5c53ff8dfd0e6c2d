// Guards against spending past a cap, and against many agents pressing a provider that is down. Every try of a run
// passes this one gate, so it sees what all of them have used while they still run.

import { formatMoment } from '../common/text.js'
import { addUsage, totalTokens } from '../common/usage.js'
import type { Code } from '../contract/error-codes.js'
import type { AgentErrorKind } from '../contract/errors.js'
import type { Limits } from '../contract/limits.js'
import type { RunError } from '../contract/outcome.js'
import type { Usage } from '../contract/usage.js'
import { Backoff } from './backoff.js'
import { type Caps, leftOf, reachedCap, unmeasurableCap } from './caps.js'
import type { Recorder } from './recorder.js'
import { Rejections } from './rejections.js'

/** A timer stands still while the machine sleeps, so a wait for a time of day looks at the clock this often. */
const LONGEST_SLEEP_MS = 30_000

/** What every try passes before it starts: the pause, the shared back-off, and the caps on tokens and cost. */
export class Gate {
  readonly backoff: Backoff
  readonly rejections = new Rejections()
  /** Why no more tries start. Those that are running finish, since they are paid for, and then the run stops. */
  closed: RunError | undefined
  /** The cap that has been reached. Running tries then end too, each before its next model turn. */
  capped: RunError | undefined
  paused = false
  /** What each running try has used so far, by agent. Kept only under a cap. */
  private readonly running = new Map<number, Usage>()
  private readonly waiters = new Set<() => void>()

  constructor(
    private readonly limits: Limits,
    private readonly recorder: Recorder,
  ) {
    this.backoff = new Backoff(limits.backoffMs, limits.quotaWaitMs)
  }

  setPaused(paused: boolean): void {
    this.paused = paused
    this.wake()
  }

  close(error: RunError): void {
    this.closed ??= error
    this.wake()
  }

  /** Makes every waiting try look again. */
  wake(): void {
    for (const waiter of [...this.waiters]) waiter()
  }

  /** Resolves at the next `wake`, or after `ms`, or sooner. */
  wait(ms?: number): Promise<void> {
    return new Promise((resolve) => {
      const waiter = (): void => {
        clearTimeout(timer)
        this.waiters.delete(waiter)
        resolve()
      }
      // With no time given it still holds a timer, so that a paused run keeps its host alive.
      const timer = setTimeout(waiter, Math.min(ms ?? LONGEST_SLEEP_MS, LONGEST_SLEEP_MS))
      this.waiters.add(waiter)
    })
  }

  /** What a try that starts now may spend, or `undefined` with no cap. */
  get allowance(): Caps | undefined {
    return this.hasCap ? leftOf(this.limits, this.spent) : undefined
  }

  private get hasCap(): boolean {
    return this.limits.tokens !== undefined || this.limits.costUsd !== undefined
  }

  private get spent(): Usage {
    return [...this.running.values()].reduce(addUsage, this.recorder.state.usage)
  }

  /** Takes a running try's usage so far. */
  spending(agentId: number, usage: Usage): void {
    if (!this.hasCap) return
    this.running.set(agentId, usage)
    this.checkCaps()
  }

  /** Takes the end of a try, whose usage is now on record. */
  settled(agentId: number): void {
    this.running.delete(agentId)
    this.checkCaps()
  }

  /** Closes the gate if a cap has been reached. */
  checkCaps(): void {
    const reached = this.hasCap ? reachedCap(this.limits, this.spent) : undefined
    if (!reached) return
    // The message is kept up to date, since the turns that are in flight add to the total.
    if (this.closed === this.capped) this.closed = reached
    this.capped = reached
    this.wake()
  }

  /** Takes the usage of a try that was answered. */
  answered(usage: Usage): void {
    this.backoff.succeeded()
    const { tokens, costUsd } = this.limits
    const unmeasured =
      tokens !== undefined && totalTokens(usage) === undefined
        ? 'tokens'
        : costUsd !== undefined && usage.costUsd === undefined
          ? 'cost'
          : undefined
    if (!unmeasured) return
    const error = unmeasurableCap(unmeasured)
    this.recorder.warn(error.code as Code, error.message)
    this.close(error)
  }

  /** Takes a refusal that is the provider's and not the call's. */
  refused(kind: AgentErrorKind, message: string, round: number, retryAfterMs?: number): void {
    // A rate limit that lifts only after the run's patience has ended is a quota in all but name.
    const isLong = kind === 'rate-limit' && retryAfterMs !== undefined && retryAfterMs > this.limits.backoffMs
    if (isLong && this.waitsForQuota(round, retryAfterMs)) return
    const waitMs = this.backoff.refused(kind, round, retryAfterMs)
    if (waitMs === 'give-up')
      this.close({
        code: 'provider-unavailable',
        message: `The provider is serving nothing (${kind}: ${message}). ${isLong ? this.afterReset(retryAfterMs) : 'Resume when it is back.'}`,
      })
    else if (waitMs > 0) this.recorder.emit({ type: 'backoff', kind, waitMs })
  }

  /** Takes a quota that is used up: the run waits for its reset if it may, and otherwise stops. */
  exhausted(message: string, round: number, resetInMs: number | undefined): void {
    if (resetInMs !== undefined && this.waitsForQuota(round, resetInMs)) return
    const unknown = this.limits.quotaWaitMs ? 'It gave no time of reset to wait for. ' : ''
    const next = resetInMs === undefined ? `${unknown}Resume when there is more.` : this.afterReset(resetInMs)
    this.close({ code: 'provider-quota', message: `The provider's quota is used up: ${message} ${next}` })
  }

  private waitsForQuota(round: number, resetInMs: number): boolean {
    const waitMs = this.backoff.exhausted(round, resetInMs)
    if (waitMs === 'give-up') return false
    if (waitMs > 0) this.recorder.emit({ type: 'backoff', kind: 'quota', waitMs })
    return true
  }

  private afterReset(resetInMs: number): string {
    const flag = this.limits.quotaWaitMs ? 'a longer --wait-for-quota' : '--wait-for-quota'
    return `Resume after ${formatMoment(Date.now() + resetInMs)}, or now with ${flag}.`
  }
}
