// Which paths an agent may read and write, with a file tool or with a command. It guards against an agent that takes
// the user's secrets, or leaves behind a file that git, an editor or the next agent would run or obey.
import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync } from 'node:fs'
import { basename, dirname, isAbsolute, join, parse, relative, resolve, sep } from 'node:path'
import { isInside } from '../common/programs.js'
import { flagAdding } from './dir-guard.js'
import { projectRoot, realPath, stateFolders } from './folders.js'
import { isGitSecret, isSecret, PROTECTED_PATTERNS } from './guarded-names.js'
import { type AnchoredGlob, allowedPathMatcher, anchorsOf, fold, nameMatcher, ruleMatcher } from './path-patterns.js'
import { coversTool, flagWith, type Refusal, type Rule, refusalBy } from './rules.js'

export type Access = 'read' | 'write'

/** When allowed, `path` is the real one: open that, and not what the agent gave. */
type Verdict = { allowed: true; path: string } | ({ allowed: false } & Refusal)

/** What the operator has said of paths, as plain JSON. */
export interface PathRules {
  /** More folders and files of the host's, such as a lock. No agent may write one, or a link that leads to one. */
  protectedFolders?: readonly string[]
  /** Patterns for which the rule of guarded names is lifted. */
  allowed?: readonly string[]
  deny?: readonly Rule[]
  /** For an agent in a worktree: the folder of the project that its own stands for. Rules speak of that one. */
  original?: string
  /** The real path at which relative paths start, when that is not the agent's own folder. */
  start?: string
  /** Real paths of the folders that the operator has added. */
  added?: readonly string[]
  /** Real paths of folders outside the project that are open under the same rules, such as the run's scratch folder. */
  otherFolders?: readonly string[]
  /** The same for folders that may only be read, such as a skill's. */
  readableFolders?: readonly string[]
  /** The project's installed dependencies, to which links at `at` in the agent's worktree lead. They may only be read. */
  dependencies?: readonly { at: string; from: string }[]
}

export interface PathGuard {
  /** Judges a path that a file tool is about to open, by where it leads. */
  (path: string, access: Access): Verdict
  /**
   * Judges a real, absolute path by its name alone, and reads nothing from the disk. Guarded names count from the
   * agent's folder, so they also hold above it in the same repository.
   */
  byName(path: string, access: Access): Refusal | undefined
  /** The deny rule that covers a real, absolute path, wherever it lies. */
  denial(path: string, access: Access): Refusal | undefined
  /** For a walk over many files: `false` means that `byName` lets a path be read, provided that it lets its folder and that is not git's. */
  mayHide(path: string): boolean
  /** Where the rules that deny reading start. */
  deniedPlaces: AnchoredGlob[]
  /** The host's own folders and files, and the links on the way to them. */
  protectedPlaces: string[]
}

const isProtected = nameMatcher(PROTECTED_PATTERNS)
const isInGitFolder = nameMatcher(['.git'])

