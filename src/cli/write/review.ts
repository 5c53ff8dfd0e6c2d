import { GUIDELINE_AGENTS, type SizeGuideline } from '../../authoring/guide.js'
import { count } from '../../common/text.js'
import { CordonError } from '../../contract/errors.js'
import type { Diagnostic, ScriptSource } from '../../contract/script.js'
import { rehearse } from '../../operator/approval.js'
import { outcomeOfFault } from '../../operator/exit.js'
import type { RunOptions } from '../../run/options.js'
import { planWorkflow } from '../../run/plan.js'

/** What is wrong with a draft, in words for its author. */
export interface DraftReview {
  /** It cannot run like this. */
  faults: string[]
  /** It can run, but should be better. */
  doubts: string[]
}

/** Checks and rehearses a draft. No agent runs. */
export async function reviewDraft(
  { source, filename }: ScriptSource,
  options: RunOptions,
  guideline: SizeGuideline = 'medium',
): Promise<DraftReview> {
  const plan = await planWorkflow(source, { ...options, filename }).catch((error: unknown) => {
    if (error instanceof CordonError) return error
    throw error
  })
  if (plan instanceof CordonError) {
    const { diagnostics } = outcomeOfFault(plan)
    return { faults: diagnostics.length > 0 ? diagnostics.map(describe) : [plan.message], doubts: [] }
  }

  const { status, error, agents, failures } = await rehearse(plan, options)
  if (status === 'refused' && error) throw new CordonError(error.code, error.message)
  const faults =
    status === 'failed' && error
      ? [`A rehearsal with made-up answers failed${error.line ? ` at line ${error.line}` : ''}: ${error.message}`]
      : []
  if (agents.total > plan.limits.agents)
    faults.push(`A rehearsal called more than the cap of ${count(plan.limits.agents, 'agent')}.`)

  const thrown = failures.flatMap((failure) =>
    failure.cause === 'threw' ? [`In a rehearsal, a thunk or stage threw: ${failure.message}`] : [],
  )
  const doubts = [...plan.script.report.diagnostics.map(describe), ...[...new Set(thrown)].slice(0, 5)]
  const most = GUIDELINE_AGENTS[guideline]
  if (most !== undefined && agents.total >= most) {
    doubts.push(`A rehearsal called ${count(agents.total, 'agent')}, and the guideline is fewer than ${most}.`)
  }
  if (status === 'completed' && agents.total === 0) doubts.push('A rehearsal called no agent.')
  return { faults, doubts }
}

function describe({ line, column, message, mend }: Diagnostic): string {
  return `Line ${line}, column ${column}: ${message}${mend ? ` ${mend}` : ''}`
}
