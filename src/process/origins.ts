import { isInside } from '../contract/programs.js'

/** The project behind each open worktree, by the worktree's root. On disk, an agent could rewrite it. */
export const origins = new Map<string, string>()

/** The project that an agent in `cwd` works on, also when `cwd` is in a worktree of it. */
export function projectBehind(cwd: string): string {
  return [...origins].find(([tree]) => isInside(tree, cwd))?.[1] ?? cwd
}
