// Which of a run's patches have landed in any checkout. Until one has, the run holds the only copy of that work.
import { existsSync, readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { replaceFile } from '../../common/replace-file.js'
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
