// Guards against one long agent running on past a cap. It is ended between turns, because a turn that has begun is paid
// for and may hold the answer.

import type { AgentActivity } from '../contract/backend.js'

/**
 * Finds the model's turns in a try's activity: when one has been served, and when a cap forbids the next.
 * A back end that reports `turn` says where they begin. Of any other, each `usage` is the end of one.
 */
export class Turns {
  private areReported = false
  private endedPastCap = false

  constructor(
    private readonly isCapped: () => boolean,
    private readonly onServed: () => void,
  ) {}

  /** Takes an activity whose usage has been counted. True when the try must end. */
  forbids(activity: AgentActivity): boolean {
    const { type } = activity
    if (type === 'turn') {
      if (this.areReported) this.onServed()
      this.areReported = true
      return this.isCapped()
    }
    if (this.areReported) return false
    // A turn that ends in an answer is followed by no more work, so that answer is kept.
    if (type === 'output') return this.endedPastCap
    if (type === 'tool-start') {
      this.onServed()
      return this.isCapped()
    }
    if (type !== 'usage') return false
    if (activity.usage?.outputTokens) this.onServed()
    const wasPast = this.endedPastCap
    this.endedPastCap = this.isCapped()
    return wasPast
  }
}
