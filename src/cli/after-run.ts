// What the audit has to say as a run ends.
import { join } from 'node:path'
import { count } from '../common/text.js'
import type { Outcome } from '../contract/outcome.js'
import { tell } from '../operator/output.js'
import { stateDirs } from '../policy/folders.js'
import { previewResume } from '../run/preview.js'
import { readAudit } from '../views/audit.js'
import { narrowestPolicy, policyFlags } from '../views/narrowest.js'
import { renderRules } from '../views/text/preview.js'

const auditOf = (runId: string) => readAudit(join(stateDirs().runs, runId))

/** Whether an agent of the latest attempt was denied. A saved result rests on the denials that its agent met. */
export async function tellDenials(runId: string): Promise<boolean> {
  const denied = ((await auditOf(runId)).attempts.at(-1)?.agents ?? []).filter(({ denials }) => denials.length > 0)
  if (denied.length === 0) return false
  const saved = denied.filter(({ reused }) => reused).length
  const who = `${count(denied.length, 'agent')}${saved > 0 ? ` (${saved} reused)` : ''}`
  tell(`--fail-on-denied: a tool was denied to ${who}. \`cordon show ${runId}\` lists each denial.`)
  return true
}

export async function tellNarrowest(runId: string): Promise<void> {
  const audit = await auditOf(runId)
  const [narrowest, latest] = [narrowestPolicy(audit), audit.attempts.at(-1)]
  if (!narrowest || !latest || narrowest.flags === policyFlags(latest.started.policy)) return
  tell(`  The narrowest policy for what its agents did:\n    ${narrowest.flags}`)
}

/** The run is over and a person is waiting. `--dry-run` gives the same counts, however long they take. */
const PATIENCE_MS = 20_000

/** After a run in which an agent failed, says what each reuse rule would run, if `independent` would run fewer. */
export async function tellCheaperRule({ runId, agents, failures }: Outcome): Promise<void> {
  const firstFailed = Math.min(...failures.flatMap((failure) => (failure.kind === 'agent' ? failure.agentId : [])))
  // The rules differ only over calls that came after a failed one, and did not fail.
  if (agents.total - firstFailed <= agents.failed) return
  const runsDir = stateDirs().runs
  const signal = AbortSignal.timeout(PATIENCE_MS)
  // Whatever stops the preview would stop the resume too, which then says so.
  const preview = await previewResume(undefined, { runsDir, resume: runId, signal }).catch(() => undefined)
  const advice = preview && renderRules(preview)
  if (advice) tell(advice)
}
