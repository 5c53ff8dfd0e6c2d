// Which folders make up the project's view. A project can say that its git folder is anywhere, with a `.git` file, a
// link or alternates, so a folder outside it is taken only when that folder names the project in return.
import { homedir } from 'node:os'
import { basename, dirname, isAbsolute, join } from 'node:path'
import { entriesOf, holds, isFolder, lstatOf, textOf } from '../common/files.js'
import { packagePath } from '../common/locations.js'
import { repositoryRoot } from '../common/repository.js'
import { findRepository, pointer, type Repository, WORK_TREE } from '../git/repository.js'
import { realPath, stateFolders } from '../policy/folders.js'
import { unavailable } from './bubblewrap.js'
import type { WallOptions } from './types.js'

/** A folder that commands work in. */
export interface WorkPlace {
  cwd: string
  /** The top of what a command sees of the project: the repository's root, or else `cwd`. */
  root: string
  repository?: Repository
}

export interface Layout extends WorkPlace {
  start: string
  /** The added folders that are no mere part of `root`, or of another. */
  added: WorkPlace[]
  /** `cwd` and every added folder. */
  writable: string[]
  /** The folders that get an overlay, under the project's rules. None lies inside another. */
  layers: string[]
  /** Object folders that the repository may borrow from. */
  borrowed: string[]
  /** The home folder, whose place a private one takes. */
  home: string
  /** Cordon's own records and settings. */
  state: string[]
}

/** The host's git reads the repository too, and would follow each of these ways out of it. */
function leadsElsewhere({ commonDir }: Repository, borrowed: string[]): boolean {
  const objects = join(commonDir, 'objects')
  const alternates = textOf(join(objects, 'info/alternates'))?.split('\n').filter(Boolean) ?? []
  const isBorrowed = (line: string): boolean =>
    borrowed.some((folder) => [folder, JSON.stringify(folder)].includes(line))
  const entries = ['', 'info', 'pack'].flatMap((name) => entriesOf(join(objects, name)))
  return (
    lstatOf(join(commonDir, 'commondir')) !== undefined ||
    !isFolder(objects) ||
    entries.some((entry) => entry.isSymbolicLink()) ||
    !alternates.every(isBorrowed)
  )
}

/** The submodules that are checked out in a repository, given the configuration files that were found in it. */
export function submodulesOf({ root, gitDir }: Repository, configs: string[]): Repository[] {
  return configs
    .filter((config) => holds(join(gitDir, 'modules'), config) && basename(config) === 'config')
    .flatMap((config) => {
      const top = pointer(config, dirname(config), WORK_TREE)
      const found = top !== undefined && holds(root, top) ? findRepository(top) : undefined
      return found?.commonDir === dirname(config) && !leadsElsewhere(found, []) ? [found] : []
    })
}

/** The objects hold all that was ever committed, and are mounted apart from the folder that a rule hides. */
function deniesObjects(paths: WallOptions['paths'], root: string, found?: Repository): boolean {
  return [join(root, '.git'), found?.commonDir ?? []]
    .flat()
    .some((folder) => paths.denial(join(folder, 'objects'), 'read'))
}

/** Of an added folder, commands see no more than was added. So it has a repository only if it is that one's root. */
function addedPlaces(dirs: string[], project: WorkPlace, { paths, notice }: WallOptions): WorkPlace[] {
  const places = [project]
  for (const dir of dirs.toSorted((left, right) => left.length - right.length)) {
    const isWhole = isFolder(join(dir, '.git'))
    if (places.some(({ root }) => root === dir || (holds(root, dir) && !isWhole))) continue
    const found = findRepository(dir)
    const isDenied = deniesObjects(paths, dir, found)
    const isOwn =
      !isDenied &&
      found &&
      !leadsElsewhere(found, []) &&
      !places.some(({ repository }) => repository?.commonDir === found.commonDir)
    if (!isOwn && lstatOf(join(dir, '.git')))
      notice(
        `Commands cannot commit in ${dir}: ${isDenied ? 'a rule denies reading its repository' : 'part of its repository lies elsewhere'}.`,
      )
    places.push({ cwd: dir, root: dir, repository: isOwn ? found : undefined })
  }
  return places.slice(1)
}

export function findLayout(options: WallOptions): Layout {
  const { cwd, start = cwd, project, loans, paths, env, keep, notice } = options
  const home = realPath(env.HOME && isAbsolute(env.HOME) ? env.HOME : homedir())
  const holdsHome = (folder: string): boolean => holds(folder, home) || holds(folder, realPath(homedir()))
  if (holdsHome(cwd)) throw unavailable(`${cwd} holds the whole home folder. Run from a project's own folder.`)
  const top = repositoryRoot(cwd)
  const root = top === undefined || holdsHome(top) ? cwd : top
  const found = root === top ? findRepository(root) : undefined
  const origin = project === undefined ? undefined : findRepository(realPath(project))
  const borrowed = origin ? [join(origin.commonDir, 'objects'), ...(loans?.objects ?? [])].filter(isFolder) : []
  const isDenied = deniesObjects(paths, root, found)
  const repository =
    found && !isDenied && !holdsHome(found.commonDir) && !leadsElsewhere(found, borrowed) ? found : undefined
  if (top !== undefined && !repository) {
    const why = root === top ? 'part of it lies elsewhere, where commands may not look' : 'it holds the home folder'
    notice(`Commands cannot use the repository at ${top}: ${isDenied ? 'a rule denies reading it' : why}.`)
  }
  const dirs = (options.added ?? []).filter((dir) => isFolder(dir) && realPath(dir) === dir && !holdsHome(dir))
  const added = addedPlaces(dirs, { cwd, root, repository }, options)
  const folders = [
    ...new Set(
      [{ root, repository }, ...added].flatMap((place) => [place.root, place.repository?.commonDir ?? place.root]),
    ),
  ]
  return {
    cwd,
    root,
    repository,
    start,
    added,
    writable: [cwd, ...dirs],
    layers: folders.filter((folder) => !folders.some((other) => other !== folder && holds(other, folder))),
    borrowed: isDenied ? [] : borrowed,
    home: home === '/' ? '/home/agent' : home,
    state: [...stateFolders().filter((folder) => folder !== packagePath()), keep]
      .map(realPath)
      .filter((folder) => !holds(folder, cwd)),
  }
}
