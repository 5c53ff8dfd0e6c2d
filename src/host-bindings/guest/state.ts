import type { Setting } from '../../sandbox/protocol.js'

/** What the bindings and the sugar share. `setting` is the host's, and is there before any script code runs. */
export const state = {
  setting: undefined as unknown as Setting,
  phase: undefined as string | undefined,
  outputTokens: 0,
}
