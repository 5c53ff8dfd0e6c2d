import { resolve } from 'node:path'
import { messageOf } from '../../contract/errors.js'
import { count, printableLine } from '../../contract/text.js'
import { projectRoot, realPath } from '../../policy/folders.js'
import { type ApplyResult, type ApplyStatus, applyPatches } from '../../worktree/apply.js'
import type { Refusal } from '../../worktree/unpack.js'
import { EXIT } from '../exit.js'
import { print, printJson, tell, warn } from '../output.js'
import { agentName } from '../render/figures.js'
import { noteApplied } from './applied.js'
import { undoOtherApplies } from './cut-short.js'
import { lockLedger, openLedger } from './ledger-file.js'
import { openPatches } from './open.js'
import { refusalFor } from './refusal.js'
import type { PatchChoice, StoredPatch } from './stored.js'

export interface ApplyFlags extends PatchChoice {
  into?: string
  includeFailed?: boolean
  markers?: boolean
  again?: boolean
  dryRun?: boolean
  json?: boolean
}

type Status = ApplyStatus | 'skipped'
type Row = Pick<ApplyResult, 'problems'> & { patch: StoredPatch; status: Status }

const WORDS: Record<Status, { said: string; next?: string }> = {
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
  const { runId, runDir, started, patches } = await openPatches(run, flags)
  const cwd = realPath(resolve(flags.into ?? started.cwd))
  const root = projectRoot(cwd)
  const wanted = patches.filter(({ failure }) => !failure || flags.includeFailed || flags.agent)
  const { markers, dryRun } = flags
  let judge: Refusal | undefined
  const refusal: Refusal = (path) => {
    judge ??= refusalFor(started, cwd)
    return judge(path)
  }
  const unlock = dryRun || wanted.length === 0 ? undefined : lockLedger(runDir)
  let results: ApplyResult[]
  try {
    if (wanted.length > 0) undoOtherApplies(runDir, root, dryRun)
    const ledger = openLedger(runDir, flags.again)
    if (ledger.unfinished.some((landing) => landing.root === root && landing.stage !== 'landed'))
      tell(`An earlier apply was cut short. What it wrote ${dryRun ? 'would be' : 'is'} undone first.`)
    results = await applyPatches(wanted, { cwd, refusal, ledger, markers, dryRun })
    if (!dryRun) noteLanded(runDir, wanted, results)
  } finally {
    unlock?.()
  }

  const resultOf = new Map(wanted.map((patch, at) => [patch, results[at]]))
  const rows = patches.map((patch): Row => ({ patch, ...(resultOf.get(patch) ?? skipped(patch)) }))
  if (rows.some(({ status }) => ['marked', 'conflict', 'refused'].includes(status))) process.exitCode = EXIT.failed
  if (flags.json) {
    const listed = rows.map(({ patch: { agentId, label, files }, ...result }) => ({ agentId, label, files, ...result }))
    printJson({ runId, attempt: started.attempt, root, dryRun: flags.dryRun ?? false, patches: listed })
  } else if (rows.length > 0) report(rows, root, flags)
}

function skipped({ failure }: StoredPatch): Omit<Row, 'patch'> {
  return { status: 'skipped', problems: [{ reason: `its agent failed (${failure})` }] }
}

function noteLanded(runDir: string, patches: StoredPatch[], results: ApplyResult[]): void {
  const landed = patches.filter((_, at) => ['applied', 'present', 'marked'].includes(results[at]?.status ?? ''))
  try {
    if (landed.length > 0) noteApplied(runDir, landed)
  } catch (error) {
    warn(`The patches have landed, but prune will take them for unapplied: ${messageOf(error)}`)
  }
}

function report(rows: Row[], root: string, { dryRun }: ApplyFlags): void {
  for (const { patch, status, problems } of rows.filter((row) => row.problems.length > 0)) {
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
