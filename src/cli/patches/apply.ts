import { count, printableLine } from '../../contract/text.js'
import { type LandedPatch, type LandOptions, landStored } from '../../run/patches/land.js'
import { EXIT } from '../exit.js'
import { print, printJson, tell } from '../output.js'
import { agentName } from '../render/figures.js'
import { openPatches } from './open.js'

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
