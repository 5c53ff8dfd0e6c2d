import { readFile } from 'node:fs/promises'
import { count, messageOf, printable, printableLine } from '../../common/text.js'
import { cordonError } from '../../contract/errors.js'
import { EXIT } from '../../operator/exit.js'
import { print, printJson, tell } from '../../operator/output.js'
import { targetRun } from '../../operator/target-run.js'
import { type LandedPatch, type LandOptions, landStored } from '../../run/patches/land.js'
import { type PatchChoice, type RunPatch, type RunPatches, storedPatches } from '../../run/patches/stored.js'
import { agentName } from '../../views/text/figures.js'

export interface DiffFlags extends PatchChoice {
  stat?: boolean
  json?: boolean
}

// Git's encoding of a binary file's two sides, which tells a reader nothing.
const BINARY_DATA = /(?<=\nGIT binary patch\n)(?:(?:literal|delta) \d+\n(?:[^\n]+\n)*\n){1,2}/g

export async function showPatches(run: string, flags: DiffFlags): Promise<void> {
  const { runId, started, patches } = await openPatches(run, flags)
  if (flags.json) {
    return printJson({
      runId,
      attempt: started.attempt,
      patches: patches.map(({ name: _, file, ...rest }) => ({ ...rest, path: file })),
    })
  }
  for (const patch of patches) {
    print(
      `# Agent ${agentName(patch)}${patch.failure ? ` failed (${patch.failure}): not applied unless asked for` : ''}`,
    )
    if (flags.stat) for (const file of patch.files) print(`  ${printableLine(file, 4096)}`)
    else {
      const content = await read(patch)
      // A pipe gets the exact bytes, which git can apply.
      process.stdout.write(process.stdout.isTTY ? printable(String(content).replace(BINARY_DATA, '')) : content)
    }
  }
}

function read(patch: RunPatch): Promise<Buffer> {
  return readFile(patch.file).catch((error: unknown) => {
    const fix = 'Show the others with --agent.'
    throw cordonError('journal-damaged', `The patch of ${patch.name} cannot be read: ${messageOf(error)}. ${fix}`)
  })
}

export interface ApplyFlags extends LandOptions {
  json?: boolean
}

const WORDS: Record<LandedPatch['status'], { said: string; next?: string }> = {
  applied: { said: 'applied' },
  present: { said: 'already applied', next: 'To merge a patch anew after undoing it by hand, add --again.' },
  marked: { said: 'applied with conflict markers', next: 'Resolve the markers in the files named above.' },
  conflict: {
    said: 'in conflict',
    next: 'A patch in conflict stays with the run. Add --markers to resolve it in the files, or see it with "cordon diff".',
  },
  refused: { said: 'refused', next: 'To take a refused patch, read it with "cordon diff" and give it to "git apply".' },
  skipped: { said: 'skipped', next: "To take a failed agent's patch, name it with --agent, or add --include-failed." },
}

export async function landPatches(run: string, flags: ApplyFlags): Promise<void> {
  const { runId, runDir, ...stored } = await openPatches(run, flags)
  const { root, patches } = await landStored(runDir, stored, flags, (note) => tell(printableLine(note, 2000)))
  if (patches.some(({ status }) => ['marked', 'conflict', 'refused'].includes(status))) process.exitCode = EXIT.failed
  if (flags.json) printJson({ runId, attempt: stored.started.attempt, root, dryRun: flags.dryRun ?? false, patches })
  else if (patches.length > 0) report(patches, root, flags)
}

function report(rows: LandedPatch[], root: string, { dryRun }: ApplyFlags): void {
  for (const { status, problems, ...patch } of rows.filter((row) => row.problems.length > 0)) {
    print(`Agent ${agentName(patch)}: ${WORDS[status].said}`)
    for (const { path, reason } of problems) print(`  ${printableLine(path ? `${path}: ${reason}` : reason, 1000)}`)
  }
  const tally = Object.entries(WORDS)
    .map(([status, words]) => ({ ...words, total: rows.filter((row) => row.status === status).length }))
    .filter(({ total }) => total > 0)
  const totals = tally.map(({ total, said }) => count(total, said, said)).join(', ')
  print(`${count(rows.length, 'patch', 'patches')} for ${printableLine(root, 1000)}: ${totals}.`)
  if (dryRun) print('This was a dry run: nothing was written.')
  for (const { next } of tally) if (next) print(next)
}

/** Finds a run's patches, and tells the operator what is missing from them. */
async function openPatches(run: string, choice: PatchChoice): Promise<RunPatches & { runId: string; runDir: string }> {
  const { runId, runDir } = await targetRun(run)
  const stored = await storedPatches(runDir, choice)
  if (stored.patches.length === 0)
    tell(
      `${stored.started.attempt > 1 ? `Attempt ${stored.started.attempt}` : 'The run'} has no patches. Only an agent that changes files under isolation: 'worktree' leaves one.`,
    )
  for (const note of stored.notes) tell(note)
  return { ...stored, runId, runDir }
}
