// The record of a run's applies: which patches have landed in any checkout, and which applies were cut short. Until a
// patch has landed, the run holds the only copy of that work.

import { existsSync, readFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import * as z from 'zod/mini'
import { parseJson } from '../../common/json-file.js'
import { replaceFile } from '../../common/replace-file.js'
import { messageOf } from '../../common/text.js'
import { CordonError, cordonError } from '../../contract/errors.js'
import { lockRun } from '../../journal/lock.js'
import { listStoredRuns, type StoredRun } from '../../journal/runs.js'
import { settleAll } from '../../worktree/apply.js'
import { landingSchema } from '../../worktree/landing.js'
import { Ledger } from '../../worktree/ledger.js'
import { patchesWorthKeeping, type RunPatch } from './stored.js'

const listFile = (runDir: string): string => join(runDir, 'patches', 'applied')

function appliedNames(runDir: string): string[] {
  return existsSync(listFile(runDir)) ? readFileSync(listFile(runDir), 'utf8').split('\n').filter(Boolean) : []
}

export function noteApplied(runDir: string, patches: RunPatch[]): void {
  const names = new Set([...appliedNames(runDir), ...patches.map(({ file }) => basename(file))])
  replaceFile(listFile(runDir), `${[...names].join('\n')}\n`)
}

/** Whether any attempt has a patch that never landed. Where damage hides the answer, it is yes. */
export async function hasUnapplied(runDir: string): Promise<boolean> {
  if (!existsSync(join(runDir, 'patches'))) return false
  try {
    const applied = new Set(appliedNames(runDir))
    return (await patchesWorthKeeping(runDir)).some(({ file }) => !applied.has(basename(file)))
  } catch {
    return true
  }
}

// One file holds both, so that one rename ends a landing and records what it landed.
const storedSchema = z.catchall(z.object({ unfinished: z.optional(z.array(landingSchema)) }), z.string())

/** The run's ledger, which stores itself. Throws `journal-damaged`. */
export function openLedger(runDir: string, again: boolean | undefined): Ledger {
  const file = join(runDir, 'patches', 'ledger.json')
  const fix = 'Delete it to go on; patches that have landed are then merged anew.'
  const { data } = storedSchema.safeParse(
    existsSync(file) ? parseJson(readFileSync(file, 'utf8'), file, 'journal-damaged', fix) : {},
  )
  if (!data) throw cordonError('journal-damaged', `${file} is not a record of applied patches. ${fix}`)
  const { unfinished, ...landed } = data
  return new Ledger(landed, again, unfinished, (stored) => replaceFile(file, JSON.stringify(stored)))
}

/** The checkouts in which an apply of the run has begun and has not landed. A ledger that cannot be read names none. */
export function halfApplied(runDir: string): string[] {
  try {
    const { unfinished } = openLedger(runDir, false)
    return unfinished.filter(({ root, stage }) => stage !== 'landed' && existsSync(root)).map(({ root }) => root)
  } catch {
    return []
  }
}

/** A second apply would take the first one's work for what a kill had left, and undo it. Returns how to let go. */
export function lockLedger(runDir: string): () => void {
  try {
    return lockRun(join(runDir, 'patches'))
  } catch (cause) {
    if (cause instanceof CordonError)
      throw new CordonError(cause.code, `Another process is applying run ${basename(runDir)}. Wait for it.`)
    throw cordonError('file-unwritable', `Nothing was applied, since ${runDir} cannot be written: ${messageOf(cause)}.`)
  }
}

/**
 * Undoes what killed applies of the runs beside `runDir` left in `root`, so that nothing builds on half of an apply. A
 * killed one is on record only with its own run. Throws `run-busy` if one is still at work.
 */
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
