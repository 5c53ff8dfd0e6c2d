// What Glob and Grep take, and how their patterns are read. The tools and the search thread both need it.

import { isAbsolute } from 'node:path'
import * as z from 'zod'
import { tried } from '../common/peek.js'

const pattern = z.string().min(1).max(1000)
const path = z.string().max(4096).nullish().describe('The file or folder to search. Default: the working directory.')
const lines = z.int().min(0).nullish()

export const globInput = z.object({ pattern: pattern.describe('Such as src/**/*.{ts,tsx}'), path })
export const grepInput = z.object({
  pattern: pattern.describe('A regular expression, tried on each line.'),
  path,
  glob: pattern.nullish().describe('Only files that match this, such as *.ts'),
  type: z.string().max(40).nullish().describe('Only files of this language, such as js or py.'),
  '-i': z.boolean().nullish().describe('Ignore letter case.'),
  '-A': lines.describe('Lines to show after each match.'),
  '-B': lines.describe('Lines to show before each match.'),
  '-C': lines.describe('Lines to show around each match.'),
  multiline: z.boolean().nullish().describe('Let a match span lines.'),
  output_mode: z.enum(['content', 'files_with_matches', 'count']).nullish().describe('Default: content.'),
  head_limit: lines.describe('The most lines to show.'),
  offset: lines.describe('Lines of the result to pass over first.'),
})

export type GlobInput = z.infer<typeof globInput>
export type GrepInput = z.infer<typeof grepInput>

/** A glob's folders before its first wildcard, and the rest of it. */
export function splitGlob(glob: string): [folder: string, rest: string] {
  const parts = glob.split('/')
  const wild = parts.findIndex((part) => /[*?[{(\\]/.test(part))
  return wild < 0
    ? [glob, '']
    : [parts.slice(0, wild).join('/') || (isAbsolute(glob) ? '/' : ''), parts.slice(wild).join('/')]
}

// Models write Grep's patterns for ripgrep. JavaScript reads some of those another way, without an error, and would
// then find nothing where there is something.

const WORD = '\\p{L}\\p{M}\\p{N}_'
const [AFTER_WORD, BEFORE_WORD] = [`(?<=[${WORD}])`, `(?=[${WORD}])`]
const [AFTER_NO_WORD, BEFORE_NO_WORD] = [`(?<![${WORD}])`, `(?![${WORD}])`]
const END = '(?=\\n?(?![^]))'

const CLASSES: Record<string, string> = {
  ...{ alpha: 'A-Za-z', digit: '0-9', alnum: 'A-Za-z0-9', upper: 'A-Z', lower: 'a-z', space: '\\s', blank: ' \\t' },
  ...{ xdigit: '0-9A-Fa-f', word: '\\w', punct: '!-/:-@\\[-`{-~', cntrl: '\\x00-\\x1f\\x7f' },
  ...{ print: ' -~', graph: '!-~', ascii: '\\x00-\\x7f' },
}

/** An escape, a set in brackets, a count, or a bracket that stands for itself. */
const PART = /\\[pPxu]\{[^}]*\}|\\[pP][A-Z]|\\.|\[\^\](?=[*+])|\[\^?\]?(?:\\.|[^\\\]])*\]|\{\d+(?:,\d*)?\}|[{}\]]/gsu
const IN_SET = /\\[pPxu]\{[^}]*\}|\\[pP][A-Z]|\\.|(?<=^\[\^?)\](?=.)/gsu

/** A global expression is one that may span lines. */
export function expressionOf({ pattern, multiline, '-i': anyCase }: GrepInput): RegExp {
  const [, inline = '', body = ''] = /^(?:\(\?([imsu]+)\))?(.*)$/s.exec(pattern) ?? []
  const source = body.replace(/\[:(\w+):\]/g, (all, name) => CLASSES[name] ?? all).replaceAll('(?P<', '(?<')
  const spansLines = multiline || source.match(PART)?.includes('\\n')
  // Within one line a dot takes anything, or a stray carriage return would hide a match.
  const dotTakesAll = multiline || !spansLines || inline.includes('s')
  const flags = [anyCase || inline.includes('i') ? 'i' : '', spansLines ? 'gm' : '', dotTakesAll ? 's' : ''].join('')
  try {
    return new RegExp(forUnicode(source), `${flags}u`)
  } catch (error) {
    // Without the flag JavaScript forgives more, as in `[\s-x]`, but takes these for letters.
    if (/\\[pPx]\{/.test(source)) throw error
    return new RegExp(source, flags)
  }
}

function forUnicode(source: string): string {
  // JavaScript's own boundary is much quicker, and misses nothing beside an ASCII letter.
  const boundary = /[^\0-\x7f]|\\[wpxu]/.test(source)
    ? `(?:${AFTER_WORD}${BEFORE_NO_WORD}|${AFTER_NO_WORD}${BEFORE_WORD})`
    : '\\b'
  const outside: Record<string, string> = {
    ...{ '\\w': `[${WORD}]`, '\\b': boundary, '\\A': '(?<![^])', '\\z': END, '\\Z': END },
    // Either the edge of a word or the sign itself may be meant.
    ...{ '\\<': `(?:<|${AFTER_NO_WORD}${BEFORE_WORD})`, '\\>': `(?:>|${AFTER_WORD}${BEFORE_NO_WORD})` },
    ...{ '\\h': '[ \\t]', '[^]': '[^]' },
  }
  return source.replace(
    PART,
    (part) =>
      outside[part] ??
      (part.startsWith('[') ? part.replace(IN_SET, (each) => (each === '\\w' ? WORD : strict(each))) : strict(part)),
  )
}

/** One part, in the only spelling that JavaScript takes with the `u` flag. */
function strict(part: string): string {
  if (part.length === 1) return `\\${part}`
  if (part.startsWith('\\x{')) return `\\u${part.slice(2)}`
  if (/^\\[^a-z\d]/i.test(part)) return `\\u{${part.codePointAt(1)?.toString(16)}}`
  const [, kind, name] = /^\\([pP])\{?(\w+)\}?$/.exec(part) ?? []
  if (!name) return part
  return `\\${kind}{${isScript(name) ? 'Script=' : ''}${name}}`
}

function isScript(name: string): boolean {
  return tried(() => new RegExp(`\\p{Script=${name}}`, 'u')) !== undefined
}
