import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { count } from '../../common/text.js'
import { cordonError } from '../../contract/errors.js'
import { busy, liveOwner } from '../../journal/lock.js'
import { listStoredRuns, removeRun, type StoredRun, sweepRemoved } from '../../journal/runs.js'
import { confirm } from '../../operator/ask.js'
import { findAddress, releaseAddress } from '../../operator/live/address.js'
import { hasTerminal, print, printJson, tell } from '../../operator/output.js'
import { targetRun } from '../../operator/target-run.js'
import { stateDirs } from '../../policy/folders.js'
import { halfApplied, hasUnapplied } from '../../run/patches/applied.js'
import { summariseRuns } from '../../run/stored-run.js'
import { renderRuns } from './runs.js'

export interface PruneFlags {
  /** In milliseconds. */
  olderThan?: number
  keep?: number
  dryRun?: boolean
  yes?: boolean
  json?: boolean
}

const DEFAULT_AGE_MS = 30 * 24 * 3_600_000

export async function pruneRuns(names: string[], flags: PruneFlags): Promise<void> {
  const runsDir = stateDirs().runs
  const runs = names.length > 0 ? await named(names, flags) : await withoutOnlyCopies(old(runsDir, flags))
  const summaries = await summariseRuns(runs)
  if (!flags.json && runs.length > 0) print(renderRuns(summaries))
  if (!flags.dryRun) {
    if (runs.length > 0 && !flags.yes) await seekConsent(runs.length)
    for (const { runDir } of runs) {
      const address = findAddress(runDir)
      removeRun(runDir)
      releaseAddress(runDir, address)
    }
    sweepRemoved(runsDir)
  }
  tell(`${flags.dryRun ? 'Would delete' : 'Deleted'} ${count(runs.length, 'run')}.`)
  if (flags.json) printJson(summaries)
}

async function named(names: string[], { olderThan, keep }: PruneFlags): Promise<StoredRun[]> {
  if (olderThan !== undefined || keep !== undefined)
    throw cordonError('usage', 'Name the runs to delete, or give --older-than and --keep, but not both.')
  const runs = new Map((await Promise.all(names.map(targetRun))).map((run) => [run.runId, run]))
  for (const { runId, runDir } of runs.values()) {
    const owner = liveOwner(runDir)
    if (owner) throw busy(owner)
    const [root] = halfApplied(runDir)
    if (root)
      throw cordonError(
        'run-busy',
        `Run ${runId} is half applied in ${root}, and holds the only record of how to undo that. Apply it there again first.`,
      )
  }
  return [...runs.values()]
}

function old(runsDir: string, { keep, olderThan = keep === undefined ? DEFAULT_AGE_MS : 0 }: PruneFlags): StoredRun[] {
  const before = olderThan === 0 ? Infinity : Date.now() - olderThan
  // A run that cannot be looked into has no known age, and no known owner.
  return listStoredRuns(runsDir)
    .slice(keep)
    .filter(({ runDir, changedAt }) => changedAt > 0 && changedAt <= before && !liveOwner(runDir))
}

/** Spares each run that may hold the only copy of someone's work. */
async function withoutOnlyCopies(runs: StoredRun[]): Promise<StoredRun[]> {
  const spent: StoredRun[] = []
  for (const run of runs) {
    const kept = join(run.runDir, 'kept')
    const reason = holdsAnything(kept)
      ? `files of yours that an agent overwrote, in ${kept}`
      : halfApplied(run.runDir).length > 0
        ? 'an apply that was cut short'
        : (await hasUnapplied(run.runDir)) && 'a patch that was never applied'
    if (reason) tell(`Run ${run.runId} stays, for ${reason}. To delete it: cordon prune ${run.runId}`)
    else spent.push(run)
  }
  return spent
}

/** Of a folder that cannot be looked into, the answer is yes. */
function holdsAnything(folder: string): boolean {
  try {
    return readdirSync(folder).length > 0
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ENOENT'
  }
}

async function seekConsent(runs: number): Promise<void> {
  const what = `${count(runs, 'run')}, with every saved result and patch`
  if (!hasTerminal()) throw cordonError('not-approved', `This would delete ${what}. Pass --yes to do so.`)
  if (!(await confirm(`Delete ${what}?`))) throw cordonError('not-approved', 'Nothing was deleted.')
}
