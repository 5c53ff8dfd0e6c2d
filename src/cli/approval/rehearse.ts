import { rehearsalBackend } from '../../backends/rehearsal/index.js'
import type { Outcome } from '../../contract/outcome.js'
import { targetKey } from '../../contract/script.js'
import type { RunOptions, RunPlan } from '../../run/options.js'
import { runWorkflow } from '../../run/start.js'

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
