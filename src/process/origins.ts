import { join, relative } from 'node:path'
import { isInside } from '../contract/programs.js'

/** The project behind each open worktree, by the worktree's root. On disk, an agent could rewrite it. */
export const origins = new Map<string, string>()

/** The project that an agent in `cwd` works on, also when `cwd` is in a worktree of it. */
export function projectBehind(cwd: string): string {
  return [...origins].find(([tree]) => isInside(tree, cwd))?.[1] ?? cwd
}

/** The project's own folder that `cwd` stands for: `cwd` itself, unless that is in a worktree. */
export function folderBehind(cwd: string): string {
  const [tree, root] = [...origins].find(([tree]) => isInside(tree, cwd)) ?? [cwd, cwd]
  return join(root, relative(tree, cwd))
}
