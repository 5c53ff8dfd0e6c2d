import type { AgentErrorKind } from '../contract/errors.js'
import type { Limits } from '../contract/limits.js'
import type { RunError } from '../contract/outcome.js'
import { count } from '../contract/text.js'
import { totalTokens, type Usage } from '../contract/usage.js'
import { Backoff } from './backoff.js'
import type { Recorder } from './recorder.js'

/** What every try passes before it starts: the pause, the shared back-off, and the caps on tokens and cost. */
export class Gate {
  readonly backoff: Backoff
  /** Why no more tries start. Those that are running finish, since they are paid for, and then the run stops. */
  closed: RunError | undefined
  paused = false
  private readonly waiters = new Set<() => void>()

  constructor(
    private readonly limits: Limits,
    private readonly recorder: Recorder,
  ) {
    this.backoff = new Backoff(limits.backoffMs)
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

  /** Resolves at the next `wake`, or after `ms`. */
  wait(ms?: number): Promise<void> {
    return new Promise((resolve) => {
      const waiter = (): void => {
        clearTimeout(timer)
        this.waiters.delete(waiter)
        resolve()
      }
      // With no time given it still holds a timer, so that a paused run keeps its host alive.
      const timer = setTimeout(waiter, ms ?? 2 ** 30)
      this.waiters.add(waiter)
    })
  }

  /** Closes the gate if a cap has been reached. */
  checkCaps(): void {
    const { tokens, costUsd } = this.limits
    const { usage } = this.recorder.state
    const spent = tokens === undefined ? 0 : (totalTokens(usage) ?? 0)
    if (tokens !== undefined && spent >= tokens) {
      this.close({
        code: 'token-limit',
        message: `The run has used ${count(spent, 'token')}, and its cap is ${count(tokens, 'token')}. Resume with a higher --max-tokens.`,
      })
    } else if (costUsd !== undefined && (usage.costUsd ?? 0) >= costUsd) {
      this.close({
        code: 'cost-limit',
        message: `The run has cost $${(usage.costUsd ?? 0).toFixed(4)}, and its cap is $${costUsd} (US dollars). Resume with a higher --max-cost.`,
      })
    }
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
    this.recorder.warn(error.code, error.message)
    this.close(error)
  }

  /** Takes a refusal that is the provider's and not the call's. */
  refused(kind: AgentErrorKind, message: string, round: number, retryAfterMs?: number): void {
    const waitMs = this.backoff.refused(kind, round, retryAfterMs)
    if (waitMs === 'give-up')
      this.close({
        code: 'provider-unavailable',
        message: `The provider is serving nothing (${kind}: ${message}). Resume when it is back.`,
      })
    else if (waitMs > 0) this.recorder.emit({ type: 'backoff', kind, waitMs })
  }
}

export function unmeasurableCap(unit: 'tokens' | 'cost'): RunError {
  return {
    code: 'cap-unmeasurable',
    message: `The back end does not report ${unit}, so a cap on ${unit} cannot be held. Use --max-agents, or a back end that does.`,
  }
}
