// CLAUDE.md and its kin: their imports, and the paths that a rule is for.
import { existsSync } from 'node:fs'
import { dirname, join, relative, resolve, sep } from 'node:path'
import picomatch from 'picomatch'
import { homeFolder } from '../../common/locations.js'
import { leadsToFolder } from '../../common/peek.js'
import { isInside } from '../../common/programs.js'
import { type Bounds, fieldOf, type Shelf, type ShelfPage } from './shelf.js'

/** As in Claude Code. */
const MAX_HOPS = 4

const FENCED = /(^ *(?:```|~~~)[\s\S]*?(?:^ *(?:```|~~~)|$(?![\s\S])))/m
const IMPORT = /(?<=^|\s|\*)@((?:\\ |[^\s*])+)/g

export interface Instruction extends ShelfPage {
  /** For a rule with `paths`: whether it is about a real path. */
  isFor?(path: string): boolean
}

export interface Origin {
  /** Where the files that a page imports must lie. */
  boundsOf(page: ShelfPage): Bounds
  bounds: Bounds
  /** Where a rule's `paths` start. */
  base: string
}

/** A file, and after it all that it imports. */
export async function readInstructions(
  shelf: Shelf,
  path: string,
  origin: Origin,
  isRule: boolean,
): Promise<Instruction[]> {
  const first = await shelf.open(path, origin.bounds)
  const isFor = first && isRule ? pathMatcher(first, origin.base) : undefined
  const found = new Map<string, Instruction>()
  const follow = async (page: ShelfPage, chain: string[]): Promise<void> => {
    const parts = page.text.split(FENCED).map((part, at) => (at % 2 === 0 ? withoutComments(part) : part))
    const isMarkdown = /\.(md|mdx|markdown|txt)$/i.test(page.path) || chain.length === 1
    found.set(page.path, { ...page, text: isMarkdown ? parts.join('').trim() : page.text, isFor })
    const prose = isMarkdown ? parts.filter((_, at) => at % 2 === 0).join('\n') : ''
    for (const target of importsIn(prose, dirname(page.path))) {
      const next = await shelf.open(target, origin.boundsOf(page), page.path)
      if (!next) continue
      if (chain.includes(next.path)) shelf.passOver(target, 'that would be a cycle, so they get it once', page.path)
      else if (found.has(next.path)) continue
      else if (chain.length > MAX_HOPS) shelf.passOver(target, `imports go ${MAX_HOPS} deep`, page.path)
      else await follow(next, [...chain, next.path])
    }
  }
  if (first) await follow(first, [first.path])
  return [...found.values()]
}

/** A comment on lines of its own is for the file's maintainers. */
function withoutComments(text: string): string {
  return text.replace(/^ {0,3}<!--(?:(?!<!--)[\s\S])*?-->[ \t]*\n?/gm, '')
}

function importsIn(prose: string, folder: string): string[] {
  const targets = [...prose.replace(/``[^\n]*?``|`[^`\n]*`/g, '``').matchAll(IMPORT)]
    .slice(0, 1000)
    .flatMap(([, word = '']) => {
      const name = word
        .replace(/#.*/, '')
        .replace(/(?<![.,;:!?)\]"'])[.,;:!?)\]"']+$/, '')
        .replaceAll('\\ ', ' ')
      const path = name.startsWith('~/') ? join(homeFolder(), name.slice(2)) : resolve(folder, name)
      // `@alice` and `@scope/package` are no imports, and their absence is no news.
      const isMeant = /^[.~]*\/|^\.\w|\.[a-z]\w{0,7}$/i.test(name) && !name.includes('(')
      return name !== '' && !leadsToFolder(path) && (isMeant || existsSync(path)) ? path : []
    })
  return [...new Set(targets)]
}

/** A bare name matches at any depth, and a folder covers what lies in it. */
function pathMatcher(page: ShelfPage, base: string): Instruction['isFor'] {
  const field = fieldOf(page, 'paths')
  // A glob that starts with `*` is no YAML, and then the value is the text as it was written.
  const globs = [field?.value ?? []]
    .flat()
    .flatMap((value) => (typeof value === 'string' ? value.trim().replace(/^\[(.*)\]$/s, '$1') : []))
    .flatMap((text) => text.slice(0, 20_000).split(/\n|,(?![^{]*\})/))
    .map((glob) =>
      glob
        .trim()
        .replace(/^- +/, '')
        .replace(/^["']|["']$/g, ''),
    )
    .filter((glob) => glob !== '' && !glob.startsWith('#'))
  if (globs.length === 0 || globs.every((glob) => glob === '**')) return undefined
  const matcher = (some: string[]): ((path: string) => boolean) => {
    const whole = some
      .map((glob) => glob.replace(/\/$/, ''))
      .map((glob) => (glob.includes('/') ? glob.replace(/^\.?\//, '') : `**/${glob}`).slice(0, 4096))
    return picomatch(
      whole.filter(Boolean).flatMap((glob) => [glob, `${glob}/**`]),
      { dot: true, nonegate: true, noextglob: true },
    )
  }
  const includes = matcher(globs.filter((glob) => !glob.startsWith('!')))
  const excludes = matcher(globs.filter((glob) => glob.startsWith('!')).map((glob) => glob.slice(1)))
  return (path) => {
    const name = relative(base, path).split(sep).join('/')
    return isInside(base, path) && includes(name) && !excludes(name)
  }
}
