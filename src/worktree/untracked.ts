// What a worktree gets of the project's untracked files: installed dependencies, and what `.worktreeinclude` lists.
// The project chooses both, so nothing is taken through a link, and nothing that the path rules hide.
import { constants, copyFileSync, existsSync, lstatSync, mkdirSync, type Stats } from 'node:fs'
import { dirname, join } from 'node:path'
import { count } from '../common/text.js'
import { cordonError } from '../contract/errors.js'
import type { ProjectRepository } from '../git/borrowed-repository.js'
import { ancestors, asGitPath, isAtOrBelow, joinFields, named, readablePath, splitFields } from '../git/paths.js'
import type { PathGuard } from '../policy/path-guard.js'
import { isDependency, isDependencyIfIgnored, mirror, relink } from './dependencies.js'

export const INCLUDE_LIST = '.worktreeinclude'
const MAX_INCLUDED = { files: 10_000, bytes: 1 << 30 }

/** Paths from the repository's root. */
interface Untracked {
  dependencies: string[]
  included: string[]
}

export interface Lent {
  /** All that was put in the worktree, from its root. */
  paths: string[]
  /** Those of them that stand for a folder of the project's. */
  folders: string[]
  /** The copies, as they were made. */
  copies: Map<string, Stats>
  notices: string[]
}

export function hasIncludeList(root: string): boolean {
  return lstatSync(join(root, INCLUDE_LIST), { throwIfNoEntry: false })?.isFile() === true
}

/** Lists names only, so the project's git starts no filter. */
export async function listUntracked({ git }: ProjectRepository, ...options: string[]): Promise<string[]> {
  return splitFields((await git(['ls-files', '-z', '--others', ...options])).output)
    .map((path) => readablePath(path).replace(/\/$/, ''))
    .filter((path) => !path.includes('\uFFFD'))
}

export async function findDependencies(project: ProjectRepository): Promise<string[]> {
  const all = await listUntracked(project, '--directory')
  const sure = all.filter((path) => isDependency(project.root, path))
  const input = joinFields(all.filter(isDependencyIfIgnored).map((path) => asGitPath(`./${path}`)))
  if (input.length === 0) return sure
  const { output } = await project.git(['check-ignore', '-z', '--stdin'], { input, accept: () => true })
  return [...sure, ...splitFields(output).map((path) => readablePath(path).slice('./'.length))]
}

export async function findUntracked(project: ProjectRepository): Promise<Untracked> {
  const dependencies = await findDependencies(project)
  if (!hasIncludeList(project.root)) return { dependencies, included: [] }
  // These only save git a long walk.
  const passedOver = dependencies.slice(0, 200).map((path) => `:(exclude,literal)${path}`)
  const listed = await listUntracked(project, '--ignored', `--exclude-from=${INCLUDE_LIST}`, '--', ...passedOver)
  const isInstalled = isAtOrBelow(dependencies)
  return { dependencies, included: listed.filter((path) => !isInstalled(path)) }
}

/** Makes the folders above a path. False when something is in its way, or a link is on the way. */
function makeWay(tree: string, path: string): boolean {
  const stat = (each: string): Stats | undefined => lstatSync(join(tree, each), { throwIfNoEntry: false })
  if (ancestors(path).some((folder) => stat(folder)?.isDirectory() === false) || stat(path)) return false
  mkdirSync(join(tree, dirname(path)), { recursive: true })
  return true
}

/** `paths` judges the project's own paths. */
export function lendUntracked(root: string, tree: string, found: Untracked, paths: PathGuard): Lent {
  const lent: Lent = { paths: [], folders: [], copies: new Map(), notices: [] }
  const hidden: string[] = []
  const flags = new Set<string>()
  const isInstalled = new Set(found.dependencies)
  let bytes = 0
  for (const path of [...found.dependencies, ...found.included]) {
    const from = join(root, path)
    const stats = lstatSync(from, { throwIfNoEntry: false })
    const refusal = paths.byName(from, 'read')
    if (refusal && !isInstalled.has(path) && !paths.denial(from, 'read')) {
      hidden.push(path)
      if (refusal.flag) flags.add(refusal.flag)
    }
    // Git lists a repository of its own as one path.
    const isLendable = stats?.isDirectory() ? isInstalled.has(path) : stats?.isFile() || stats?.isSymbolicLink()
    if (refusal || !stats || !isLendable || !existsSync(from) || !makeWay(tree, path)) continue
    lent.paths.push(path)
    if (stats.isSymbolicLink()) relink(root, tree, path)
    else if (stats.isDirectory()) {
      mirror(root, tree, path)
      lent.folders.push(path)
    } else {
      bytes += stats.size
      if (bytes > MAX_INCLUDED.bytes || found.included.length > MAX_INCLUDED.files) {
        const limit = `${count(MAX_INCLUDED.files, 'file')} or 1 GiB`
        throw cordonError('worktree-failed', `${INCLUDE_LIST} lists more than ${limit}. Narrow its patterns.`)
      }
      copyFileSync(from, join(tree, path), constants.COPYFILE_FICLONE)
      lent.copies.set(path, lstatSync(join(tree, path)))
    }
  }
  if (hidden.length > 0) {
    const fix = flags.size > 0 ? ` To give them, add ${[...flags].slice(0, 5).join(' ')}.` : ''
    lent.notices.push(
      `${INCLUDE_LIST} lists files that may hold secrets, which worktrees do not get (${named(hidden)}).${fix}`,
    )
  }
  return lent
}
