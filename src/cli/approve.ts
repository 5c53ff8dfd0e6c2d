import { join } from 'node:path'
import { CordonError, cordonError } from '../contract/errors.js'
import type { ScriptSource } from '../contract/script.js'
import type { Approved } from '../operator/approval.js'
import { rehearse } from '../operator/approval.js'
import { askKey } from '../operator/ask.js'
import { outcomeOfFault } from '../operator/exit.js'
import { hasTerminal, tell } from '../operator/output.js'
import type { RunSetup } from '../operator/run-setup.js'
import { preflight } from '../run/admission.js'
import type { RunOptions, RunPlan } from '../run/options.js'
import { planWorkflow } from '../run/plan.js'
import { manyAgentsWarning } from '../views/text/large-workflow.js'
import { renderPlan, renderSources } from '../views/text/plan.js'
import { renderSummary } from '../views/text/summary.js'
import { isApproved, rememberApproval } from '../workspace/approvals.js'
import { editScript } from './editor.js'

/** One more choice at approval, on Tab, that gives another script. */
export interface Revision {
  /** As in "change the task". */
  label: string
  revise(script: ScriptSource): Promise<ScriptSource>
}

type Choice = 'yes' | 'always' | 'view' | 'edit' | 'revise' | 'no'

/** Takes an earlier "always", or asks. Throws when the script is refused, the answer is no, or nobody is there. */
export async function approveRun(
  given: ScriptSource,
  options: RunOptions,
  { backend, earlier, guideline, options: { runsDir } }: RunSetup,
  revision?: Revision,
): Promise<Approved> {
  const stored = earlier && { runDir: join(runsDir, earlier.runId), started: earlier }
  const planOf = ({ source, filename }: ScriptSource): Promise<RunPlan> =>
    planWorkflow(source, { ...options, filename }, stored)
  let script = given
  let plan: RunPlan | undefined = await planOf(script)
  if (isApproved(plan, backend)) return { script, fingerprint: plan.fingerprint }
  await preflight(options, plan)
  if (!hasTerminal()) {
    const fix = 'Review it with `cordon check` and pass --yes, or answer "always" once in a terminal.'
    throw cordonError('not-approved', `${script.filename} needs approval, and there is no terminal to ask in. ${fix}`)
  }

  for (;;) {
    if (plan) {
      const rehearsal = await rehearse(plan, options)
      tell(renderPlan(plan, backend, rehearsal, process.stderr.columns))
      const large = manyAgentsWarning(rehearsal.agents.total, guideline)
      if (large) tell(large)
    }
    const choice = await choose(plan, revision, options.signal)
    if (plan && (choice === 'yes' || choice === 'always')) {
      if (choice === 'always') rememberApproval(plan, backend)
      return { script, fingerprint: plan.fingerprint }
    }
    if (choice === 'no') throw cordonError('not-approved', 'Not approved, and nothing ran.')
    try {
      script = await (choice === 'revise' && revision ? revision.revise(script) : editScript(script))
      plan = undefined
      plan = await planOf(script)
    } catch (error) {
      if (!(error instanceof CordonError) || error.code === 'stopped') throw error
      for (const line of renderSummary(outcomeOfFault(error))) tell(line)
    }
  }
}

/** With no plan, an edit has broken the script: it can be changed again, and not run. */
async function choose(plan: RunPlan | undefined, revision?: Revision, signal?: AbortSignal): Promise<Choice> {
  const offers: [key: string, shown: string, Choice][] = [
    ['n', 'n no', 'no'],
    ['ctrl+g', 'Ctrl+G edit', 'edit'],
  ]
  const always = plan?.policy.trustProject ? 'a always, and trust this project' : 'a always'
  if (plan) offers.unshift(['y', 'y yes', 'yes'], ['a', always, 'always'], ['v', 'v view the script', 'view'])
  if (revision) offers.push(['tab', `Tab ${revision.label}`, 'revise'])
  const answers = Object.fromEntries([['escape', 'no'], ...offers.map(([key, , choice]) => [key, choice])])
  const question = `${offers.map(([, shown]) => shown).join(' · ')}\n${plan ? 'Run it?' : 'What now?'}`
  for (;;) {
    const choice = await askKey<Choice>(question, answers, signal)
    if (choice !== 'view' || !plan) return choice
    tell(renderSources(plan))
  }
}
