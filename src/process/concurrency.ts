import { availableParallelism } from 'node:os'
import { DEFAULT_LIMITS } from '../contract/limits.js'

/** The default number of agents at once when each is a process on this machine. */
export function localConcurrency(): number {
  return Math.min(DEFAULT_LIMITS.concurrency, Math.max(2, availableParallelism() - 2))
}
