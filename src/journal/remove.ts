// Deleting a run writes no file, so it works on a full disk, and a kill part-way leaves no half of a run to resume.
import { renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { messageOf } from '../common/text.js'
import { CordonError } from '../contract/errors.js'
import { makeWritable } from '../process/scratch.js'
import { busy, liveOwner } from './lock.js'
import { runsDirEntries } from './runs.js'

/** No run's id holds a dot, so a folder with this ending is never listed. */
const REMOVED = '.removed'

/** Throws `run-busy` or `file-unwritable`. */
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
    throw new CordonError('file-unwritable', `${folder} cannot be deleted: ${messageOf(cause)}.`, { cause })
  }
}
