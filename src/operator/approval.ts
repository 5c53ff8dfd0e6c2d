import { rehearsalBackend } from '../backends/rehearsal/index.js'
import { targetKey } from '../check/target-key.js'
import type { Outcome } from '../contract/outcome.js'
import type { ScriptSource } from '../contract/script.js'
import type { RunOptions, RunPlan } from '../run/options.js'
import { runWorkflow } from '../run/start.js'

/** What may run, as plain JSON. It can differ from what was asked for, after an edit. */
export interface Approved {
  script: ScriptSource
  /** Of the plan that was shown. Absent when nothing needed approval. */
  fingerprint?: string
}

/** The options that run exactly what was approved: a child that has changed since refuses the run. */
export function optionsForApproved({ script, fingerprint }: Approved, options: RunOptions): RunOptions {
  const pinned = { ...options, filename: script.filename }
  const approve = (plan: RunPlan): boolean => {
    if (plan.fingerprint === fingerprint) return true
    throw new Error('a child workflow changed after it was approved. Run it again to review the change.')
  }
  return fingerprint === undefined ? pinned : { ...pinned, approve }
}

/** A person is waiting for the question. */
const PATIENCE_MS = 15_000

/**
 * Runs a plan on made-up answers, to count its agents. It leaves no journal, and goes a whole fan-out past the
 * plan's cap so that it can say by how much the script would pass it.
 */
export function rehearse(plan: RunPlan, options: Pick<RunOptions, 'budget' | 'sandbox' | 'signal'>): Promise<Outcome> {
  const { tokens, costUsd, timeoutMs, ...limits } = plan.limits
  const timeout = AbortSignal.timeout(PATIENCE_MS)
  return runWorkflow(plan.script.source, {
    backend: rehearsalBackend(),
    filename: plan.script.filename,
    args: plan.args,
    cwd: plan.cwd,
    policy: plan.policy,
    agentTypes: plan.agentTypes,
    limits: { ...limits, agents: limits.agents + limits.items },
    findWorkflow: (wanted) => plan.children.find(({ target }) => targetKey(target) === targetKey(wanted)),
    budget: options.budget,
    sandbox: options.sandbox,
    signal: options.signal ? AbortSignal.any([options.signal, timeout]) : timeout,
  })
}
