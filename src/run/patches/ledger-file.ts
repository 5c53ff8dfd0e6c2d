import { existsSync, readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import * as z from 'zod/mini'
import { parseJson } from '../../common/json-file.js'
import { replaceFile } from '../../common/replace-file.js'
import { messageOf } from '../../common/text.js'
import { CordonError } from '../../contract/errors.js'
import { lockRun } from '../../journal/lock.js'
import { landingSchema } from '../../worktree/landing.js'
import { Ledger } from '../../worktree/ledger.js'

// One file holds both, so that one rename ends a landing and records what it landed.
const storedSchema = z.catchall(z.object({ unfinished: z.optional(z.array(landingSchema)) }), z.string())

/** The run's ledger, which stores itself. Throws `journal-damaged`. */
export function openLedger(runDir: string, again: boolean | undefined): Ledger {
  const file = join(runDir, 'patches', 'ledger.json')
  const fix = 'Delete it to go on; patches that have landed are then merged anew.'
  const { data } = storedSchema.safeParse(
    existsSync(file) ? parseJson(readFileSync(file, 'utf8'), file, 'journal-damaged', fix) : {},
  )
  if (!data) throw new CordonError('journal-damaged', `${file} is not a record of applied patches. ${fix}`)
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
    throw new CordonError(
      'file-unwritable',
      `Nothing was applied, since ${runDir} cannot be written: ${messageOf(cause)}.`,
    )
  }
}
