// The folders that the operator adds to the project. A policy holds them by their real paths, so that what is approved,
// compared with a ceiling and opened is one and the same folder.
import { isAbsolute, join, relative, resolve } from 'node:path'
import { homeFolder } from '../common/locations.js'
import { isInside } from '../common/programs.js'
import { cordonError } from '../contract/errors.js'
import type { Policy } from '../contract/policy.js'
import { projectRoot, realPath } from './folders.js'

/** A path from the folder `cwd`, or from the home folder, where no shell has expanded `~`. */
export function placeOfDir(dir: string, cwd: string): string {
  return /^~(\/|$)/.test(dir) ? join(homeFolder(), dir.slice(1)) : resolve(cwd, dir)
}

/** The policy with its `dirs` as real paths. A relative one starts at the project's folder. Throws `invalid-rule`. */
export function withRealDirs<Given extends Partial<Policy>>(policy: Given, cwd: string): Given {
  if (!policy.dirs?.length) return policy
  const project = realPath(cwd)
  const top = projectRoot(project)
  const dirs = policy.dirs.map((dir) => {
    if (dir.trim() === '' || dir.includes('\0')) throw cordonError('invalid-rule', 'policy.dirs has an empty entry.')
    const place = placeOfDir(dir, project)
    const real = realPath(place)
    // The project's author chooses where its links lead.
    if (!isAbsolute(dir) && isInside(top, place) && !isInside(top, real))
      throw cordonError('invalid-rule', `policy.dirs names ${dir}, a link of the project's. Name its target instead.`)
    return real
  })
  return { ...policy, dirs }
}

/** The folders that lie in both lists, or below one of each. */
export function sharedDirs(one: readonly string[], other: readonly string[]): string[] {
  const covers = (list: readonly string[], dir: string): boolean => list.some((folder) => isInside(folder, dir))
  return [...new Set([...one, ...other])].filter((dir) => covers(one, dir) && covers(other, dir))
}

/** Where a real path is for an agent whose folder `root` stands for the run's `original`: in its worktree, if it has one. */
export function seenFrom(root: string, original: string, path: string): string {
  return root !== original && isInside(projectRoot(original), path) ? resolve(root, relative(original, path)) : path
}

/** The added folders as that agent has them, less those that its own folder holds. */
export function addedFolders({ dirs = [] }: Policy, root: string, original: string): string[] {
  return dirs.map((dir) => seenFrom(root, original, dir)).filter((dir) => !isInside(root, dir))
}
