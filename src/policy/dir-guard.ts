// Which folders may be added to the project. Secrets are known by name, so a folder that is itself one, or that holds
// all the user has, would open what the path rules exist to keep closed.

import { delimiter, dirname, isAbsolute } from 'node:path'
import { homeFolder, packagePath } from '../common/locations.js'
import { leadsToFolder, statOf } from '../common/peek.js'
import { isInside } from '../common/programs.js'
import { printableLine } from '../common/text.js'
import { cordonError } from '../contract/errors.js'
import type { Policy } from '../contract/policy.js'
import { realPath, stateFolders } from './folders.js'
import { SECRET_PATTERNS } from './guarded-names.js'
import { nameMatcher } from './path-patterns.js'

const isClosed = nameMatcher([...SECRET_PATTERNS, '.git'])
const KERNELS = ['/proc', '/sys', '/dev']

/** Why a real path cannot be added, if it cannot. `own` are more folders of the host's. */
function faultOf(dir: string, own: readonly string[] = []): string | undefined {
  if (dirname(dir) === dir) return 'it is the root of the file system. Name a folder below it'
  if (isInside(dir, realPath(homeFolder()))) return 'it holds your whole home folder. Name a folder below that'
  if (KERNELS.some((folder) => isInside(folder, dir)) && !isInside('/dev/shm', dirname(dir)))
    return "it shows the machine's processes and devices"
  // Any folder may have Cordon installed in it, where it is guarded as it is in a project.
  const state = [...stateFolders(), ...own]
    .map(realPath)
    .find((folder) => isInside(folder, dir) || (isInside(dir, folder) && folder !== realPath(packagePath())))
  if (state) return `Cordon keeps or trusts the files in ${state}. Name another folder`
  if (isClosed(dir.slice(1))) return "it may hold secrets, or is git's own"
  if (leadsToFolder(dir)) return undefined
  return statOf(dir) ? 'it is a file. Name its folder' : 'it does not exist'
}

/** Throws `invalid-rule` for a folder that cannot be added. `dirs` are real paths. */
export function checkDirs({ dirs = [] }: Partial<Policy>, own?: readonly string[]): void {
  for (const dir of dirs) {
    const fault = faultOf(dir, own)
    if (fault)
      throw cordonError('invalid-rule', `--add-dir (policy.dirs) cannot add ${printableLine(dir, 1000)}: ${fault}.`)
  }
}

/** Hooks, servers, git and the back end's own program are all looked for on PATH. */
export function dirWarnings({ allow, dirs = [] }: Policy): string[] {
  const entries = (process.env.PATH ?? '').split(delimiter).filter(isAbsolute).map(realPath)
  return dirs
    .filter((dir) => allow !== 'read' && entries.some((entry) => isInside(dir, entry)))
    .map(
      (dir) => `Your PATH leads into ${printableLine(dir, 1000)}, so what agents write there can run outside the wall.`,
    )
}

/** The narrowest flag that would bring a real path into reach, if one would. */
export function flagAdding(path: string, own?: readonly string[]): string | undefined {
  let dir = path
  while (!leadsToFolder(dir) && dirname(dir) !== dir) dir = dirname(dir)
  if (faultOf(dir, own)) return undefined
  return `--add-dir ${/^[\w./@+-]{1,200}$/.test(dir) ? dir : '<dir>'}`
}
