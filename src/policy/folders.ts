// Where the operator's and the project's own files lie.

import { existsSync, realpathSync } from 'node:fs'
import { dirname, isAbsolute, join, relative, resolve } from 'node:path'
import { homeFolder, isInMissingHome, packagePath, platformFolders } from '../common/locations.js'
import { tried } from '../common/peek.js'
import { isInside } from '../common/programs.js'
import { repositoryRoot } from '../common/repository.js'
import { cordonError } from '../contract/errors.js'
import type { Policy } from '../contract/policy.js'

export function stateHome(): string {
  return resolve(process.env.CORDON_HOME || platformFolders().state)
}

/** Where Cordon keeps what it records. The folders may not exist yet. Throws `no-home` when there is no such place. */
export function stateDirs(): { home: string; runs: string; approvals: string } {
  const home = stateHome()
  if (isInMissingHome(home))
    throw cordonError('no-home', 'This user has no home folder to keep runs in. Set HOME or CORDON_HOME.')
  return { home, runs: join(home, 'runs'), approvals: join(home, 'approvals') }
}

/** The one settings file that Cordon writes. */
export function ownSettingsFile(): string {
  return join(platformFolders().config, 'settings.json')
}

/** Where an administrator puts Claude Code's managed settings. No variable moves it, or a user could step round it. */
export function managedFolder(): string {
  if (process.platform === 'darwin') return '/Library/Application Support/ClaudeCode'
  return process.platform === 'win32' ? 'C:\\Program Files\\ClaudeCode' : '/etc/claude-code'
}

/** The operator's own `.claude` folder. */
export function personalFolder(): string {
  return resolve(process.env.CLAUDE_CONFIG_DIR || join(homeFolder(), '.claude'))
}

/** What Cordon trusts or runs: its records, settings, runtime and own code. Any of them may lie inside a project. */
export function stateFolders(): string[] {
  const { cache } = platformFolders()
  const records = isInMissingHome(stateHome()) ? [] : Object.values(stateDirs())
  const folders = [...records, dirname(ownSettingsFile()), cache, personalFolder(), packagePath()]
  return folders.filter((folder) => !isInMissingHome(folder))
}

export function projectRoot(cwd: string): string {
  return repositoryRoot(cwd) ?? resolve(cwd)
}

/** Each `.claude` from the working folder up to the project's root, nearest first. The personal one is never a project's. */
export function projectFolders(cwd: string): string[] {
  const root = projectRoot(cwd)
  const folders = [resolve(cwd)]
  for (let folder = resolve(cwd); folder !== root; folder = dirname(folder)) folders.push(dirname(folder))
  const personal = realPath(personalFolder())
  return folders.map((folder) => join(folder, '.claude')).filter((folder) => realPath(folder) !== personal)
}

/** A path with its symlinks resolved, or as it is when it leads nowhere. */
export function realPath(path: string): string {
  return tried(() => realpathSync.native(path)) ?? resolve(path)
}

/** A project's author chooses where its symlinks lead, so Cordon follows none out of the project. */
export function refuseIfOutsideProject(path: string, cwd: string): void {
  if (existsSync(path) && !isInside(realPath(projectRoot(cwd)), realPath(path))) {
    throw cordonError('outside-project', `${path} is a link that leads out of the project. Copy the file in.`)
  }
}

// The folders that the operator adds to the project. A policy holds them by their real paths, so that what is approved,
// compared with a ceiling and opened is one and the same folder.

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
