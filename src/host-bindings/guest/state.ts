// What the bindings share. It lies in the bundle's closure, out of the script's reach, and args arrive as JSON, so that
// the script holds a copy and no object of the host's.

import { parse, stringify } from '../../sandbox/guards/intrinsics.js'
import type { Setting } from '../../sandbox/protocol.js'

/** What the bindings and the sugar share. `setting` is the host's, and is there before any script code runs. */
export const state = {
  setting: undefined as unknown as Setting,
  /** Of the run's own script. A child's stands here only while it makes a call. */
  phase: undefined as string | undefined,
  outputTokens: 0,
}

export function argsFrom(json: string | undefined): unknown {
  return json === undefined ? undefined : parse(json)
}

/** A child gets a copy, as a run does. */
export function copyArgs(args: unknown): unknown {
  return argsFrom(stringify(args))
}
