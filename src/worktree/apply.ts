import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { messageOf } from '../common/text.js'
import { cordonError } from '../contract/errors.js'
import {
  borrowedGit,
  borrowRepository,
  checkoutSettings,
  findProject,
  requireCommit,
} from '../git/borrowed-repository.js'
import type { Git } from '../git/git.js'
import { type Entry, type GitPath, LINK, readablePath, sameEntry, type TreeChange } from '../git/paths.js'
import { makeScratch, removeScratch } from '../process/scratch.js'
import { land, settleLanding } from './landing.js'
import type { Ledger } from './ledger.js'
import { type PatchRefusal, type PatchToApply, type Problem, unpackPatch } from './unpack.js'
import { WorkingFiles } from './working-files.js'

export interface MergeOptions {
  cwd: string
  refusal: PatchRefusal
  /** Gains what lands now. */
  ledger: Ledger
  /** Writes text conflicts into the files, where otherwise their patch is left out. */
  markers?: boolean
  dryRun?: boolean
}

/** `present` had landed before. Nothing of a `conflict` or `refused` patch is written. */
export type ApplyStatus = 'applied' | 'present' | 'marked' | 'conflict' | 'refused'

export interface ApplyResult {
  status: ApplyStatus
  problems: Problem[]
}

/**
 * Merges patches, in order and each whole or not at all, into the working files of the repository at `cwd`. Its index
 * and the rest of `.git` stay as they are. It first undoes what an apply that was killed has left there.
 */
export async function mergePatches(patches: PatchToApply[], options: MergeOptions): Promise<ApplyResult[]> {
  const [first] = patches
  if (!first) return []
  const project = await findProject(options.cwd)
  const { ledger, dryRun } = options
  if (!dryRun) settleAll(project.root, ledger)
  const scratch = await makeScratch()
  try {
    await borrowRepository(project, scratch, first.head, await checkoutSettings(project))
    const git = await borrowedGit(project, scratch, project.root)
    for (const head of new Set(patches.map((patch) => patch.head))) await requireCommit(git, project, head)

    const unpacked: { name: string; changes: TreeChange[]; refused: Problem[] }[] = []
    for (const patch of patches) {
      unpacked.push({ name: patch.name, ...(await unpackPatch(git, join(scratch, 'patched'), patch, options.refusal)) })
    }
    const touched = unpacked.flatMap(({ changes }) => changes)
    const files = await WorkingFiles.read(git, project, touched).catch((cause: unknown) => {
      throw cordonError('file-unreadable', `Nothing was applied, since a file cannot be read: ${messageOf(cause)}.`)
    })

    const results: ApplyResult[] = []
    for (const { name, changes, refused } of unpacked) {
      if (refused.length > 0) results.push({ status: 'refused', problems: refused })
      else results.push(await mergePatch(changes, files, { git, scratch, name }, options))
    }
    if (dryRun) return results
    const changes = await files.changes(scratch)
    uninterrupted(() => land(project.root, changes, ledger))
    return results
  } finally {
    await removeScratch(scratch)
  }
}

/** Undoes, or clears up after, each of a ledger's unfinished landings in one checkout. */
export function settleAll(root: string, ledger: Ledger): void {
  for (const landing of ledger.unfinished)
    if (landing.root === root) uninterrupted(() => settleLanding(landing, ledger))
}

/** While a signal has a listener, it cannot end the process in the middle of synchronous work. */
function uninterrupted(work: () => void): void {
  const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const
  const ignore = (): void => {}
  for (const signal of signals) process.on(signal, ignore)
  try {
    work()
  } finally {
    for (const signal of signals) process.off(signal, ignore)
  }
}

