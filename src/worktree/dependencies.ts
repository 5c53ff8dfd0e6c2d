// Lends a worktree the project's installed dependencies, without a copy. On disk, each such folder becomes a folder of
// links, which is what file tools and an open shell see. The wall mounts the real one over it.
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { dirname, isAbsolute, join, relative, resolve } from 'node:path'
import { isInside } from '../common/programs.js'

const INSTALLED =
  /(^|\/)(node_modules|bower_components|jspm_packages|__pypackages__|\.pixi|\.yarn(\/(cache|unplugged))?|\.pnp\.(cjs|loader\.mjs|data\.json))$/
const ENVIRONMENT_MARKS = ['pyvenv.cfg', 'conda-meta']

/** Folders whose entries may lead to the project's own packages, and so are mirrored one by one. */
const HOLDS_PACKAGES = /^(@[^/]+|\.?bin|composer|lib(\/(python|pypy)[^/]*(\/site-packages)?)?)$/
/** Small files that locate the project: by its path, or by their own real path. They are copied. */
const LOCATES_PROJECT =
  /^(pyvenv\.cfg|autoload\.php|composer\/[^/]+\.php|\.?bin\/[^/]+|.*\/site-packages\/([^/]+\.(pth|egg-link)|__editable__[^/]+\.py))$/
const MAX_COPIED_BYTES = 1 << 20
/** Tools write here as they run, and must not write through to the project. */
const CACHES = /^\.(cache|vite|vite-temp|vitest|tmp)$/

/** Whether an untracked path, given from the repository's root, holds what a package manager installed. */
export function isDependency(root: string, path: string): boolean {
  return INSTALLED.test(path) || ENVIRONMENT_MARKS.some((mark) => existsSync(join(root, path, mark)))
}

/** These names may also be the user's own new work. */
export const isDependencyIfIgnored = (path: string): boolean => /(^|\/)(vendor(\/bundle)?|deps|Pods)$/.test(path)

/** Makes a link of the project's anew in `tree`. One that leads into the project then leads into the worktree. */
export function relink(root: string, tree: string, path: string): void {
  const target = readlinkSync(join(root, path))
  const reached = resolve(root, dirname(path), target)
  const inside = isAbsolute(target) ? join(tree, relative(root, reached)) : target
  symlinkSync(isInside(root, reached) ? inside : reached, join(tree, path))
}

/** Makes `folder`, given from the repository's root, in `tree`. */
export function mirror(root: string, tree: string, folder: string, inner = ''): void {
  mkdirSync(join(tree, folder, inner))
  for (const entry of readdirSync(join(root, folder, inner), { withFileTypes: true })) {
    const name = inner === '' ? entry.name : `${inner}/${entry.name}`
    const path = join(folder, name)
    if (CACHES.test(name)) continue
    if (entry.isSymbolicLink()) relink(root, tree, path)
    else if (entry.isDirectory() && HOLDS_PACKAGES.test(name)) mirror(root, tree, folder, name)
    else if (!(entry.isFile() && LOCATES_PROJECT.test(name) && copyText(root, tree, path)))
      symlinkSync(join(root, path), join(tree, path))
  }
}

/** Copies a small text file, with the worktree's path in place of the project's. */
function copyText(root: string, tree: string, path: string): boolean {
  const { size, mode } = lstatSync(join(root, path))
  const text = size > MAX_COPIED_BYTES ? '\0' : readFileSync(join(root, path), 'latin1')
  if (text.includes('\0')) return false
  const [from, to] = [root, tree].map((folder) => Buffer.from(folder).toString('latin1')) as [string, string]
  const moved = text.replaceAll(from, (_, at: number) => (/[\w.-]/.test(text[at + from.length] ?? '') ? from : to))
  writeFileSync(join(tree, path), moved, { encoding: 'latin1', mode: mode & 0o777 })
  return true
}
