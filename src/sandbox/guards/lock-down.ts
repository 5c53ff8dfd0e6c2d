import { keepAllowedBuiltIns } from './allow-list.js'
import { hideCallSites } from './call-sites.js'
import { poisonClock } from './clock.js'
import { poisonCodeGeneration } from './code-generation.js'
import { poisonRandomness } from './randomness.js'
import { refuseResizableBuffers } from './resizable-buffers.js'

/** Runs in the isolate, before any script. */
export function lockDown(): void {
  keepAllowedBuiltIns()
  poisonClock()
  poisonRandomness()
  poisonCodeGeneration()
  refuseResizableBuffers()
  hideCallSites()
}
