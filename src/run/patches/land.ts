// Applies a stored run's patches and keeps the record of it, for `cordon apply` and for the library. It prints nothing.

import { existsSync } from 'node:fs'
import { join, relative, resolve, sep } from 'node:path'
import { messageOf } from '../../common/text.js'
import type { RunStarted } from '../../contract/events.js'
import { projectRoot, realPath } from '../../policy/folders.js'
import { pathGuard } from '../../policy/path-guard.js'
import { parseAllowedPath } from '../../policy/path-patterns.js'
import { parseRule } from '../../policy/rules.js'
import { type ApplyResult, type ApplyStatus, mergePatches } from '../../worktree/apply.js'
import type { PatchRefusal } from '../../worktree/unpack.js'
import { lockLedger, noteApplied, openLedger, undoOtherApplies } from './applied.js'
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

// A patch is an agent's work, so it may write only what the run's policy let that agent write.

/** For the checkout that holds the folder `into`, which must exist. */
export function refusalFor({ cwd, policy, lock }: RunStarted, into: string): PatchRefusal {
  // The policy's patterns start in the run's folder, and a patch's paths at the root. Where that folder is gone, `into` stands for it.
  const folder = existsSync(cwd) ? realPath(cwd) : into
  const top = projectRoot(folder)
  const way = relative(top, folder).split(sep).filter(Boolean)
  const escaped = way.map((name) => `${name.replace(/[*?[\]{}\\]/g, '\\$&')}/`).join('')
  const allowed = policy.paths?.map((pattern) => escaped + parseAllowedPath(pattern, cwd))
  const root = projectRoot(into)
  const protectedFolders = lock?.file === undefined ? [] : [resolve(folder, lock.file)]
  const guard = pathGuard(root, { allowed, protectedFolders, original: top })
  const { denial } = pathGuard(folder, { deny: policy.deny?.map((rule) => parseRule(rule)) })
  return (path) => {
    const denied = denial(join(top, path), 'write') ?? denial(join(root, path), 'write')
    const verdict = guard(path, 'write')
    return denied?.reason ?? (verdict.allowed ? undefined : verdict.reason)
  }
}
