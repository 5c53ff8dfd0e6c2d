// Guards against building on half of an apply. A killed one is on record only with its own run, and the next apply in
// that checkout may be of another.
import { dirname } from 'node:path'
import { listStoredRuns, type StoredRun } from '../../journal/runs.js'
import { settleAll } from '../../worktree/apply.js'
import { halfApplied, lockLedger, openLedger } from './ledger-file.js'

/** Undoes what killed applies of the runs beside `runDir` left in `root`. Throws `run-busy` if one is still at work. */
export function undoOtherApplies(
  runDir: string,
  root: string,
  dryRun: boolean | undefined,
  tell: (note: string) => void,
): void {
  const isHalfApplied = (run: StoredRun): boolean => run.runDir !== runDir && halfApplied(run.runDir).includes(root)
  for (const other of listStoredRuns(dirname(runDir)).filter(isHalfApplied)) {
    const unlock = dryRun ? undefined : lockLedger(other.runDir)
    try {
      tell(`An apply of run ${other.runId} was cut short. What it wrote ${dryRun ? 'would be' : 'is'} undone first.`)
      if (!dryRun) settleAll(root, openLedger(other.runDir, false))
    } finally {
      unlock?.()
    }
  }
}
