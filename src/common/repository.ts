// Guards against running git before Cordon knows which project it must not take git from. So the project is found by
// looking at files, and none that is large or special is read.

import { existsSync, readFileSync, statSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'

/** The nearest folder at or above `cwd` that holds `.git`, found without running git. */
export function repositoryRoot(cwd: string): string | undefined {
  for (let folder = resolve(cwd); ; folder = dirname(folder)) {
    if (existsSync(join(folder, '.git'))) return folder
    if (dirname(folder) === folder) return undefined
  }
}

/**
 * Git's folder for the checkout at `root`, and the one that it shares with its other worktrees, as `.git` names them.
 * That is enough for a digest. Whatever acts on a repository takes `findRepository`, which checks those claims.
 */
export function gitFolders(root: string): { own: string; common: string } | undefined {
  const dotGit = join(root, '.git')
  const stats = statSync(dotGit, { throwIfNoEntry: false })
  if (!stats) return undefined
  const named = stats.isDirectory() ? '.git' : smallText(dotGit).replace(/^gitdir: /, '')
  const own = resolve(root, named.trim())
  return { own, common: resolve(own, smallText(join(own, 'commondir')).trim()) }
}

/** One of git's own files. A project can put anything there, so what is no small file counts as empty. */
export function smallText(path: string, maxBytes = 1024 * 1024): string {
  const stats = statSync(path, { throwIfNoEntry: false })
  return stats?.isFile() && stats.size < maxBytes ? readFileSync(path, 'utf8') : ''
}
