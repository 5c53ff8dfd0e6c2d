import { createHash } from 'node:crypto'

/** Choices that the seed alone decides. */
export class Dice {
  #block: Buffer
  #used = 0

  constructor(seed: string) {
    this.#block = createHash('sha512').update(seed).digest()
  }

  /** A whole number from `low` to `high`, both included. */
  between(low: number, high: number): number {
    if (this.#used === this.#block.length) {
      this.#block = createHash('sha512').update(this.#block).digest()
      this.#used = 0
    }
    const fraction = this.#block.readUInt32LE(this.#used) / 2 ** 32
    this.#used += 4
    return low + Math.floor(fraction * (high - low + 1))
  }

  flip(): boolean {
    return this.between(0, 1) === 1
  }

  pick<T>(choices: readonly T[]): T | undefined {
    return choices[this.between(0, choices.length - 1)]
  }
}
