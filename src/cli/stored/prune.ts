import { CordonError } from '../../contract/errors.js'
import { count } from '../../contract/text.js'
import { busy, liveOwner } from '../../journal/lock.js'
import { removeRun, sweepRemoved } from '../../journal/remove.js'
import { findRun, listRuns, type StoredRun } from '../../journal/runs.js'
import { stateDirs } from '../../policy/folders.js'
import { confirm } from '../ask.js'
import { hasTerminal, print, printJson, tell } from '../output.js'
import { hasUnapplied } from '../patches/applied.js'
import { findAddress, releaseAddress } from '../remote/address.js'
import { renderRuns, summarise } from './runs.js'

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
  const runs = names.length > 0 ? named(runsDir, names, flags) : await withoutUnapplied(old(runsDir, flags))
  const summaries = await summarise(runs)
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

function named(runsDir: string, names: string[], { olderThan, keep }: PruneFlags): StoredRun[] {
  if (olderThan !== undefined || keep !== undefined)
    throw new CordonError('usage', 'Name the runs to delete, or give --older-than and --keep, but not both.')
  const runs = new Map(names.map((name) => findRun(runsDir, name)).map((run) => [run.runId, run]))
  for (const { runDir } of runs.values()) {
    const owner = liveOwner(runDir)
    if (owner) throw busy(owner)
  }
  return [...runs.values()]
}

function old(runsDir: string, { keep, olderThan = keep === undefined ? DEFAULT_AGE_MS : 0 }: PruneFlags): StoredRun[] {
  const before = olderThan === 0 ? Infinity : Date.now() - olderThan
  // A run that cannot be looked into has no known age, and no known owner.
  return listRuns(runsDir)
    .slice(keep)
    .filter(({ runDir, changedAt }) => changedAt > 0 && changedAt <= before && !liveOwner(runDir))
}

async function withoutUnapplied(runs: StoredRun[]): Promise<StoredRun[]> {
  const spent: StoredRun[] = []
  for (const run of runs) {
    if (!(await hasUnapplied(run.runDir))) spent.push(run)
    else tell(`Run ${run.runId} stays, for a patch that was never applied. To delete it: cordon prune ${run.runId}`)
  }
  return spent
}

async function seekConsent(runs: number): Promise<void> {
  const what = `${count(runs, 'run')}, with every saved result and patch`
  if (!hasTerminal()) throw new CordonError('not-approved', `This would delete ${what}. Pass --yes to do so.`)
  if (!(await confirm(`Delete ${what}?`))) throw new CordonError('not-approved', 'Nothing was deleted.')
}
