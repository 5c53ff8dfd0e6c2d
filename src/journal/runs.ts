import { existsSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { CordonError } from '../contract/errors.js'
import { journalFile } from './folder.js'

export interface StoredRun {
  runId: string
  runDir: string
  /** When its latest attempt began, in milliseconds since 1970. */
  startedAt: number
  /** When its journal was last written. */
  changedAt: number
}

/** The runs in a folder, the one that was last started or resumed first. */
export function listRuns(runsDir: string): StoredRun[] {
  const folders = existsSync(runsDir) ? readdirSync(runsDir, { withFileTypes: true }) : []
  return folders
    .filter((entry) => entry.isDirectory())
    .flatMap(({ name: runId }) => {
      const runDir = join(runsDir, runId)
      const journal = statSync(journalFile(runDir), { throwIfNoEntry: false })
      if (!journal) return []
      // Each attempt adds a lock. By the journal's time, `last` would jump between two live runs.
      const locks = statSync(join(runDir, 'locks'), { throwIfNoEntry: false })
      return [{ runId, runDir, startedAt: (locks ?? journal).mtimeMs, changedAt: journal.mtimeMs }]
    })
    .sort((left, right) => right.startedAt - left.startedAt)
}

/** The run that a person means by its id, the start of its id, or `last`. */
export function findRun(runsDir: string, wanted: string): StoredRun {
  const runs = listRuns(runsDir)
  const exact = wanted === 'last' ? runs[0] : runs.find(({ runId }) => runId === wanted)
  const [found, ...others] = exact ? [exact] : runs.filter(({ runId }) => wanted !== '' && runId.startsWith(wanted))
  if (found && others.length === 0) return found
  if (found)
    throw new CordonError('ambiguous-run', `${others.length + 1} runs begin with "${wanted}". Give more of the id.`)
  const problem = runs.length === 0 ? `There is no run in ${runsDir} yet.` : `No run is named "${wanted}".`
  throw new CordonError('unknown-run', `${problem} \`cordon runs\` lists them.`)
}
