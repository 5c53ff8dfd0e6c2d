// Guards against a script that spends or computes without end. Every limit on counts, CPU and memory has a default, so
// a run that sets none is still bounded.

/** What the operator may change about a run. A script can change none of it. */
export interface Limits {
  /** Agents at once, 1 to 256. Default 16, or fewer on a small machine when each agent is a local process. */
  concurrency: number
  /** `agent()` calls in a run, reused ones included. Past it the run stops with `agent-limit`. Default 1,000. */
  agents: number
  /** Items in one `parallel` or `pipeline`. Past it that call throws. Default 4,096. */
  items: number
  /** Script CPU without yielding. Past it the run fails with `cpu-limit`. Default 5,000. */
  cpuSliceMs: number
  /** Script CPU in all. Past it the run fails with `cpu-limit`. Default 60,000. */
  cpuTotalMs: number
  /** The script's heap. Past it the run fails with `memory-limit`. Default 128. */
  memoryMb: number
  /** Tries at a valid structured answer, the first included. Default `MAX_STRUCTURED_OUTPUT_RETRIES`, or 5. */
  schemaTries: number
  /** Silence after which a try restarts, for calls that set no `stallMs`. Default 600,000. */
  stallMs: number
  /** How long to back off from a provider that serves nothing before the run stops. Default 900,000. */
  backoffMs: number
  /** Fresh tokens of every kind. Once they are spent no model turn starts, and the run stops with `token-limit`. */
  tokens?: number
  /** Fresh cost in US dollars. Once it is spent no model turn starts, and the run stops with `cost-limit`. */
  costUsd?: number
  /** How long an attempt may take from the start of its script. Then its agents are ended, and it stops with `time-limit`. */
  timeoutMs?: number
  /** How long to wait for a used-up quota whose time of reset the provider gives. Without it the run stops at once. */
  quotaWaitMs?: number
}

export const DEFAULT_LIMITS: Readonly<Limits> = {
  concurrency: 16,
  agents: 1000,
  items: 4096,
  cpuSliceMs: 5000,
  cpuTotalMs: 60_000,
  memoryMb: 128,
  schemaTries: 5,
  stallMs: 600_000,
  backoffMs: 900_000,
}
