// What an agent did in its worktree that a patch cannot hold. The worktree is about to be deleted, so none of it may
// go unsaid. The agent's own repositories are only ever read as data: git never runs with their configuration.
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { delimiter, join, resolve } from 'node:path'
import { printableLine } from '../contract/text.js'
import type { Git } from './git.js'
import { bytesOf, type GitPath, parseIndex, readablePath, SUBMODULE, splitFields, statInside } from './git-paths.js'

export interface LeftOut {
  /** Edits of the project's own files are missing, so the call has failed. */
  fault?: string
  /** Things that are often left behind on purpose, such as a build's output. */
  warnings: string[]
}

export interface Checkout {
  git: Git
  gitDir: string
  tree: string
  head: string
  /** Files of `head` that were not checked out. */
  unfetched: GitPath[]
}

const NAMED = 5

/** Call it once everything is staged. */
export async function findLeftOut(checkout: Checkout): Promise<LeftOut> {
  const { git, tree, unfetched } = checkout
  const [index, untracked] = await Promise.all([
    git(['ls-files', '--stage', '-z']),
    git(['ls-files', '-z', '--others', '--directory', '--no-empty-directory']),
  ])
  const inSubmodules: GitPath[] = []
  for (const [path, { mode, id }] of parseIndex(index.output)) {
    if (mode === SUBMODULE) inSubmodules.push(...(await submoduleEdits(checkout, path, id)))
  }
  const overUnfetched = unfetched.filter((path) => statInside(tree, path))
  const faults = [
    ...told(
      inSubmodules,
      (names) => `edits inside a submodule (${names}). Run the workflow in that submodule instead.`,
    ),
    ...told(
      overUnfetched,
      (names) => `files that this partial clone has not fetched (${names}). Check them out first.`,
    ),
  ]
  const warnings = [
    ...told(splitFields(untracked.output), (names) => `files that git ignores (${names}).`),
    ...told(otherBranches(checkout), (names) => `branches or stashes that were not checked out at its end (${names}).`),
  ]
  return {
    fault:
      faults.length > 0 ? `Not all the agent's work was kept. A patch cannot hold ${faults.join(' Nor ')}` : undefined,
    warnings: warnings.map((what) => `A worktree agent's patch leaves out ${what}`),
  }
}

function told(paths: GitPath[], say: (names: string) => string): string[] {
  if (paths.length === 0) return []
  const names = paths.slice(0, NAMED).map((path) => printableLine(readablePath(path), 200))
  return [say([...names, ...(paths.length > NAMED ? [`and ${paths.length - NAMED} more`] : [])].join(', '))]
}

/** A submodule starts as an empty folder. An agent that has only checked out its recorded commit there has edited nothing. */
async function submoduleEdits({ git, gitDir, tree }: Checkout, path: GitPath, commit: string): Promise<GitPath[]> {
  if (!statInside(tree, path)?.isDirectory() || readdirSync(bytesOf(tree, path)).length === 0) return []
  const folder = join(tree, readablePath(path))
  const pointer = /^gitdir: (.+)/.exec(smallFile(join(folder, '.git')))?.[1]
  const objects = join(resolve(folder, pointer ?? '.git'), 'objects')
  const env = {
    GIT_WORK_TREE: folder,
    GIT_INDEX_FILE: join(gitDir, 'submodule-index'),
    GIT_ALTERNATE_OBJECT_DIRECTORIES: objects.includes(delimiter) ? undefined : objects,
  }
  const { status } = await git(['read-tree', commit], { env, accept: () => true })
  if (status !== 0 || !statInside(tree, `${path}/.git`)) await git(['read-tree', '--empty'], { env })
  const { output } = await git(['ls-files', '-z', '--modified', '--others', '--exclude-standard'], { env })
  return splitFields(output).map((inner) => `${path}/${inner}`)
}

/** The project's refs were lent as packed ones, so each loose ref is the agent's doing. */
function otherBranches({ tree, head }: Checkout): GitPath[] {
  const refs = (path: GitPath): GitPath[] => {
    const stats = statInside(tree, `.git/${path}`)
    if (!stats?.isDirectory()) return stats ? [path] : []
    return readdirSync(bytesOf(tree, `.git/${path}`), 'latin1').flatMap((name) => refs(`${path}/${name}`))
  }
  const read = (ref: GitPath): string => smallFile(bytesOf(tree, `.git/${ref}`)).trim()
  const current = read('HEAD')
  const known = [head, current.startsWith('ref: ') ? read(current.slice('ref: '.length)) : current]
  return ['refs/heads', 'refs/stash']
    .flatMap(refs)
    .filter((ref) => !known.includes(read(ref)))
    .map((ref) => ref.replace(/^refs\/(heads\/)?/, ''))
}

/** Empty for anything else, such as a pipe, which would never end. */
function smallFile(path: string | Buffer): string {
  try {
    const stats = statSync(path)
    return stats.isFile() && stats.size < 4096 ? readFileSync(path, 'utf8') : ''
  } catch {
    return ''
  }
}
