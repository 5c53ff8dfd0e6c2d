// Applies every guard in the isolate, before any script runs and can keep a reference to what they remove. Each hazard
// has a file of its own in this folder.

import { keepAllowedBuiltIns } from './allow-list.js'
import { hideCallSites } from './call-sites.js'
import { poisonClock } from './clock.js'
import { poisonCodeGeneration } from './code-generation.js'
import { poisonRandomness } from './randomness.js'
import { refuseResizableBuffers } from './resizable-buffers.js'

export function lockDown(): void {
  keepAllowedBuiltIns()
  poisonClock()
  poisonRandomness()
  poisonCodeGeneration()
  refuseResizableBuffers()
  hideCallSites()
}
