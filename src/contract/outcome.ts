import type { Json } from './json.js'
import type { Diagnostic } from './script.js'
import type { Usage } from './usage.js'

/** `refused` never started. `stopped` was ended by the operator, a cap or the provider. */
export type RunStatus = 'completed' | 'failed' | 'stopped' | 'refused'

/** Why a run did not complete. `code` is stable; the position is the script's own. */
export interface RunError {
  code: string
  message: string
  file?: string
  line?: number
  column?: number
}

/** Why an agent gave no answer. The script sees a throw for `invalid-output` and `stalled`, and `null` for the rest. */
export type FailureCause =
  'stopped' | 'blocked' | 'refusal' | 'turn-limit' | 'server-error' | 'failed' | 'invalid-output' | 'stalled'

/** A `null` that `parallel` or `pipeline` put in a slot. Both `index` and `stage` count from 0. */
export type Drop =
  | { kind: 'thunk'; index: number; cause: 'threw'; message: string }
  | { kind: 'item'; index: number; stage: number; cause: 'threw' | 'null-result' | 'null-item'; message: string }

/** Something that `filter(Boolean)` would hide. For `blocked`, `flag` would allow the call. */
export type Failure =
  | {
      kind: 'agent'
      agentId: number
      label?: string
      phase?: string
      cause: FailureCause
      message: string
      flag?: string
    }
  | Drop

/** Refused uses of one tool. `flag` would allow them; it is absent when no flag would. */
export interface Denial {
  tool: string
  count: number
  flag?: string
}

/** The changes that one worktree agent made. */
export interface Patch {
  /** Paths from the repository's root. */
  files: string[]
  /** Where it is stored, from the run's folder. */
  path?: string
  /** The patch itself, when the run has no folder. */
  base64?: string
  /** The commit that its worktree started from, when that is not the one at which its attempt started. */
  base?: string
}

/** A branch that a worktree agent made, as the project has it. */
export interface Branch {
  name: string
  commit: string
}

/** The layers around the script, from the inside out. */
export type ContainmentLayer = 'isolate' | 'process' | 'memory-cap' | 'bubblewrap'

/** How a run ended. */
export interface Outcome {
  runId: string
  status: RunStatus
  /** What the script returned, or `null`. */
  result: Json
  error?: RunError
  /** `live` calls reached the back end; `reused` ones came from the journal. */
  agents: { total: number; live: number; reused: number; failed: number }
  /** Fresh tries only, failed ones included. */
  usage: Usage
  /** What the reused results used when they were paid for. Absent when there are none. */
  saved?: Usage
  /** Thrown thunks and dropped items, counted in full. */
  dropped: { thunks: number; items: number }
  /** The first 1,000 failed agents, thrown thunks and dropped items. */
  failures: Failure[]
  denials: Denial[]
  /** Calls by phase, in order of first use. Calls outside any phase have the title `''`. */
  phases: { title: string; agents: number }[]
  patches: (Patch & { agentId: number; label?: string })[]
  /** Absent when no agent left one. */
  branches?: (Branch & { agentId: number; label?: string })[]
  warnings: string[]
  /** What the static check found in the script and its children. */
  diagnostics: Diagnostic[]
  /** The script that ran. Absent when the run was refused. */
  script?: { name: string; filename: string; sha256: string }
  backend?: string
  /** Whether the answers were made up. */
  rehearsal: boolean
  /** The layers that were on. */
  containment: ContainmentLayer[]
  durationMs: number
}

/** How a stored run stands. One that is `interrupted` has no recorded end and no live process, and can be resumed. */
export type StoredStatus = Outcome['status'] | 'running' | 'interrupted' | 'damaged'

/** A run's latest attempt, in brief. A `damaged` run has only `runId`, `status` and `error`. */
export interface RunSummary extends Partial<Pick<Outcome, 'backend' | 'agents' | 'usage' | 'error' | 'durationMs'>> {
  runId: string
  status: StoredStatus
  /** The name in its `meta`. */
  name?: string
  /** The script's file name. */
  script?: string
  cwd?: string
  attempts?: number
  /** In milliseconds since 1970. */
  startedAt?: number
}
