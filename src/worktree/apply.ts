import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { messageOf } from '../contract/errors.js'
import { borrowedGit, borrowRepository, findProject, type Project, requireCommit } from './borrowed-repository.js'
import type { Git } from './git.js'
import { type Change, type Entry, type GitPath, parseChanges, readablePath, splitFields } from './git-paths.js'
import { type MergeTools, mergeFile, sameEntry } from './merge.js'
import { makeScratch, removeScratch } from './scratch.js'
import { WorkingFiles } from './working-files.js'

export interface PatchToApply {
  /** Names the patch in conflict markers. */
  name: string
  file: string
  /** The commit that its worktree began from. */
  head: string
}

export interface ApplyOptions {
  cwd: string
  /** Whether no patch may touch this path, given from the repository's root. */
  isProtected(path: string): boolean
  /** Writes text conflicts into the files, where otherwise their patch is left out. */
  markers?: boolean
  dryRun?: boolean
}

/** `present`: the files already had it. Nothing of a `conflict` or `refused` patch is written. */
export type ApplyStatus = 'applied' | 'present' | 'marked' | 'conflict' | 'refused'

export interface ApplyResult {
  status: ApplyStatus
  problems: { path?: string; reason: string }[]
}

/**
 * Merges patches, in order and each whole or not at all, into the working files of the repository at `cwd`. Its index
 * and the rest of `.git` stay as they are.
 */
export async function applyPatches(patches: PatchToApply[], options: ApplyOptions): Promise<ApplyResult[]> {
  const [first] = patches
  if (!first) return []
  const project = await findProject(options.cwd)
  const scratch = await makeScratch()
  try {
    await borrowRepository(project, scratch, first.head, await checkoutSettings(project))
    const git = await borrowedGit(project, scratch, project.root)
    for (const head of new Set(patches.map((patch) => patch.head))) await requireCommit(git, project, head)

    const unpacked: (Change[] | ApplyResult)[] = []
    for (const patch of patches) unpacked.push(await unpack(git, join(scratch, 'patched'), patch, options))
    const files = await WorkingFiles.read(git, project.root, unpacked.filter((each) => Array.isArray(each)).flat())

    const results: ApplyResult[] = []
    for (const [at, { name }] of patches.entries()) {
      const each = unpacked[at] as Change[] | ApplyResult
      results.push(Array.isArray(each) ? await mergePatch(each, files, { git, scratch, name }, options) : each)
    }
    if (!options.dryRun) await files.write(join(scratch, 'merged'))
    return results
  } finally {
    await removeScratch(scratch)
  }
}

/** The settings that say how this checkout's files differ from what is committed. None can name a program. */
async function checkoutSettings({ git }: Project): Promise<string> {
  const keys = '^core\\.(autocrlf|eol|filemode|symlinks)$'
  const { output } = await git(['config', '-z', '--get-regexp', keys], { accept: (status) => status === 1 })
  return splitFields(output)
    .filter((setting) => /^core\.\w+\n\w+$/.test(setting))
    .map((setting) => `[core]\n${setting.slice('core.'.length).replace('\n', ' = ')}\n`)
    .join('')
}

/** The files that a patch changes, by git's own reading of it, which refuses paths in `.git` or outside the repository. */
async function unpack(
  git: Git,
  indexFile: string,
  { file, head }: PatchToApply,
  { isProtected }: ApplyOptions,
): Promise<Change[] | ApplyResult> {
  const env = { GIT_INDEX_FILE: indexFile }
  await git(['read-tree', head], { env })
  try {
    await git(['apply', '--cached', '--whitespace=nowarn'], { env, input: await readFile(file) })
  } catch (error) {
    return { status: 'refused', problems: [{ reason: `the patch is missing or unsound: ${messageOf(error)}` }] }
  }
  const changes = parseChanges((await git(['diff-index', '--cached', '--raw', '-z', head, '--'], { env })).output)
  const problems = changes.flatMap((change) => {
    const path = readablePath(change.path)
    if (isProtected(path)) return { path, reason: 'it configures git or an agent, so it can run commands' }
    return [change.before, change.after].some((entry) => entry?.mode === '160000')
      ? { path, reason: 'it is a submodule' }
      : []
  })
  return problems.length > 0 ? { status: 'refused', problems } : changes
}

async function mergePatch(
  changes: Change[],
  files: WorkingFiles,
  tools: MergeTools,
  { markers }: ApplyOptions,
): Promise<ApplyResult> {
  const update = new Map<GitPath, Entry | undefined>()
  const problems: ApplyResult['problems'] = []
  let marked = 0
  for (const change of changes) {
    const ours = files.get(change.path)
    const merge = await mergeFile(change, ours, tools)
    if (merge.conflict === undefined) {
      if (!sameEntry(merge.entry, ours)) update.set(change.path, merge.entry)
      continue
    }
    problems.push({ path: readablePath(change.path), reason: merge.conflict })
    if (markers && merge.marked) {
      update.set(change.path, merge.marked)
      marked++
    }
  }
  for (const path of files.obstructed(update)) {
    problems.push({ path: readablePath(path), reason: 'a file, folder or link is in its way' })
  }
  if (problems.length > marked) return { status: 'conflict', problems }
  files.update(update)
  return { status: marked > 0 ? 'marked' : update.size > 0 ? 'applied' : 'present', problems }
}
