// Guards against a `.git` file that claims another repository of the user's. A git folder outside the project is taken
// only if it names the project in return.

import { basename, dirname, join, resolve } from 'node:path'
import { holds, isFolder, textOf } from '../common/files.js'
import { realPath } from '../policy/folders.js'

export interface Repository {
  root: string
  /** Holds HEAD and the index. */
  gitDir: string
  /** Holds the objects, refs and configuration. It is another folder only for a linked worktree. */
  commonDir: string
}

export const WORK_TREE = /^\s*worktree = "?(.+?)"?\r?$/m

export const pointer = (file: string, from: string, pattern: RegExp): string | undefined => {
  const target = pattern.exec(textOf(file) ?? '')?.[1]
  return target === undefined ? undefined : realPath(resolve(from, target))
}

export function findRepository(root: string): Repository | undefined {
  const dotGit = join(root, '.git')
  if (isFolder(dotGit)) return { root, gitDir: dotGit, commonDir: dotGit }
  const gitDir = pointer(dotGit, root, /^gitdir: (.+?)\r?\n?$/s)
  if (gitDir === undefined || holds(root, gitDir) || textOf(join(gitDir, 'HEAD')) === undefined) return undefined
  const isLinked =
    basename(dirname(gitDir)) === 'worktrees' && pointer(join(gitDir, 'gitdir'), gitDir, /^(.+?)\r?\n?$/s) === dotGit
  const isSubmodule = pointer(join(gitDir, 'config'), gitDir, WORK_TREE) === root
  const commonDir = isLinked ? dirname(dirname(gitDir)) : gitDir
  if (isLinked && pointer(join(gitDir, 'commondir'), gitDir, /^(.+?)\r?\n?$/s) !== commonDir) return undefined
  return (isLinked || isSubmodule) && isFolder(join(commonDir, 'objects')) ? { root, gitDir, commonDir } : undefined
}
