// What the audit has to say as a run ends.
import { join } from 'node:path'
import { count } from '../../contract/text.js'
import { stateDirs } from '../../policy/folders.js'
import { tell } from '../output.js'
import { readAudit } from './audit.js'
import { narrowestPolicy, policyFlags } from './narrowest.js'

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
