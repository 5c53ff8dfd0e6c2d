/** Thrown when a schema takes more work than one answer may. */
export class OutOfEffort extends Error {}

const MOST_STEPS = 100_000
const DEEPEST = 200

/** Bounds the work done for one answer. The schema is the script's, and this runs on the host's thread. */
export class Effort {
  #steps = 0
  #depth = 0

  /** Once true, the answer is large enough to exercise a script, and should be finished. */
  get isAmple(): boolean {
    return this.#steps > MOST_STEPS / 10
  }

  spend(steps = 1): void {
    this.#steps += steps
    if (!(this.#steps <= MOST_STEPS)) throw new OutOfEffort()
  }

  /** Runs one step of a recursion. */
  nested<T>(work: () => T): T {
    this.spend()
    if (++this.#depth > DEEPEST) throw new OutOfEffort()
    const result = work()
    this.#depth--
    return result
  }
}
