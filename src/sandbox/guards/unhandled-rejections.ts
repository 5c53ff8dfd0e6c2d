// Guards against a view of garbage collection. After each call into the isolate, isolated-vm reads the first unhandled
// rejection that has not been collected, so a getter on a script's rejection would learn when a collection ran. Each
// call therefore begins with a rejection of ours, which is the one that is read.

import { Promise } from './intrinsics.js'

const held: { decoy?: Promise<never> } = { decoy: undefined }

export function shieldRejections(): void {
  held.decoy = new Promise((_, reject) => reject(0))
}
