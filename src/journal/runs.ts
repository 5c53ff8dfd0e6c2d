import { type Dirent, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { messageOf } from '../common/text.js'
import { CordonError } from '../contract/errors.js'
import { isRunId, journalFile } from './folder.js'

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
    throw new CordonError('ambiguous-run', message)
  }
  const mend = runs.length === 0 ? 'It holds none yet.' : '`cordon runs` lists the stored ones.'
  throw new CordonError('unknown-run', `There is no run "${name}" in ${runsDir}. ${mend}`)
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

export function runsDirEntries(runsDir: string): Dirent[] {
  try {
    return readdirSync(runsDir, { withFileTypes: true })
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === 'ENOENT') return []
    throw new CordonError('journal-unreadable', `The runs in ${runsDir} cannot be listed: ${messageOf(cause)}.`)
  }
}
