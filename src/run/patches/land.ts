// Applies a stored run's patches and keeps the record of it, for `cordon apply` and for the library. It prints nothing.
import { resolve } from 'node:path'
import { messageOf } from '../../common/text.js'
import { projectRoot, realPath } from '../../policy/folders.js'
import { type ApplyResult, type ApplyStatus, mergePatches } from '../../worktree/apply.js'
import type { PatchRefusal } from '../../worktree/unpack.js'
import { lockLedger, noteApplied, openLedger, undoOtherApplies } from './applied.js'
import { refusalFor } from './refusal.js'
import type { PatchChoice, RunPatch, RunPatches } from './stored.js'

export interface LandOptions extends PatchChoice {
  into?: string
  includeFailed?: boolean
  markers?: boolean
  again?: boolean
  dryRun?: boolean
}

export interface LandedPatch extends Pick<RunPatch, 'agentId' | 'label' | 'files'>, Pick<ApplyResult, 'problems'> {
  status: ApplyStatus | 'skipped'
}

type Tell = (note: string) => void

export async function landStored(
  runDir: string,
  { started, patches }: RunPatches,
  flags: LandOptions,
  tell: Tell,
): Promise<{ root: string; patches: LandedPatch[] }> {
  const cwd = realPath(resolve(flags.into ?? started.cwd))
  const root = projectRoot(cwd)
  const wanted = patches.filter(({ failure }) => !failure || flags.includeFailed || flags.agent)
  const { markers, dryRun } = flags
  let judge: PatchRefusal | undefined
  const refusal: PatchRefusal = (path) => {
    judge ??= refusalFor(started, cwd)
    return judge(path)
  }
  const unlock = dryRun || wanted.length === 0 ? undefined : lockLedger(runDir)
  let results: ApplyResult[]
  try {
    if (wanted.length > 0) undoOtherApplies(runDir, root, dryRun, tell)
    const ledger = openLedger(runDir, flags.again)
    if (ledger.unfinished.some((landing) => landing.root === root && landing.stage !== 'landed'))
      tell(`An earlier apply was cut short. What it wrote ${dryRun ? 'would be' : 'is'} undone first.`)
    results = await mergePatches(wanted, { cwd, refusal, ledger, markers, dryRun })
    if (!dryRun) noteLanded(runDir, wanted, results, tell)
  } finally {
    unlock?.()
  }

  const resultOf = new Map(wanted.map((patch, at) => [patch, results[at]]))
  const landed = patches.map((patch): LandedPatch => {
    const { agentId, label, files } = patch
    return { agentId, label, files, ...(resultOf.get(patch) ?? skipped(patch)) }
  })
  return { root, patches: landed }
}

function skipped({ failure }: RunPatch): Pick<LandedPatch, 'status' | 'problems'> {
  return { status: 'skipped', problems: [{ reason: `its agent failed (${failure})` }] }
}

function noteLanded(runDir: string, patches: RunPatch[], results: ApplyResult[], tell: Tell): void {
  const landed = patches.filter((_, at) => ['applied', 'present', 'marked'].includes(results[at]?.status ?? ''))
  try {
    if (landed.length > 0) noteApplied(runDir, landed)
  } catch (error) {
    tell(`warning: The patches have landed, but prune will take them for unapplied: ${messageOf(error)}`)
  }
}
