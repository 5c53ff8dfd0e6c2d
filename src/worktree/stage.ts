import { lstat } from 'node:fs/promises'
import { join } from 'node:path'
import type { Git } from '../git/git.js'
import {
  type GitPath,
  isAtOrBelow,
  joinFields,
  parseChanges,
  readablePath,
  SUBMODULE,
  splitFields,
} from '../git/paths.js'

const UNTRACKED = ['ls-files', '-z', '--others', '--exclude-standard']

/**
 * Brings our index up to the files in `tree`. `git add` will not do: it starts git inside each submodule, with
 * whatever configuration the agent left there, and drops the files of a repository that the agent made. What
 * was `lent` to the worktree stays out, whatever the agent has done to the ignore rules.
 */
export async function stageEverything(git: Git, gitDir: string, tree: string, lent: GitPath[]): Promise<void> {
  const [tracked, untracked, forced] = await Promise.all([
    git(['diff-files', '--raw', '-z', '--ignore-submodules=all']).then(({ output }) => parseChanges(output)),
    git(UNTRACKED).then(({ output }) => openNested(git, gitDir, tree, splitFields(output))),
    forceAdded(git, tree),
  ])
  const gone = tracked.filter(({ after }) => !after || after.mode === SUBMODULE).map(({ path }) => path)
  const isGone = new Set(gone)
  const isLent = isAtOrBelow(lent)
  const added = [...untracked, ...forced].filter((path) => !isLent(path))
  const present = [...tracked.map(({ path }) => path), ...added].filter((path) => !isGone.has(path))
  if (gone.length > 0) await git(['update-index', '--force-remove', '-z', '--stdin'], { input: joinFields(gone) })
  if (present.length > 0) {
    await git(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], { input: joinFields(present) })
  }
}

/** Git lists a nested repository as `folder/`. This puts its files in that place. */
async function openNested(git: Git, gitDir: string, tree: string, paths: GitPath[]): Promise<GitPath[]> {
  const files = paths.filter((path) => !path.endsWith('/'))
  for (const folder of paths.filter((path) => path.endsWith('/'))) {
    const nested = join(tree, readablePath(folder))
    const { output } = await git(UNTRACKED, { env: { GIT_WORK_TREE: nested, GIT_INDEX_FILE: join(gitDir, 'empty') } })
    for (const path of await openNested(git, gitDir, nested, splitFields(output))) files.push(folder + path)
  }
  return files
}

/** Ignored files that the agent added on purpose. Its index is read as a list of names, and only if it is sound. */
async function forceAdded(git: Git, tree: string): Promise<GitPath[]> {
  const index = join(tree, '.git', 'index')
  if (!(await lstat(index).catch(() => undefined))?.isFile()) return []
  const { output } = await git(['ls-files', '-z', '--cached', '--ignored', '--exclude-standard'], {
    env: { GIT_INDEX_FILE: index },
    accept: () => true,
  })
  return splitFields(output)
}
