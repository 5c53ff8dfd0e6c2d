// Guards against an agent in a worktree that lies about which project it belongs to. The link is kept in the host's
// memory, where no agent can write.

import { join, relative } from 'node:path'
import { isInside } from '../common/programs.js'

/** The project behind each open worktree, by the worktree's root. On disk, an agent could rewrite it. */
export const origins = new Map<string, string>()

/** A folder of installed dependencies: its place in a worktree, and the project's real one. */
export interface Dependency {
  at: string
  from: string
}

/** What a worktree reads from its project. `objects` are the object folders of submodules. */
export interface Loans {
  dependencies: Dependency[]
  objects: string[]
}

/** By the worktree's root. */
export const loans = new Map<string, Loans>()

export function loansTo(cwd: string): Loans | undefined {
  return [...loans].find(([tree]) => isInside(tree, cwd))?.[1]
}

/** The project that an agent in `cwd` works on, also when `cwd` is in a worktree of it. */
export function projectBehind(cwd: string): string {
  return [...origins].find(([tree]) => isInside(tree, cwd))?.[1] ?? cwd
}

/** The project's own folder that `cwd` stands for: `cwd` itself, unless that is in a worktree. */
export function folderBehind(cwd: string): string {
  const [tree, root] = [...origins].find(([tree]) => isInside(tree, cwd)) ?? [cwd, cwd]
  return join(root, relative(tree, cwd))
}
