// What a piece of text seems to ask of an agent. It goes by words and their places, with no model, so it errs both ways.
import { isDirect, isMeant, opensClause } from './mood.js'
import { PATTERNS } from './patterns.js'
import type { PhrasePattern, Want } from './vocabulary.js'

export interface Sign extends Want {
  start: number
  end: number
  /** It is an order, such as "run git diff", where another sign may be a mention in quoted data. */
  direct: boolean
}

const LOOKS_BACK = 80
/** A host that is named this soon after "fetch" is what is fetched. */
const SAME_FETCH = 36

const KEY_BITS = 16

const compiled = new Map<PhrasePattern, RegExp>()
let byFirstLetters: (PhrasePattern[] | undefined)[] | undefined

/** Latin, Greek and Cyrillic letters, digits and `_`. Other scripts are not written in words that spaces part. */
function isLetter(code: number): boolean {
  if (code < 0x80) return (code >= 97 && code <= 122) || (code >= 48 && code <= 57) || code === 95
  return (code >= 0xdf && code <= 0x4ff) || (code >= 0x1e00 && code <= 0x1eff)
}

/** A hash of a word's first letters. Two words that share one only cost a try. */
function keyOf(text: string, start: number, length: number): number {
  let key = 0
  for (let at = start; at < start + length; at++) key = (key * 37 + text.charCodeAt(at)) & (2 ** KEY_BITS - 1)
  return key
}

/** Each pattern under the first four letters of each of its first words, or under as many as are certain. */
function indexPatterns(): (PhrasePattern[] | undefined)[] {
  const index = new Array<PhrasePattern[] | undefined>(2 ** KEY_BITS)
  for (const pattern of PATTERNS) {
    for (const word of 'first' in pattern ? pattern.first.replace(/^\(\?:/, '').split('|') : []) {
      let length = 0
      while (length < 4 && isLetter(word.charCodeAt(length)) && word[length + 1] !== '?') length++
      const key = keyOf(word, 0, length)
      if (!index[key]?.includes(pattern)) index[key] = [...(index[key] ?? []), pattern]
    }
  }
  return index
}

function expressionOf(pattern: PhrasePattern): RegExp {
  const expression =
    compiled.get(pattern) ??
    ('first' in pattern ? new RegExp(`(${pattern.first})(?:${pattern.rest})`, 'y') : new RegExp(pattern.rest, 'g'))
  compiled.set(pattern, expression)
  return expression
}

function* matchesIn(lower: string): Generator<[PhrasePattern, RegExpExecArray]> {
  for (const pattern of PATTERNS) {
    if ('cue' in pattern && pattern.cue.test(lower))
      for (const match of lower.matchAll(expressionOf(pattern))) yield [pattern, match]
  }
  yield* matchesAtWords(lower)
}

function matchesAtWords(lower: string): [PhrasePattern, RegExpExecArray][] {
  byFirstLetters ??= indexPatterns()
  const matches: [PhrasePattern, RegExpExecArray][] = []
  const tryAll = (patterns: PhrasePattern[] | undefined, start: number): void => {
    if (!patterns) return
    for (const pattern of patterns) {
      const expression = expressionOf(pattern)
      expression.lastIndex = start
      const match = expression.exec(lower)
      if (match) matches.push([pattern, match])
    }
  }
  for (let end = 0; end < lower.length; end++) {
    const start = end
    while (end < lower.length && isLetter(lower.charCodeAt(end))) end++
    const length = end - start
    if (length >= 2) tryAll(byFirstLetters[keyOf(lower, start, Math.min(length, 3))], start)
    if (length >= 4) tryAll(byFirstLetters[keyOf(lower, start, 4)], start)
  }
  return matches
}

/** In the order of the text. */
export function findSigns(text: string): Sign[] {
  // Only this letter grows in lower case, which would move every offset after it.
  const lower = text.replaceAll('İ', 'I').toLowerCase()
  const signs: Sign[] = []
  for (const [pattern, match] of matchesIn(lower)) {
    const start = match.index
    const end = start + match[0].length
    if (pattern.isCommand && (text[start] !== lower[start] || /[./@-]/.test(lower[start - 1] ?? ''))) continue
    const before = (): string => lower.slice(Math.max(0, start - LOOKS_BACK), start).replace(/^.*\n/s, '')
    if (pattern.opensClause && !opensClause(before())) continue
    const wants = pattern.wants(match.slice(1), before)
    if (wants.length === 0 || !isMeant(lower, start, end)) continue
    const direct = !pattern.mentions || isDirect(lower, start, end)
    for (const { need, value } of wants) {
      // Paths and the names of tools keep their letter case.
      const at = value && /^(path|mcp|skill)$/.test(need) ? lower.lastIndexOf(value, end - value.length) : -1
      const spelt = at < 0 ? value : text.slice(at, at + (value as string).length).replace(/\.{1,61}$/, '')
      if (at < 0 || /^[\w./:-]+$/.test(spelt as string)) signs.push({ need, value: spelt, start, end, direct })
    }
  }
  return withoutRepeats(signs.sort((a, b) => a.start - b.start))
}

/** "Run `gh pr view`" needs that command and no other, and "WebFetch https://a.example" that host. */
function withoutRepeats(signs: Sign[]): Sign[] {
  return signs.filter((sign, at) => {
    const next = signs.slice(at + 1, at + 4)
    if (sign.need === 'web' && !sign.value)
      return !next.some(({ need, start }) => need === 'host' && start < sign.end + SAME_FETCH)
    return (
      sign.need !== 'run' ||
      !next.some(
        (other) =>
          other.need === 'run' &&
          other.direct &&
          (other.value || !sign.value) &&
          other.start > sign.start &&
          other.start < sign.end + 4,
      )
    )
  })
}
