import type { CheckReport } from '../check/check.js'
import type { Backend, PermissionRequest } from '../contract/backend.js'
import type { ReuseRule, RunEvent } from '../contract/events.js'
import type { Json } from '../contract/json.js'
import type { Limits } from '../contract/limits.js'
import type { Outcome } from '../contract/outcome.js'
import type { AgentDefinition, Policy } from '../contract/policy.js'
import type { ScriptSource, WorkflowTarget } from '../contract/script.js'

/** How to run a script. An option that makes no sense refuses the run with `invalid-options`. */
export interface RunOptions {
  /** Does the agents' work. */
  backend: Backend
  /** The script's `args`: any JSON value. On resume, the stored args unless given. */
  args?: unknown
  /** The project that agents work on. Default: the stored folder on resume, else this process's. */
  cwd?: string
  /** Names the script in messages. */
  filename?: string
  /** Journals the run in a folder under this one. Without it, nothing is written. */
  runsDir?: string
  /** The id of a run in `runsDir` to go on with. An unknown, damaged or busy run is refused. */
  resume?: string
  /** Default `prefix`, but a run that was under `inputs` stays so. `inputs` also draws on the project's other runs in `runsDir`. */
  reuse?: ReuseRule
  /** With `resume`: finished agents to run again, by `agentId` or label, with all that came after their results. */
  rerun?: (number | string)[]
  /** Aborting stops the run, which can be resumed. */
  signal?: AbortSignal
  /** On resume, each limit that is not given is the stored one. */
  limits?: Partial<Limits>
  /** On resume, each part that is not given is the stored one. */
  policy?: Partial<Policy>
  /** The most that a person's answer may allow, as an administrator's settings say. A tool past it is never asked for. */
  ceiling?: Partial<Policy>
  /** Whether Claude Code's deny rules, and the user's and managed `PreToolUse` hooks, hold for the run, and agents get the user's instructions and skills. Default true. */
  inheritSettings?: boolean
  /** What the script reads as `budget.total`, in output tokens. It is advice; `limits.tokens` is the cap. */
  budget?: number
  /** Refuses a script that uses the sugar. */
  strict?: boolean
  /** Refuses a script whose SHA-256 is another. For one with children, a list: its own hash, and then theirs in any order. */
  expectSha256?: string | string[]
  /**
   * A lock, by its path or as text. Any other script is refused, `policy` and `limits` can only narrow it, and
   * `onPermission` is never asked. No agent may change its `file`. On resume, the stored one unless given.
   */
  locked?: string | { text: string; file?: string }
  /** Agent types beside `general-purpose`, `Explore` and `Plan`. The first of a name wins. On resume, the stored ones unless given. */
  agentTypes?: AgentDefinition[]
  /** Finds a script that `workflow()` names. `undefined` or a throw refuses the run. By default only a `scriptPath` inside `cwd` is found, and a resume takes the stored children. */
  findWorkflow?(target: WorkflowTarget): ScriptSource | undefined | Promise<ScriptSource | undefined>
  /** Asked once, after the check and before anything runs. False or a throw refuses the run with `not-approved`. */
  approve?(plan: RunPlan): boolean | Promise<boolean>
  /**
   * Asked when an agent wants a tool past the policy; only that agent waits. `true` allows that use, and `'run'` allows
   * the tool to every agent until the run ends. Without it, or if it throws, the answer is no.
   */
  onPermission?(
    request: PermissionQuestion,
    context: { signal: AbortSignal },
  ): boolean | 'run' | Promise<boolean | 'run'>
  /** Sees every event, in order. What it throws is ignored. */
  onEvent?(event: RunEvent): void
  /** `staggerMs`: how long calls wait for a shared prompt cache to fill (default 5,000; 0 is off). */
  promptCache?: { staggerMs?: number; ttl?: '5m' | '1h' }
  sandbox?: SandboxOptions
  /** Stored with the run, for the host to read back before a resume. Put no key in it. */
  hostSettings?: Json
}

/** What goes into a lock. */
export interface LockOptions
  extends Pick<
    RunOptions,
    'cwd' | 'filename' | 'policy' | 'limits' | 'agentTypes' | 'findWorkflow' | 'strict' | 'expectSha256'
  > {
  /** By title. Each narrows `policy` for the calls of that phase. */
  phases?: Record<string, Partial<Policy>>
}

/** How the sandbox process is started. */
export interface SandboxOptions {
  /** A Node.js of version 24 or later. Default `CORDON_NODE`, this process, PATH, then the one that set-up installed. */
  node?: string
  /** Refuses the run with `containment-unavailable` unless every layer is on. */
  requireAllLayers?: boolean
  /** From a process's second run on, one unused sandbox waits for the next. It never keeps the process alive. Default true. */
  spare?: boolean
}

/** A permission request, with who asks. */
export interface PermissionQuestion extends PermissionRequest {
  permissionId: number
  agentId: number
  label?: string
  /** `true` would run this command in an open shell, while `'run'` gives every agent Bash inside the wall. */
  confinedForRun?: boolean
}

/** All that a run is about to do, for whoever approves it. */
export interface RunPlan {
  script: ScriptSource & { report: CheckReport }
  children: (ScriptSource & { target: WorkflowTarget; report: CheckReport })[]
  agentTypes: AgentDefinition[]
  args?: Json
  cwd: string
  backend?: string
  rehearsal: boolean
  policy: Policy
  /** Under a lock with phases, the narrower policy of each. */
  phases?: Record<string, Policy>
  limits: Limits
  /** What the policy leaves open, or the back end cannot hold. Show them to whoever approves. */
  warnings?: string[]
  /** Changes when the script, its children, the agent types, the project, the back end's name, the policy or the limits do. */
  fingerprint: string
}

/** A run in progress. Once it has ended, its controls do nothing. */
export interface WorkflowRun {
  readonly runId: string
  /** Never rejects. It settles once the agents and the script have ended and the journal is on disk. */
  readonly outcome: Promise<Outcome>
  /** Calls `listener` for each later event, and returns a function that stops that. What it throws is ignored. */
  subscribe(listener: (event: RunEvent) => void): () => void
  /** Starts no new agent. Running ones go on. */
  pause(): void
  unpause(): void
  /** Ends the run as `stopped`. It can be resumed. */
  stop(): void
  /** Gives the script `null` for this call, and counts it as failed. False if the call is not waiting or running. */
  stopAgent(agentId: number): boolean
  /** Starts the same call afresh. False if it is not running. */
  restartAgent(agentId: number): boolean
}
