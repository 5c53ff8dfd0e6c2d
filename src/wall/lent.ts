// A worktree's view of the project's installed dependencies. Each folder is mounted at its place in the worktree, so a
// workspace's links lead to the worktree's packages. Writes go to an overlay, since test runners keep caches there,
// and are thrown away with it.
import { join } from 'node:path'
import { entriesOf, holds, isFolder } from '../common/files.js'
import { realPath } from '../policy/folders.js'
import type { Layout } from './layout.js'
import type { Mount } from './mounts.js'
import type { WallRules } from './rules.js'
import { type AnyPath, survey } from './survey.js'
import type { WallOptions } from './types.js'

/** bubblewrap takes only so many arguments. */
const MAX_LINKS = 500

/** Either end may have been swapped for a link since the worktree was made. */
export function dependencyMounts({ loans, paths }: WallOptions): Mount[] {
  return (loans?.dependencies ?? [])
    .filter(({ at, from }) => [at, from].every((folder) => isFolder(folder) && realPath(folder) === folder))
    .filter(({ from }) => !paths.denial(from, 'read'))
    .map(({ at, from }) => ({ at, from, kind: 'cache' }))
}

/** By real paths. The key leaves the worktree's own path out, so that all of a run's share one walk. */
export async function hiddenInDependency(
  from: string,
  { pathsKey }: WallOptions,
  { root }: Layout,
  rules: WallRules,
): Promise<AnyPath[]> {
  const { hidden, configs } = await survey(pathsKey.replaceAll(root, ''), from, rules.hides)
  return [...hidden, ...configs]
}

/** A virtual environment's scripts and editable installs name the project by its path. These lead on to the worktree. */
export function linksFromProject(
  { project, loans }: WallOptions,
  { root }: Layout,
  mounts: Mount[],
): [string, string][] {
  if (project === undefined || !loans?.dependencies.length) return []
  return entriesOf(root)
    .toSorted((left, right) => Number(right.isDirectory()) - Number(left.isDirectory()))
    .slice(0, MAX_LINKS)
    .map(({ name }): [string, string] => [join(project, name), join(root, name)])
    .filter(([link]) => !mounts.some(({ at }) => holds(link, at)))
}
