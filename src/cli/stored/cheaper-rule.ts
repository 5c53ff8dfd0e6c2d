import type { Outcome } from '../../contract/outcome.js'
import { stateDirs } from '../../policy/folders.js'
import { previewResume } from '../../run/preview.js'
import { tell } from '../output.js'
import { renderRules } from './render-preview.js'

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
