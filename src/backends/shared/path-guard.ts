import { existsSync, lstatSync, readdirSync, realpathSync } from 'node:fs'
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path'
import picomatch from 'picomatch'
import { isInside } from '../../contract/programs.js'
import { PROTECTED_PATTERNS, SECRET_PATTERNS } from './guarded-names.js'
import { stateFolders } from './state-folders.js'

export type Access = 'read' | 'write'

/** When allowed, `path` is the real one: open that, and not what the agent gave. */
type Verdict = { allowed: true; path: string } | { allowed: false; reason: string }

export type PathGuard = (path: string, access: Access) => Verdict

const isSecret = matcher(SECRET_PATTERNS)

/** Whether a path, relative to the project, is by its name alone one that agents may not write. */
const isProtected = matcher(PROTECTED_PATTERNS)

/** Decides which paths an agent that works in `cwd` may read or write. `alsoProtected` lists more folders of the host's. */
export function pathGuard(cwd: string, alsoProtected: readonly string[] = []): PathGuard {
  const root = realpathSync.native(cwd)
  // Where `.env` or `.claude` is a link, its target is the same thing under an innocent name.
  const links = readdirSync(root, { withFileTypes: true }).filter((entry) => entry.isSymbolicLink())
  const targets = (guarded: (path: string) => boolean): string[] =>
    links.filter(({ name }) => guarded(name)).flatMap(({ name }) => realTarget(join(root, name)) ?? [])
  const secretTargets = targets(isSecret)
  const protectedTargets = targets(isProtected)
  // A worktree may itself lie in one of these folders.
  const state = [...stateFolders(), ...alsoProtected]
    .flatMap((folder) => realTarget(resolve(folder)) ?? [])
    .filter((folder) => !isInside(folder, root))

  return (path, access) => {
    if (path.length > 4096 || path.includes('\0')) return refuse('it is not a path')
    const given = resolve(cwd, path)
    // Windows would contact the server named in such a path merely to resolve it.
    if (given.startsWith('\\\\') && !isInside(cwd, given)) return refuse('it is outside the project')
    const real = realTarget(given)
    if (real === undefined) return refuse('it leads through a broken link or a closed folder')
    if (!isInside(root, real)) return refuse('it is outside the project')
    // Programs disagree on whether `link/..` is the link's parent or its target's.
    if (path.includes('..') && realTarget(isAbsolute(path) ? path : `${cwd}${sep}${path}`) !== real) {
      return refuse('".." follows a link or a missing folder')
    }
    const names = [relative(root, real), ...(isInside(cwd, given) ? [relative(cwd, given)] : [])]
    const within = (folders: string[]): boolean => folders.some((folder) => isInside(fold(folder), fold(real)))
    if (names.some(isSecret) || within(secretTargets)) return refuse('it may hold secrets')
    if (access === 'read') return { allowed: true, path: real }
    if (names.some(isProtected) || within(protectedTargets))
      return refuse('it configures git, an agent or another program')
    if (isGitsOwn(root, real)) return refuse('git would take it for part of a repository')
    return within(state) ? refuse("it is part of Cordon's own files") : { allowed: true, path: real }
  }
}

/** Git knows its folder by the contents, under any name, and runs what the `config` and `hooks` there say. */
function isGitsOwn(root: string, path: string): boolean {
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

/** The spelling that macOS and Windows would treat a name as. */
function fold(path: string): string {
  return path
    .normalize('NFKC')
    .replace(/\p{Default_Ignorable_Code_Point}/gu, '')
    .toLowerCase()
}

function matcher(patterns: readonly string[]): (path: string) => boolean {
  const matches = picomatch([...patterns], { dot: true, nocase: true })
  return (path) => {
    // NTFS drops a stream's name and trailing dots and spaces, and a glob's `*` stops at a line break.
    const parts = fold(path)
      .split(/[\\/]/)
      .map((part) =>
        part
          .replace(/[\p{Cc}\p{Zl}\p{Zp}]/gu, '_')
          .replace(/:.*/, '')
          .replace(/[. ]+$/, ''),
      )
    return parts.some((part, at) => matches(part) || (at > 0 && matches(`${parts[at - 1]}/${part}`)))
  }
}
