import { type Dirent, readdirSync, renameSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { messageOf } from '../common/text.js'
import { CordonError, cordonError } from '../contract/errors.js'
import { makeWritable } from '../process/scratch.js'
import { isRunId, journalFile } from './folder.js'
import { busy, liveOwner } from './lock.js'

export interface StoredRun {
  runId: string
  runDir: string
  /** When its latest attempt began, in milliseconds since 1970. */
  startedAt: number
  /** When its journal was last written. */
  changedAt: number
}

const CANDIDATES_NAMED = 5

/** The runs in a folder, the one that was last started or resumed first. It opens no journal. */
export function listStoredRuns(runsDir: string): StoredRun[] {
  return runsDirEntries(runsDir)
    .filter((entry) => entry.isDirectory() && isRunId(entry.name))
    .flatMap(({ name }) => storedRun(name, join(runsDir, name)) ?? [])
    .sort((left, right) => right.startedAt - left.startedAt)
}

export const meansLast = (name: string): boolean => name.trim().toLowerCase() === 'last'

/** The run that a person means by its id, the start of its id, or `last`, here of any project. Throws `unknown-run` or `ambiguous-run`. */
export function findRun(runsDir: string, name: string): StoredRun {
  const wanted = name.trim().toLowerCase()
  const runs = listStoredRuns(runsDir)
  const exact = meansLast(name) ? runs[0] : runs.find(({ runId }) => runId === name)
  if (exact) return exact
  const matches = runs.filter(({ runId }) => wanted !== '' && runId.toLowerCase().startsWith(wanted))
  if (matches.length === 1) return matches[0] as StoredRun
  if (matches.length > 1) {
    const some = matches.slice(0, CANDIDATES_NAMED).map(({ runId }) => runId)
    const message = `${matches.length} runs begin with "${name}", among them ${some.join(', ')}. Give more of the id.`
    throw cordonError('ambiguous-run', message)
  }
  const fix = runs.length === 0 ? 'It holds none yet.' : '`cordon runs` lists the stored ones.'
  throw cordonError('unknown-run', `There is no run "${name}" in ${runsDir}. ${fix}`)
}

/** `undefined` for a folder with no journal. One that cannot be looked into is a run, and reading it tells why not. */
function storedRun(runId: string, runDir: string): StoredRun | undefined {
  try {
    const journal = statSync(journalFile(runDir), { throwIfNoEntry: false })
    if (!journal) return undefined
    // Each attempt adds a lock. By the journal's time alone, `last` would jump between two live runs.
    const locks = statSync(join(runDir, 'locks'), { throwIfNoEntry: false }) ?? journal
    return { runId, runDir, startedAt: Math.min(locks.mtimeMs, journal.mtimeMs), changedAt: journal.mtimeMs }
  } catch {
    return { runId, runDir, startedAt: 0, changedAt: 0 }
  }
}

function runsDirEntries(runsDir: string): Dirent[] {
  try {
    return readdirSync(runsDir, { withFileTypes: true })
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === 'ENOENT') return []
    throw cordonError('journal-unreadable', `The runs in ${runsDir} cannot be listed: ${messageOf(cause)}.`)
  }
}

/** No run's id holds a dot, so a folder with this ending is never listed. */
const REMOVED = '.removed'

/**
 * It writes no file, so it works on a full disk, and a kill part-way leaves no half of a run to resume.
 * Throws `run-busy` or `file-unwritable`.
 */
export function removeRun(runDir: string): void {
  const refuseIfLive = (folder: string): void => {
    const owner = liveOwner(folder)
    if (!owner) return
    if (folder !== runDir) renameSync(folder, runDir)
    throw busy(owner)
  }
  guarded(runDir, () => {
    refuseIfLive(runDir)
    renameSync(runDir, runDir + REMOVED)
    // A resume may have taken the run between the look and the move. None can from here on.
    refuseIfLive(runDir + REMOVED)
    removeFolder(runDir + REMOVED)
  })
}

/** Finishes what a killed `removeRun` began. */
export function sweepRemoved(runsDir: string): void {
  for (const { name } of runsDirEntries(runsDir)) {
    const folder = join(runsDir, name)
    if (name.endsWith(REMOVED) && !liveOwner(folder)) guarded(folder, () => removeFolder(folder))
  }
}

/** Agents' commands may have left read-only folders in it. */
function removeFolder(folder: string): void {
  makeWritable(folder)
  rmSync(folder, { recursive: true, force: true })
}

function guarded(folder: string, action: () => void): void {
  try {
    action()
  } catch (cause) {
    if (cause instanceof CordonError) throw cause
    throw cordonError('file-unwritable', `${folder} cannot be deleted: ${messageOf(cause)}.`, { cause })
  }
}