/** Decides which paths an agent that works in `cwd` may read or write. */
export function pathGuard(cwd: string, rules: PathRules = {}): PathGuard {
  const root = realpathSync.native(cwd)
  const { added = [], start = cwd } = rules
  const writable = [root, ...(rules.otherFolders ?? []), ...added]
  const { readableFolders = [], dependencies = [] } = rules
  const folders = { write: writable, read: [...writable, ...readableFolders, ...dependencies.map(({ from }) => from)] }
  const isLent = (path: string): boolean =>
    dependencies.some(({ at, from }) => isInside(at, path) || isInside(from, path))
  const isLifted = allowedPathMatcher(rules.allowed ?? [])
  const denial = denialFinder(root, rules)
  // Where `.env` or `.claude` is a link, its target is the same thing under an innocent name.
  const links = [root, ...added.filter(existsSync)].flatMap((folder) =>
    readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
      entry.isSymbolicLink() ? { folder, name: entry.name } : [],
    ),
  )
  const targets = (guarded: (path: string) => boolean): string[] =>
    links
      .filter(({ folder, name }) => guarded(name) && (folder !== root || isInGitFolder(name) || !isLifted(name)))
      .flatMap(({ folder, name }) => realTarget(join(folder, name)) ?? [])
  const secretTargets = targets(isSecret)
  const protectedTargets = targets(isProtected)
  // A worktree or the scratch folder may itself lie in one of these folders.
  const realOnes = (paths: readonly string[]): string[] => paths.flatMap((path) => realTarget(resolve(path)) ?? [])
  const withCopies = (places: string[]): string[] => [...places, ...copiesIn(root, rules.original, places)]
  const hostsOwn = withCopies(realOnes(rules.protectedFolders ?? []))
  const state = [...realOnes(stateFolders()), ...hostsOwn]
  const waysThere = withCopies((rules.protectedFolders ?? []).flatMap((path) => linksOnTheWay(resolve(path))))

  // An added folder may itself be, or lie in, one with a guarded name. So names count from above it.
  const namedFrom = new Map(
    added.map((dir) => [dir, isInside(projectRoot(root), dir) ? projectRoot(root) : parse(dir).root]),
  )

  /** The flag is named only where it would let this very use through. */
  function outside(real: string, access: Access): Verdict {
    const name = relative(parse(real).root, real)
    const isBehindWorktree =
      rules.original !== undefined && rules.original !== root && isInside(projectRoot(rules.original), real)
    const isHopeless =
      isBehindWorktree ||
      denial(real, access) ||
      isSecret(name) ||
      (access === 'write' ? isProtected(name) : !existsSync(real))
    const flag = isHopeless ? undefined : flagAdding(real, rules.protectedFolders)
    return { allowed: false, reason: 'it is outside the project', ...(flag && { flag }) }
  }

  function byName(path: string, access: Access): Refusal | undefined {
    const denied = denial(path, access)
    if (denied) return denied
    const top = folders[access].find((folder) => isInside(folder, path)) ?? root
    const name = relative(namedFrom.get(top) ?? top, path)
    const within = (places: string[]): boolean => places.some((place) => isInside(fold(place), fold(path)))
    const isOnTheWay = waysThere.some((link) => fold(link) === fold(path))
    if (access === 'write' && (isOnTheWay || within(state.filter((folder) => !isInside(folder, top)))))
      return { reason: "it is part of Cordon's own files" }
    const reason =
      isSecret(name) || isGitSecret(name) || within(secretTargets)
        ? 'it may hold secrets'
        : access === 'write' && (isProtected(name) || within(protectedTargets))
          ? 'it configures git, an agent or another program'
          : undefined
    if (reason === undefined) return undefined
    if (!isInside(root, path) || isInGitFolder(name)) return { reason }
    return isLifted(name) ? undefined : { reason, flag: flagWith('--allow-path', name.split(sep).join('/'), 'path') }
  }

  function judge(path: string, access: Access): Verdict {
    if (path.length > 4096 || path.includes('\0')) return refuse('it is not a path')
    const given = resolve(start, path)
    // Windows would contact the server named in such a path merely to resolve it.
    if (given.startsWith('\\\\') && !isInside(cwd, given)) return refuse('it is outside the project')
    const real = realTarget(given)
    if (real === undefined) return refuse('it leads through a broken link or a closed folder')
    if (access === 'write' && isLent(real)) return refuse("it is one of the project's installed dependencies")
    const top = folders[access].find((folder) => isInside(folder, real))
    if (top === undefined) return outside(real, access)
    // Programs disagree on whether `link/..` is the link's parent or its target's.
    if (path.includes('..') && realTarget(isAbsolute(path) ? path : `${start}${sep}${path}`) !== real) {
      return refuse('".." follows a link or a missing folder')
    }
    const asGiven = isInside(cwd, given)
      ? join(root, relative(cwd, given))
      : [root, ...added].some((folder) => isInside(folder, given))
        ? given
        : real
    const refusal = byName(asGiven, access) ?? (asGiven === real ? undefined : byName(real, access))
    if (refusal) return { allowed: false, ...refusal }
    if (access === 'write' && isGitsOwn(top, real)) return refuse('git would take it for part of a repository')
    return { allowed: true, path: real }
  }

  const mayHide = (path: string): boolean =>
    isSecret(path.slice(path.lastIndexOf(sep, path.lastIndexOf(sep) - 1) + 1)) ||
    secretTargets.some((target) => fold(target) === fold(path)) ||
    denial(path, 'read') !== undefined
  const deniedPlaces = (rules.deny ?? [])
    .filter((rule) => coversTool(rule, 'Read'))
    .flatMap((rule) => anchorsOf(rule, realPath(rules.original ?? root)))

  return Object.assign(judge, { byName, denial, mayHide, deniedPlaces, protectedPlaces: [...hostsOwn, ...waysThere] })
}

