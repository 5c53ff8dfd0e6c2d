import { type PatchChoice, type StoredPatches, storedPatches } from '../../run/patches/stored.js'
import { tell } from '../output.js'
import { targetRun } from '../remote/target.js'

/** Finds a run's patches, and tells the operator what is missing from them. */
export async function openPatches(
  run: string,
  choice: PatchChoice,
): Promise<StoredPatches & { runId: string; runDir: string }> {
  const { runId, runDir } = await targetRun(run)
  const stored = await storedPatches(runDir, choice)
  if (stored.patches.length === 0)
    tell(
      `${stored.started.attempt > 1 ? `Attempt ${stored.started.attempt}` : 'The run'} has no patches. Only an agent that changes files under isolation: 'worktree' leaves one.`,
    )
  for (const note of stored.notes) tell(note)
  return { ...stored, runId, runDir }
}
