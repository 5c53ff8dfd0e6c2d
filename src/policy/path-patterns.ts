// Patterns that name paths. A denial matches every spelling that some file system would take for the same name,
// and a grant matches only what it says.

import { isAbsolute, join, posix, relative, resolve, sep } from 'node:path'
import picomatch from 'picomatch'
import { homeFolder } from '../common/locations.js'
import { isInside } from '../common/programs.js'
import { printableLine } from '../common/text.js'
import { cordonError } from '../contract/errors.js'
import { projectRoot, realPath } from './folders.js'
import { coversTool, type Rule } from './rules.js'

/** A glob, and the folder in which it starts. */
export interface AnchoredGlob {
  folder: string
  glob: string
}

/** The spelling that macOS and Windows would treat a name as. */
export function fold(path: string): string {
  if (/^[ -~]*$/.test(path)) return path.toLowerCase()
  return path
    .normalize('NFKC')
    .replace(/\p{Default_Ignorable_Code_Point}/gu, '')
    .toLowerCase()
}

/** NTFS drops a stream's name and trailing dots and spaces, and a glob's `*` stops at a line break. */
function plainParts(path: string): string[] {
  return fold(path)
    .split(/[\\/]/)
    .map((part) =>
      part
        .replace(/[\p{Cc}\p{Zl}\p{Zp}]/gu, '_')
        .replace(/:.*/, '')
        .replace(/(?<![. ])[. ]+$/, ''),
    )
}

/** The parts, joined. The wall asks this of every file in a project, and most names are plain already. */
const plainPath = (path: string): string =>
  /[^\w./@+-]|\.(\/|$)/.test(path) ? plainParts(path).join('/') : path.toLowerCase()

/** Whether any part of a relative path, or any two parts in a row, is one of these names. */
export function nameMatcher(patterns: readonly string[]): (path: string) => boolean {
  const sources = patterns.map((pattern) => pattern.toLowerCase().replaceAll('.', '\\.').replaceAll('*', '[^/]*'))
  const expression = new RegExp(`(?:^|/)(?:${sources.join('|')})(?:/|$)`)
  return (path) => expression.test(plainPath(path))
}

/** Matches what a glob names, and all below it. Round brackets are a folder's name, as in `app/(auth)`. */
function globMatcher(glob: string): (path: string) => boolean {
  const plain = glob.replace(/(?<!\\)[()|]/g, '\\$&')
  const matches = picomatch([plain, `${plain}/**`], { dot: true, nonegate: true, noextglob: true, flags: 's' })
  return (path) => (path === '' ? glob === '**' : matches(path))
}

