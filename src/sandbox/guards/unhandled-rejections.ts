import { Promise } from './intrinsics.js'

const held: { decoy?: Promise<never> } = { decoy: undefined }

/**
 * After each call into the isolate, isolated-vm reads the first unhandled rejection that has not been collected. A
 * getter on a script's rejection would so learn of garbage collection. Call this first, and it reads ours.
 */
export function shieldRejections(): void {
  held.decoy = new Promise((_, reject) => reject(0))
}