async function mergePatch(
  changes: TreeChange[],
  files: WorkingFiles,
  tools: MergeTools,
  { ledger, markers }: MergeOptions,
): Promise<ApplyResult> {
  const update = new Map<GitPath, Entry | undefined>()
  const merged: TreeChange[] = []
  const marked: Problem[] = []
  const conflicts: Problem[] = []
  for (const change of changes) {
    const path = readablePath(change.path)
    const ours = files.get(change.path)
    if (ledger.hasLanded(files.root, change, files.onDisk(change.path))) {
      const isUnresolved = !sameEntry(ours, change.after) && (await holdsMarkers(ours, tools))
      if (isUnresolved) marked.push({ path, reason: 'its conflict markers are still there' })
      continue
    }
    const { entry, conflict }: Merge =
      !change.after && files.isLeftOut(change.path)
        ? { conflict: 'the patch deletes or moves it, but it is outside the sparse checkout' }
        : await mergeFile(change, ours, tools)
    if (conflict !== undefined) (markers && entry ? marked : conflicts).push({ path, reason: conflict })
    if (conflict !== undefined && !entry) continue
    if (!sameEntry(entry, ours)) update.set(change.path, entry)
    merged.push(change)
  }
  for (const path of files.obstructed(update)) {
    conflicts.push({ path: readablePath(path), reason: 'a file, folder or link is in its way' })
  }
  if (conflicts.length > 0) return { status: 'conflict', problems: [...conflicts, ...marked] }
  files.update(update)
  for (const change of merged) ledger.record(files.root, change, files.onDisk(change.path))
  return { status: marked.length > 0 ? 'marked' : update.size > 0 ? 'applied' : 'present', problems: marked }
}

const OURS = 'your tree'

export interface Merge {
  /** What the file becomes, or nothing when it goes. After a conflict, the text with markers, if it can take them. */
  entry?: Entry
  conflict?: string
}

interface MergeTools {
  git: Git
  /** A folder for the three versions. */
  scratch: string
  /** Names the patch's side in conflict markers. */
  name: string
}

/** Merges a patch's change to one file with what has become of that file since the agent saw it. */
async function mergeFile({ before, after }: TreeChange, ours: Entry | undefined, tools: MergeTools): Promise<Merge> {
  if (sameEntry(ours, before) || sameEntry(ours, after)) return { entry: after }
  if (!ours) return { conflict: 'the patch changes it, but it is gone' }
  if (!after) return { conflict: 'the patch deletes or moves it, but it has changed' }
  if ([before, after, ours].some((entry) => entry?.mode === LINK)) return { conflict: 'both sides changed a link' }

  const mode = after.mode === before?.mode ? ours.mode : after.mode
  if (ours.id === before?.id || ours.id === after.id) return { entry: { mode, id: after.id } }
  if (after.id === before?.id) return { entry: { mode, id: ours.id } }

  const { git, scratch, name } = tools
  const [current, original, patched] = await Promise.all([
    copyOut(git, ours, join(scratch, 'ours')),
    copyOut(git, before, join(scratch, 'before')),
    copyOut(git, after, join(scratch, 'after')),
  ])
  // Markers inside markers are beyond fixing.
  if (current.content.includes(`<<<<<<< ${OURS}`)) return { conflict: 'it holds markers of an earlier conflict' }
  const labels = ['-L', OURS, '-L', 'before', '-L', name]
  const { status, output } = await git(['merge-file', '-p', ...labels, current.file, original.file, patched.file], {
    accept: () => true,
  })
  // The status is the number of conflicts, up to 127.
  if (status > 127) return { conflict: 'both sides changed a binary file' }
  const stored = await git(['hash-object', '-w', '--no-filters', '--stdin'], { input: output })
  const entry = { mode, id: stored.output.toString().trim() }
  if (status === 0) return { entry }
  return { conflict: before ? 'both sides changed the same lines' : 'both sides created it', entry }
}

/** Whether a file still has the conflict markers that this patch left in it. */
async function holdsMarkers(entry: Entry | undefined, { git, name }: MergeTools): Promise<boolean> {
  const content = await contentOf(git, entry)
  return ['\n', '\r'].some((end) => content.includes(`>>>>>>> ${name}${end}`))
}

async function contentOf(git: Git, entry: Entry | undefined): Promise<Buffer> {
  return entry ? (await git(['cat-file', 'blob', entry.id])).output : Buffer.alloc(0)
}

async function copyOut(git: Git, entry: Entry | undefined, file: string): Promise<{ file: string; content: Buffer }> {
  const content = await contentOf(git, entry)
  await writeFile(file, content)
  return { file, content }
}
