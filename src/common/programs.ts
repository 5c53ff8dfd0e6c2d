// Guards against a project that plants its own `git` or `bwrap` for Cordon to run. PATH is filtered before any search,
// by real paths too, since a tool such as direnv or npm puts the project's folders on it.

import { realpathSync } from 'node:fs'
import { delimiter, isAbsolute, relative, resolve, sep } from 'node:path'
import which from 'which'
import { homeFolder } from './locations.js'
import { tried } from './peek.js'
import { repositoryRoot } from './repository.js'

const NORMAL = /^(?:\/(?!\.\.?(?:\/|$))[^/]+)+$/

/** Whether `path` is `folder` or lies below it. Resolve symlinks first where they matter. */
export function isInside(folder: string, path: string): boolean {
  // This is asked of every file that a command writes, and most paths need no normalising.
  if (sep === '/' && NORMAL.test(folder) && NORMAL.test(path)) return path === folder || path.startsWith(`${folder}/`)
  const way = relative(folder, path)
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way)
}

const realOrGiven = (path: string): string => tried(() => realpathSync.native(path)) ?? resolve(path)

/** Windows spells it `Path`, and only `process.env` itself ignores the letter case: a copy of it does not. */
export function pathIn(env: NodeJS.ProcessEnv): string {
  const isPath = (name: string): boolean => process.platform === 'win32' && name.toUpperCase() === 'PATH'
  return env.PATH ?? Object.entries(env).findLast(([name]) => isPath(name))?.[1] ?? ''
}

/** PATH without relative entries and those inside the project at `cwd`, which the project's author could have filled. */
export function trustedPath(cwd: string, env: NodeJS.ProcessEnv = process.env): string {
  const project = realOrGiven(repositoryRoot(cwd) ?? cwd)
  // From the home folder or above, "the project" would take in the operator's own programs.
  const isProject = !isInside(project, realOrGiven(homeFolder()))
  return pathIn(env)
    .split(delimiter)
    .filter((entry) => isAbsolute(entry))
    .filter((entry) => !isProject || !(isInside(project, entry) || isInside(project, realOrGiven(entry))))
    .join(delimiter)
}

/** Every program of this name on the trusted PATH, in order. */
export function findPrograms(name: string, cwd: string, env: NodeJS.ProcessEnv = process.env): string[] {
  const path = trustedPath(cwd, env)
  if (path === '') return []
  // On Windows `which` also looks in the working folder.
  const folders = path.split(delimiter)
  const found = which.sync(name, { path, all: true, nothrow: true }) ?? []
  return found.filter((program) => folders.some((folder) => isInside(folder, program)))
}
