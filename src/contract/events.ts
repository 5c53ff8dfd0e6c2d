import type { GivenFile, ToolEffects, ToolOrigin } from './backend.js'
import type { AgentErrorKind } from './errors.js'
import type { AgentInputs } from './inputs.js'
import type { Json, JsonSchema } from './json.js'
import type { Limits } from './limits.js'
import type { Branch, ContainmentLayer, Drop, FailureCause, Patch, RunError, RunStatus } from './outcome.js'
import type { AgentDefinition, Policy, StoredLock, ToolName } from './policy.js'
import type { Diagnostic, WorkflowMeta } from './script.js'
import type { Usage } from './usage.js'

/** The version of the event stream. */
export const EVENT_FORMAT = 1

export const REUSE_RULE_NAMES = ['prefix', 'independent', 'inputs'] as const

/**
 * Which saved results are kept: those before the first change or failure, all that did not wait for a rerun, or, from
 * any run of the project, all whose agents would see the same again.
 */
export type ReuseRule = 'prefix' | 'independent' | 'inputs'

/** Why a call runs again. */
export type RerunReason =
  'new' | 'changed' | 'failed' | 'unfinished' | 'after-rerun' | 'asked' | 'input-changed' | 'unchecked'

/** Opens each attempt: the first run, and every resume. */
export interface RunStarted {
  type: 'run-started'
  format: number
  runId: string
  /** From 1. */
  attempt: number
  meta: WorkflowMeta
  script: { filename: string; sha256: string }
  /** By `name:<name>` or `path:<scriptPath>`. */
  children: Record<string, { filename: string; sha256: string }>
  /** Each child keeps its own phase. Absent with no children, and in runs of 0.1.0, whose scripts shared one. */
  ownPhases?: boolean
  agentTypes: AgentDefinition[]
  diagnostics: Diagnostic[]
  args?: Json
  cwd: string
  /** A digest of the repository's `origin`, and of the project's place in it. */
  origin?: string
  head?: string
  backend?: string
  rehearsal: boolean
  policy: Policy
  limits: Limits
  /** The lock that it is held to, and every resume of it. */
  lock?: StoredLock
  budget?: number
  reuse?: ReuseRule
  containment: ContainmentLayer[]
  /** Whatever the host stored to rebuild its options on resume. */
  hostSettings?: Json
}

/** The script called `agent()`. */
export interface AgentQueued {
  type: 'agent-queued'
  agentId: number
  /** Equal for calls that count as the same on resume. */
  key: string
  /** Kept across a resume while the call is unfinished. */
  callId: string
  /** How many results the script had received when it made the call. */
  seen: number
  prompt: string
  schema?: JsonSchema
  label?: string
  phase?: string
  model?: string
  effort?: string
  agentType?: string
  isolation?: 'worktree'
  /** As the script gave it. */
  cwd?: string
  tools: ToolName[]
  /** Those that it has only in part, such as Bash inside the wall. */
  limitedTools?: ToolName[]
  /** On a resume, when no saved result will do. `was` is the call's `agentId` last time. */
  rerun?: { reason: RerunReason; was?: number }
}

/** How a try ended. `aborted` was stopped or restarted by the operator, or cut short by the end of the run. */
export type TryStatus = 'ok' | 'invalid' | 'stalled' | 'aborted' | AgentErrorKind

/** The script received a call's result. These events come in the order that it received them. */
export interface AgentFinished {
  type: 'agent-finished'
  agentId: number
  /** The text, the validated value, or `null` after a failure. */
  value: Json
  failure?: { cause: FailureCause; message: string; flag?: string }
  /** Of all its tries. For a saved result, what they used at the time. */
  usage: Usage
  /** Set for a saved result: the call that last delivered it or, with `runId`, the one in another run that paid for it. */
  reused?: { attempt: number; agentId: number; runId?: string }
  /** With a result from another run, what its agent saw. */
  inputs?: AgentInputs
  patch?: Patch
  /** The new branches of its worktree that the project was given. */
  branches?: Branch[]
}

/** An event, before the run numbers and times it. */
export type RunEventBody =
  | RunStarted
  | AgentQueued
  /** Under `inputs`, why a call that was made before goes to an agent. `input` is what changed, or cannot be checked. */
  | { type: 'agent-rerun'; agentId: number; reason: RerunReason; input?: string }
  /** `prompt` is there when it differs from the call's, as on a schema retry. */
  | { type: 'try-started'; agentId: number; try: number; tryId: string; prompt?: string }
  /** A running try's usage so far. It is not journaled, and `try-ended` supersedes it. */
  | { type: 'try-progress'; agentId: number; usage: Usage }
  /** The instructions and skills that a try started with. `set` names them, and `files` comes with an attempt's first use of it. */
  | { type: 'agent-briefed'; agentId: number; set: string; files?: GivenFile[]; preloaded?: ToolOrigin[] }
  | { type: 'tool-used'; agentId: number; tool: string; detail?: string; via?: ToolOrigin }
  /** What a use of one of Cordon's tools did. `use` is the `seq` of its `tool-used`. */
  | ({ type: 'tool-ended'; agentId: number; use: number } & ToolEffects)
  | { type: 'tool-denied'; agentId: number; tool: string; detail?: string; reason?: string; flag?: string }
  /** `confinedForRun`: a yes for this use runs it in an open shell, and a yes for the run gives Bash inside the wall. */
  | {
      type: 'permission-asked'
      agentId: number
      permissionId: number
      tool: ToolName
      detail: string
      confinedForRun?: boolean
    }
  | { type: 'permission-answered'; agentId: number; permissionId: number; allowed: boolean; forRun?: boolean }
  | {
      type: 'try-ended'
      agentId: number
      try: number
      status: TryStatus
      text?: string
      message?: string
      model?: string
      usage: Usage
      /** For a structured answer that was accepted, when `text` holds more than its JSON. */
      value?: Json
      /** With an accepted answer, all that the call's agent saw. */
      inputs?: AgentInputs
    }
  | AgentFinished
  | { type: 'phase'; title: string }
  | { type: 'log'; text: string }
  | { type: 'dropped'; drop: Drop }
  /** Drops past the number that an outcome lists. */
  | { type: 'dropped-more'; thunks: number; items: number }
  | { type: 'warning'; code: string; message: string }
  | { type: 'backoff'; kind: AgentErrorKind; waitMs: number }
  | { type: 'paused' }
  | { type: 'unpaused' }
  /** Always the last. A refused run has this event alone, with the check's `diagnostics`. */
  | { type: 'run-ended'; status: RunStatus; result: Json; error?: RunError; diagnostics?: Diagnostic[] }

/** One thing that happened in a run. `seq` counts from 0 in each attempt; `at` is in milliseconds since 1970. Pass over types that you do not know. */
export type RunEvent = RunEventBody & { seq: number; at: number }
