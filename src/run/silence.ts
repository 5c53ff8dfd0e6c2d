/** How many times `stallMs` a try may show only heartbeats. A gateway can go on pinging for a model that has died. */
const HEARTBEAT_PATIENCE = 10
const MOST_EXTRA_MS = 3_600_000
const TICKS = 10
const LONGEST_TICK_MS = 1000

/**
 * Tells when a try has been silent for too long. It counts ticks and never reads the clock, so time in which Cordon
 * itself was not running, as when it was suspended or starved, is one tick however long it was.
 */
export class SilenceTimer {
  private sinceSignMs = 0
  private sinceWorkMs = 0
  private readonly timer: NodeJS.Timeout

  constructor(stallMs: number, isBusy: () => boolean, onStall: (message: string) => void) {
    const tickMs = Math.min(LONGEST_TICK_MS, Math.ceil(stallMs / TICKS))
    const longestMs = Math.min(HEARTBEAT_PATIENCE * stallMs, stallMs + MOST_EXTRA_MS)
    this.timer = setInterval(() => {
      if (isBusy()) return this.reset()
      // Judged before this tick is added, because a sign of life may have come just before it.
      if (this.sinceSignMs >= stallMs) onStall(`The agent was silent for ${stallMs / 1000} s.`)
      else if (this.sinceWorkMs >= longestMs) onStall(`The agent showed no progress for ${longestMs / 1000} s.`)
      this.sinceSignMs += tickMs
      this.sinceWorkMs += tickMs
    }, tickMs)
  }

  reset(): void {
    this.sinceSignMs = this.sinceWorkMs = 0
  }

  heartbeat(): void {
    this.sinceSignMs = 0
  }

  stop(): void {
    clearInterval(this.timer)
  }
}
