import type { Limits } from './limits.js'
import type { Policy } from './policy.js'

/** What a lock holds a run to. */
export interface LockTerms {
  /** The SHA-256 of its bytes. */
  script: string
  /** The same, by `name:<name>` or `path:<scriptPath>`. */
  children?: Record<string, string>
  /** By name, the SHA-256 of each agent definition as it is parsed. */
  definitions?: Record<string, string>
  policy?: Partial<Policy>
  /** By title. Each narrows `policy`. */
  phases?: Record<string, Partial<Policy>>
  /** One that is absent stands at its default. */
  limits?: Partial<Limits>
}

/** A lock as a run stores it. `file` starts at the project's folder, unless it lies elsewhere. */
export interface StoredLock extends LockTerms {
  file?: string
}
