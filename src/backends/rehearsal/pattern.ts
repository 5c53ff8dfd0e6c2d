import { type AST, RegExpParser } from '@eslint-community/regexpp'
import type { Dice } from './dice.js'
import { type Effort, OutOfEffort } from './effort.js'

type OneCharacter = AST.Character | AST.CharacterClass | AST.CharacterSet | AST.CharacterClassElement

const LONGEST_PATTERN = 2000
const LIKELY_CHARACTERS = [...'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:@+ !€éΩЖאあア中한😀']
const ESCAPES = { any: /./u, digit: /\d/, space: /\s/, word: /\w/ }

/**
 * A schema's `pattern`, read as a tree. It is never run as a RegExp, which could backtrack for hours:
 * matching follows a set of positions through the tree, and each step is counted.
 */
export class Pattern {
  readonly #tree: AST.Pattern | undefined
  readonly #effort: Effort

  constructor(source: string, effort: Effort) {
    if (source.length > LONGEST_PATTERN) throw new OutOfEffort()
    effort.spend(source.length * 10)
    this.#effort = effort
    this.#tree = parse(source, true) ?? parse(source, false)
  }

  /** A likely match. Open-ended repeats run up to `stretch` past their least. Lookarounds are left to `matches`. */
  sample(dice: Dice, stretch: number): string {
    const captured = new Map<AST.Node, string>()
    const write = (node: AST.Node | undefined): string =>
      this.#effort.nested(() => {
        if (!node || node.type === 'Assertion') return ''
        if (node.type === 'Alternative') return node.elements.map(write).join('')
        if (node.type === 'Backreference') {
          const text = captured.get([node.resolved].flat()[0] as AST.Node) ?? ''
          this.#effort.spend(text.length)
          return text
        }
        if (node.type === 'Quantifier') {
          const times = Math.min(node.max, node.min + dice.between(stretch >> 1, stretch))
          this.#effort.spend(times)
          return Array.from({ length: times }, () => write(node.element)).join('')
        }
        if (!('alternatives' in node)) return this.#character(node as OneCharacter, dice)
        const text = write(dice.pick<AST.Node>(node.alternatives))
        captured.set(node, text)
        return text
      })
    return write(this.#tree)
  }

  /** A back-reference or a lookbehind is taken to match. */
  matches(text: string): boolean {
    const chars = [...text]
    const isWord = (at: number): boolean => ESCAPES.word.test(chars[at] ?? '')
    const holds = (node: AST.Assertion, at: number): boolean => {
      if (node.kind === 'word') return (isWord(at - 1) !== isWord(at)) !== node.negate
      if (node.kind === 'lookahead') return node.alternatives.some((way) => ends(way, [at]).length > 0) !== node.negate
      return node.kind === 'lookbehind' || at === (node.kind === 'start' ? 0 : chars.length)
    }
    const ends = (node: AST.Node, starts: number[]): number[] =>
      this.#effort.nested(() => {
        this.#effort.spend(starts.length)
        if (starts.length === 0) return starts
        if (node.type === 'Assertion') return starts.filter((at) => holds(node, at))
        if (node.type === 'Alternative') return node.elements.reduce((from, element) => ends(element, from), starts)
        if (node.type === 'Backreference') return positions(Math.min(...starts), chars.length)
        if (node.type === 'Quantifier') return repeat(node, starts, ends)
        if ('alternatives' in node) return [...new Set(node.alternatives.flatMap((way) => ends(way, starts)))]
        return starts
          .filter((at) => at < chars.length && this.#has(node as OneCharacter, chars[at] as string))
          .map((at) => at + 1)
      })
    return !this.#tree || ends(this.#tree, positions(0, chars.length)).length > 0
  }

  #character(node: OneCharacter, dice: Dice): string {
    if (node.type === 'Character') return String.fromCodePoint(node.value)
    if (node.type === 'CharacterClassRange') return String.fromCodePoint(dice.between(node.min.value, node.max.value))
    if (node.type === 'CharacterClass' && !node.negate) {
      const element = dice.pick<OneCharacter>(node.elements)
      return element ? this.#character(element, dice) : ''
    }
    if (node.type === 'CharacterSet' && node.kind === 'digit' && !node.negate) return String(dice.between(0, 9))
    const from = dice.between(0, 25)
    return LIKELY_CHARACTERS.find((char, at) => at >= from && this.#has(node, char)) ?? 'a'
  }

  #has(node: OneCharacter, char: string): boolean {
    this.#effort.spend()
    const code = char.codePointAt(0) as number
    if (node.type === 'Character') return node.value === code
    if (node.type === 'CharacterClassRange') return node.min.value <= code && code <= node.max.value
    if (node.type === 'CharacterClass') return node.elements.some((part) => this.#has(part, char)) !== node.negate
    if (node.type !== 'CharacterSet') return false
    if (node.kind === 'any') return ESCAPES.any.test(char)
    if (node.kind !== 'property') return ESCAPES[node.kind].test(char) !== node.negate
    // Only the engine has Unicode's tables. This is one `\p{...}` that the parser has vetted, against one character.
    this.#effort.spend(20)
    return new RegExp(node.raw, 'u').test(char)
  }
}

function repeat(node: AST.Quantifier, starts: number[], ends: (node: AST.Node, from: number[]) => number[]): number[] {
  let frontier = starts
  for (let times = 0; times < node.min && frontier.length > 0; times++) frontier = ends(node.element, frontier)
  const reached = new Set(frontier)
  for (let times = node.min; times < node.max && frontier.length > 0; times++) {
    frontier = ends(node.element, frontier).filter((at) => !reached.has(at))
    for (const at of frontier) reached.add(at)
  }
  return [...reached]
}

function positions(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, step) => first + step)
}

function parse(source: string, unicode: boolean): AST.Pattern | undefined {
  try {
    return new RegExpParser().parsePattern(source, 0, source.length, { unicode })
  } catch {
    return undefined
  }
}
