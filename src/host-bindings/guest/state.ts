import type { Setting } from '../../sandbox/protocol.js'

/** What the bindings and the sugar share. `setting` is the host's, and is there before any script code runs. */
export const state = {
  setting: undefined as unknown as Setting,
  /** Of the run's own script. A child's stands here only while it makes a call. */
  phase: undefined as string | undefined,
  outputTokens: 0,
}
