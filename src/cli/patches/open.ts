import { readEvents } from '../../journal/read.js'
import { findRun } from '../../journal/runs.js'
import { stateDirs } from '../../policy/folders.js'
import { tell } from '../output.js'
import { type PatchChoice, type StoredPatches, storedPatches } from './stored.js'

/** Finds a run's patches, and tells the operator what is missing from them. */
export async function openPatches(
  run: string,
  choice: PatchChoice,
): Promise<StoredPatches & { runId: string; runDir: string }> {
  const { runId, runDir } = findRun(stateDirs().runs, run)
  const stored = await storedPatches(runDir, readEvents(runDir), choice)
  if (stored.patches.length === 0)
    tell("The run has no patches. Only an agent that changes files under isolation: 'worktree' leaves one.")
  for (const note of stored.notes) tell(note)
  return { ...stored, runId, runDir }
}
