import { count } from '../common/text.js'
import { addUsage } from '../common/usage.js'
import type { Outcome } from '../contract/outcome.js'
import type { Usage } from '../contract/usage.js'
import { listStoredRuns } from '../journal/runs.js'
import { tell } from '../operator/output.js'
import { stateDirs } from '../policy/folders.js'
import { formatUsage } from '../views/text/figures.js'

/** After a run that paid again for what an earlier one had, says what `--reuse inputs` would have saved. */
export async function offerInputs({ runId }: Outcome): Promise<void> {
  const runsDir = stateDirs().runs
  if (listStoredRuns(runsDir).length < 2) return
  const { paidTwice } = await import('../journal/saved-results.js')
  const calls = await paidTwice(runsDir, runId)
  if (calls.length === 0) return
  const cost = formatUsage(calls.reduce<Usage>((sum, { usage }) => addUsage(sum, usage), {}))
  tell(
    `${count(calls.length, 'agent')} saw just what an earlier run's did. --reuse inputs would have saved ${cost || 'them'}.`,
  )
}
