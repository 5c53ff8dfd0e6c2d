import type { Rule } from '../policy/rules.js'
import type { ToolState } from '../tools/state.js'
import type { Capacity } from './capacity.js'
import type { Gate } from './gate.js'
import type { RunOptions } from './options.js'
import type { Permissions } from './permissions.js'
import type { Recorder } from './recorder.js'
import type { RunSettings } from './settings.js'
import type { Stagger } from './stagger.js'

/** What all the calls of one attempt share. */
export interface RunContext {
  runId: string
  attempt: number
  head?: string
  /** For a replay of an attempt that was made before calls had `cwd`. */
  ignoresCwd?: boolean
  options: RunOptions
  settings: RunSettings
  recorder: Recorder
  gate: Gate
  /** These two are absent in a dry run, which starts no agent. */
  capacity?: Capacity
  startRules?: Rule[]
  /** Only for a back end with a prompt cache. */
  stagger?: Stagger
  tools: ToolState
  permissions: Permissions
}
