// What an agent did in its worktree that a patch cannot hold. The worktree is about to be deleted, so none of it may
// go unsaid. The agent's own repositories are only ever read as data: git never runs with their configuration.

import { readdirSync } from 'node:fs'
import { delimiter, join, resolve } from 'node:path'
import { tried } from '../common/peek.js'
import { smallText } from '../common/repository.js'
import type { Git } from '../git/git.js'
import {
  asGitPath,
  bytesOf,
  type GitPath,
  isAtOrBelow,
  named,
  parseIndex,
  readablePath,
  SUBMODULE,
  splitFields,
  statInside,
} from '../git/paths.js'
import { gitFile } from './agent-refs.js'
import type { Submodule } from './submodules.js'
import type { Lent } from './untracked.js'

export interface LeftOut {
  /** Edits of the project's own files are missing, so the call has failed. */
  fault?: string
  /** Things that are often left behind on purpose, such as a build's output. */
  warnings: string[]
}

interface Checkout {
  git: Git
  gitDir: string
  tree: string
  head: string
  /** Files of `head` that were not checked out. */
  unfetched: GitPath[]
  submodules: Submodule[]
  lent: Lent
  /** Has a pattern for each path that was lent. */
  lentList: string
  /** The agent's branches and stash that the project does not get, with their commits. */
  refs: Map<GitPath, string>
}

/** What running tests or installing leaves behind, and nobody misses. */
const CACHES = [
  ...['__pycache__', '*.py[co]', '*.egg-info', '.*_cache', '.hypothesis', '.tox', '.nox', '.venv'],
  ...['.coverage', '.coverage.*', '.nyc_output', 'coverage/'],
  ...['node_modules', '.cache', '.*-cache', '.eslintcache', '*.tsbuildinfo', '.turbo', '.next', '.vite', '.vitest'],
  ...['target/', '.gradle', '.build', '_build', '.dart_tool', 'obj/', '*.o', '*.class', '.phpunit.*'],
].map((pattern) => `--exclude=${pattern}`)

/** Call it once everything is staged. */
export async function findLeftOut(checkout: Checkout): Promise<LeftOut> {
  const { git, tree, unfetched, submodules, lent, lentList } = checkout
  const [index, untracked] = await Promise.all([
    git(['ls-files', '--stage', '-z']),
    git(['ls-files', '-z', '--others', '--directory', '--no-empty-directory', ...CACHES, `--exclude-from=${lentList}`]),
  ])
  const inSubmodules: GitPath[] = []
  const commits = new Map(submodules.map(({ path, commit }) => [path, commit]))
  for (const [path, { mode, id }] of parseIndex(index.output)) if (mode === SUBMODULE) commits.set(path, id)
  for (const [path, commit] of commits) inSubmodules.push(...(await submoduleEdits(checkout, path, commit)))
  const editedCopies = [...lent.copies]
    .filter(([path, { ctimeMs }]) => statInside(tree, asGitPath(path))?.ctimeMs !== ctimeMs)
    .map(([path]) => asGitPath(path))
  const isLent = isAtOrBelow(lent.paths.map(asGitPath))
  const overUnfetched = unfetched.filter((path) => statInside(tree, path))
  const faults = [
    ...told(
      inSubmodules.filter((path) => !isLent(path)),
      (names) => `edits inside a submodule (${names}). Run the workflow in that submodule instead.`,
    ),
    ...told(
      overUnfetched,
      (names) => `files that this partial clone has not fetched (${names}). Check them out first.`,
    ),
  ]
  const warnings = [
    ...told(splitFields(untracked.output), (names) => `files that git ignores (${names}).`),
    ...told(editedCopies, (names) => `its edits to untracked files that it was given (${names}).`),
    ...told(otherBranches(checkout), (names) => `branches or stashes that were not checked out at its end (${names}).`),
  ]
  return {
    fault:
      faults.length > 0 ? `Not all the agent's work was kept. A patch cannot hold ${faults.join(' Nor ')}` : undefined,
    warnings: warnings.map((what) => `A worktree agent's patch leaves out ${what}`),
  }
}

function told(paths: GitPath[], say: (names: string) => string): string[] {
  return paths.length === 0 ? [] : [say(named(paths.map(readablePath)))]
}

/** A submodule may start as an empty folder. Checking out its recorded commit there is no edit. */
async function submoduleEdits({ git, gitDir, tree }: Checkout, path: GitPath, commit: string): Promise<GitPath[]> {
  if (!statInside(tree, path)?.isDirectory() || readdirSync(bytesOf(tree, path)).length === 0) return []
  const folder = join(tree, readablePath(path))
  const pointer = /^gitdir: (.+)/.exec(tried(() => smallText(join(folder, '.git'), 4096)) ?? '')?.[1]
  const objects = join(resolve(folder, pointer ?? '.git'), 'objects')
  const env = {
    GIT_WORK_TREE: folder,
    GIT_INDEX_FILE: join(gitDir, 'submodule-index'),
    GIT_ALTERNATE_OBJECT_DIRECTORIES: objects.includes(delimiter) ? undefined : objects,
  }
  const { status } = await git(['read-tree', commit], { env, accept: () => true })
  if (status !== 0 || !statInside(tree, `${path}/.git`)) await git(['read-tree', '--empty'], { env })
  const { output } = await git(['ls-files', '-z', '--modified', '--others', '--exclude-standard', ...CACHES], { env })
  return splitFields(output).map((inner) => `${path}/${inner}`)
}

function otherBranches({ tree, head, refs }: Checkout): GitPath[] {
  const current = gitFile(tree, 'HEAD').trim()
  const known = [head, refs.get(current.slice('ref: '.length)) ?? current]
  return [...refs].filter(([, commit]) => !known.includes(commit)).map(([ref]) => ref.replace(/^refs\/(heads\/)?/, ''))
}
