import { join } from 'node:path'
import type { RecordedCall } from './calls.js'
import { firstOpening, salvageAttempts } from './salvage.js'
import { resultsIn, SavedResults, shortHash } from './saved-results.js'

/** A person is waiting, and what the last few runs lack the others seldom have. */
const RUNS_COMPARED = 3

/** The calls that a run's latest attempt paid for, though an earlier run's agent had seen the very same. */
export async function paidTwice(runsDir: string, runId: string): Promise<RecordedCall[]> {
  const runDir = join(runsDir, runId)
  const project = firstOpening(runDir)
  const store = project && new SavedResults({ runsDir, project, except: runId, writes: true, notice() {} })
  if (!store?.runs.length) return []
  const latest = (await salvageAttempts(runDir, () => {})).slice(-1)
  if (latest[0]?.started.reuse === 'inputs') return []
  const paid = [...resultsIn(latest, () => {}).values()].flat().filter(({ call }) => call.began)
  const earlier = store.runs.slice(0, paid.length > 0 ? RUNS_COMPARED : 0)
  for (const run of earlier) if (!run.index) await store.load(run)
  const taken = new Set<number>()
  const hadIt = ({ inputs, digest }: (typeof paid)[number]): boolean =>
    earlier.some((run) =>
      store.offers(
        run,
        shortHash(inputs.call),
        (id, saw) => saw === shortHash(digest) && taken.size < taken.add(id).size,
      ),
    )
  return paid.filter(hadIt).map(({ call }) => call)
}