/** Where places of the `original` checkout lie in another, such as a worktree. */
function copiesIn(root: string, original: string | undefined, places: string[]): string[] {
  if (original === undefined || original === root || places.length === 0) return []
  const top = projectRoot(original)
  return places.filter((place) => isInside(top, place)).map((place) => resolve(root, relative(original, place)))
}

/** Each link that is followed to open a path, by its own real path. Whoever replaces one decides what the path means. */
function linksOnTheWay(path: string, found = new Set<string>()): string[] {
  for (let at = path; dirname(at) !== at; at = dirname(at)) {
    const link = join(realPath(dirname(at)), basename(at))
    if (found.has(link) || !existsSync(link) || !lstatSync(link).isSymbolicLink()) continue
    const target = readlinkSync(link)
    linksOnTheWay(isAbsolute(target) ? target : `${dirname(link)}${sep}${target}`, found.add(link))
  }
  return [...found]
}

/** Such as `*.log`, which holds in added folders too. A rule for one place, or for all of the project, does not. */
function holdsAtAnyDepth(rule: Rule, project: string): boolean {
  const isNamed = !/^([~/]|(\.\/)?[*/]*$)/.test(rule.specifier ?? '')
  return isNamed && anchorsOf(rule, project).some(({ folder, glob }) => folder === project && glob.startsWith('**/'))
}

/** What may not be read may not be written either. */
function denialFinder(root: string, { deny = [], original, added = [] }: PathRules): PathGuard['denial'] {
  const project = original === undefined ? root : realPath(original)
  const matchers = deny
    .filter((rule) => coversTool(rule, 'Read') || coversTool(rule, 'Edit'))
    .flatMap((rule) =>
      [project, ...(holdsAtAnyDepth(rule, project) ? added : [])].map((top) => ({
        rule,
        hides: coversTool(rule, 'Read'),
        matches: ruleMatcher(rule, top),
      })),
    )
  return (path, access) => {
    if (matchers.length === 0) return undefined
    const names = project === root ? [path] : [path, resolve(project, relative(root, path))]
    const found = matchers.find(({ hides, matches }) => (hides || access === 'write') && names.some(matches))
    return found && refusalBy(found.rule)
  }
}

/** Git knows its folder by the contents, under any name, and runs what the `config` and `hooks` there say. */
export function isGitsOwn(root: string, path: string): boolean {
  if (/^head[. ]*$/.test(fold(basename(path)))) return true
  for (let folder = dirname(path); isInside(root, folder) && folder !== dirname(folder); folder = dirname(folder)) {
    // With a HEAD in place, an agent could write the rest.
    if (isFile(join(folder, 'HEAD'))) return true
  }
  return false
}

function isFile(path: string): boolean {
  return existsSync(path) && !lstatSync(path).isDirectory()
}

function refuse(reason: string): Verdict {
  return { allowed: false, reason }
}

/** Where a path leads, even if its last parts do not exist yet. A write would follow a dangling link, so that is no answer. */
function realTarget(path: string): string | undefined {
  const missing: string[] = []
  for (let at = path; ; at = dirname(at)) {
    try {
      return join(realpathSync.native(at), ...missing)
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException
      if (code === 'ENOENT' ? lstatSync(at, { throwIfNoEntry: false }) : code !== 'ENOTDIR') return undefined
      if (dirname(at) === at) return undefined
      missing.unshift(basename(at))
    }
  }
}
