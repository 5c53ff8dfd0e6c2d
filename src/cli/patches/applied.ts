// Which of a run's patches have landed in any checkout. Until one has, the run holds the only copy of that work.
import { appendFileSync, existsSync, readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { PRIVATE_FILE } from '../../journal/folder.js'
import { readEvents } from '../../journal/read.js'
import { type StoredPatch, storedPatches } from './stored.js'

const listFile = (runDir: string): string => join(runDir, 'patches', 'applied')

export function noteApplied(runDir: string, patches: StoredPatch[]): void {
  const names = patches.map(({ file }) => `${basename(file)}\n`)
  appendFileSync(listFile(runDir), names.join(''), { mode: PRIVATE_FILE })
}

/** Whether `cordon apply` has any patch left to land. Where damage hides the answer, it is yes. */
export async function hasUnapplied(runDir: string): Promise<boolean> {
  if (!existsSync(join(runDir, 'patches'))) return false
  try {
    const applied = new Set(existsSync(listFile(runDir)) ? readFileSync(listFile(runDir), 'utf8').split('\n') : [])
    const { patches } = await storedPatches(runDir, readEvents(runDir))
    return patches.some(({ file, failure }) => !failure && !applied.has(basename(file)))
  } catch {
    return true
  }
}
