// Which of a run's patches have landed in any checkout. Until one has, the run holds the only copy of that work.
import { appendFileSync, existsSync, readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { PRIVATE_FILE } from '../../journal/folder.js'
import { patchesWorthKeeping, type StoredPatch } from './stored.js'

const listFile = (runDir: string): string => join(runDir, 'patches', 'applied')

export function noteApplied(runDir: string, patches: StoredPatch[]): void {
  const names = patches.map(({ file }) => `${basename(file)}\n`)
  appendFileSync(listFile(runDir), names.join(''), { mode: PRIVATE_FILE })
}

/** Whether any attempt has a patch that never landed. Where damage hides the answer, it is yes. */
export async function hasUnapplied(runDir: string): Promise<boolean> {
  if (!existsSync(join(runDir, 'patches'))) return false
  try {
    const applied = new Set(existsSync(listFile(runDir)) ? readFileSync(listFile(runDir), 'utf8').split('\n') : [])
    return (await patchesWorthKeeping(runDir)).some(({ file }) => !applied.has(basename(file)))
  } catch {
    return true
  }
}
