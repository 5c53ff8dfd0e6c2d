const TTL_MS = { '5m': 300_000, '1h': 3_600_000 } as const

interface Prefix {
  /** Until the first response begins. */
  filling?: Promise<void>
  release(): void
  usedAt: number
}

/** Lets the first of a fan-out fill the provider's prompt cache, so that the rest read it and do not each write it. */
export class Stagger {
  private readonly prefixes = new Map<string, Prefix>()

  constructor(
    private readonly waitMs: number,
    private readonly ttl: keyof typeof TTL_MS,
  ) {}

  /** What to wait for before starting, if anything. Otherwise this call may be the one that fills the cache. */
  join(key: string): Promise<void> | undefined {
    const now = performance.now()
    const known = this.prefixes.get(key)
    if (known && now - known.usedAt < TTL_MS[this.ttl]) {
      known.usedAt = now
      return known.filling
    }
    const prefix: Prefix = { usedAt: now, release: () => {} }
    prefix.filling = new Promise((resolve) => {
      const timer = setTimeout(() => prefix.release(), this.waitMs)
      prefix.release = (): void => {
        clearTimeout(timer)
        prefix.filling = undefined
        resolve()
      }
    })
    this.prefixes.set(key, prefix)
    return undefined
  }

  /** A response has begun, or never will. */
  release(key: string): void {
    this.prefixes.get(key)?.release()
  }
}