/** Where a rule's path starts, by Claude Code's four forms: `//root`, `~/home`, `/base` and `./project`. */
export function anchorsOf({ specifier = '**', base }: Rule, cwd: string): AnchoredGlob[] {
  // An exception in gitignore's manner would loosen another rule, so it is left out.
  if (specifier.startsWith('!')) return []
  const at = (folder: string, glob: string): AnchoredGlob => {
    const parts = posix
      .normalize(glob || '.')
      .split('/')
      .filter((part) => part !== '' && part !== '.')
    const firstWild = parts.findIndex((part) => /[*?[{\\]/.test(part))
    const fixed = parts.splice(0, firstWild < 0 ? parts.length : firstWild)
    return { folder: resolve(folder, ...fixed), glob: parts.join('/') || '**' }
  }
  // On Windows, Claude Code writes a drive as `//c/`, and people write it as `C:\`.
  const [, drive, onDrive = ''] = (sep === '\\' && /^(?:\/\/(?=.(?:\/|$))|(?=.:))([a-z]):?(.*)/i.exec(specifier)) || []
  if (drive) return [at(`${drive}:\\`, onDrive.replaceAll('\\', '/'))]
  if (specifier.startsWith('//')) return [at('/', specifier)]
  if (/^~(\/|$)/.test(specifier)) return [at(homeFolder(), specifier.slice(1))]
  if (specifier.startsWith('/')) {
    // Whoever writes out the project's own path means that path.
    const whole = at('/', specifier)
    const isMeantWhole = isInside(cwd, realPath(whole.folder)) && (whole.folder !== cwd || whole.glob !== '**')
    return [at(base ?? cwd, specifier), ...(isMeantWhole ? [whole] : [])]
  }
  const name = specifier.replace(/^\.\//, '').replace(/\/(\*\*)?$/, '')
  // Claude Code 2.1.358 denies one name at any depth, also after `./`, though its docs say otherwise.
  const isBareName = !name.includes('/') && name !== '.' && name !== '..'
  const anchors = [at(cwd, specifier), ...(isBareName ? [{ folder: cwd, glob: `**/${name}` }] : [])]
  // A project's settings speak of its root, also in a run that starts below it.
  return base !== undefined && base !== cwd && isInside(base, cwd)
    ? [...anchors, ...anchorsOf({ specifier } as Rule, base)]
    : anchors
}

let lastSpelt = { path: '/', spelt: '/' }

/** Every rule is asked about one path before the next path comes, so the last answer is kept. */
function spell(path: string): string {
  if (path !== lastSpelt.path) lastSpelt = { path, spelt: plainPath(path).replace(/\/?$/, '/') }
  return lastSpelt.spelt
}

/** A rule as a grant reads it: a folder's name means the one at the top, where a denial means it at any depth. */
export function asGrant(rule: Rule): Rule {
  const specifier = rule.specifier?.replace(/^(?!\.\.\/|~\/|\*\*\/)(\.\/|(?=[^/]+\/))/, '/')
  return { ...rule, specifier }
}

/** Whether a rule names an absolute path, or a folder that holds it. A link on the rule's own path is followed. */
export function ruleMatcher(rule: Rule, cwd: string): (path: string) => boolean {
  const anchors = anchorsOf(rule, cwd).flatMap(({ folder, glob }) => {
    const matches = globMatcher(fold(glob))
    return [...new Set([folder, realPath(folder)])].map((start) => ({ start: spell(start), matches }))
  })
  return (path) => {
    const spelt = spell(path)
    return anchors.some(({ start, matches }) => spelt.startsWith(start) && matches(spelt.slice(start.length, -1)))
  }
}

/** Rules as text that means the same in another checkout: each path inside the repository starts at the run's folder. */
export function portableRules(rules: readonly Rule[], cwd: string): string[] {
  const top = realPath(projectRoot(cwd))
  return rules.flatMap((rule) => {
    if (rule.tools.length === 0) return /^(mcp_|skill$)|\*/i.test(rule.name) ? rule.text : []
    if (rule.specifier === undefined || !(coversTool(rule, 'Read') || coversTool(rule, 'Edit'))) return rule.text
    return anchorsOf(rule, cwd).map(({ folder, glob }) => {
      const isPortable = isInside(top, realPath(folder))
      const start = isPortable ? relative(cwd, realPath(folder)).replace(/^(?!\.\.(\/|$))/, '/') : `/${folder}`
      // A glob that starts above the repository may still reach into it, wherever the other checkout lies.
      const isAbove = !isPortable && isInside(folder, top) && glob.startsWith('**')
      return `${rule.name}(${isAbove ? '/' : start.split(sep).join('/').replace(/^\/$/, '')}/${glob})`
    })
  })
}

/** Reads a pattern of `--allow-path`, and gives it from the project's folder. Throws `invalid-rule`. */
export function parseAllowedPath(text: string, cwd: string): string {
  const given = text.trim()
  const pattern = posix
    .normalize((isAbsolute(given) ? relative(cwd, given) : given).split(sep).join('/'))
    .replace(/\/$/, '')
  const fault =
    given === '' || pattern === '.' || /^!|[\0\n]/.test(pattern) || pattern.length > 4096
      ? 'Give a file, a folder or a glob, as in CLAUDE.md or .github/workflows/*.yml.'
      : given.startsWith('~') || !isInside(cwd, join(cwd, pattern))
        ? 'It must lie inside the project.'
        : plainParts(pattern).includes('.git') && "Nothing opens git's own folder."
  if (fault) throw cordonError('invalid-rule', `The path "${printableLine(text)}" cannot be allowed. ${fault}`)
  return pattern
}

/** Whether a path, from the project's folder, is one of those allowed or lies below one. */
export function allowedPathMatcher(patterns: readonly string[]): (path: string) => boolean {
  const matchers = patterns.map(globMatcher)
  return (path) => matchers.some((matches) => matches(path.split(sep).join('/')))
}
