// The strings of a script as one text, each joined to those that the script joins it to.
import type { AnyNode } from 'acorn'
import { keyName, stringOf, type Tree } from '../tree.js'
import { HOLE } from './vocabulary.js'

const ESCAPE = /\\(?:u\{([\da-f]+)\}|u....|x..|(\r\n|[\r\n\u2028\u2029])|.)|\r\n/gi
const LONGEST_INLINED = 60

export class Prose {
  readonly text: string
  /** The script's short strings, among which may be the name of an agent type. */
  readonly names = new Set<string>()
  readonly #parts: string[] = []
  #length = 0
  /** Offsets in the text, and the offsets in the script that they came from. */
  readonly #marks: number[] = []
  readonly #origins: number[] = []
  /** Where each expression's text starts. */
  readonly #starts: number[] = []
  readonly #passages: AnyNode[] = []
  readonly #read = new Set<AnyNode>()
  #room: number

  constructor(private readonly tree: Tree) {
    this.#room = tree.text.length
    for (const node of tree.nodes) {
      if (!isText(node)) continue
      const whole = stringOf(node)
      if (whole !== undefined && whole.length <= 2 * LONGEST_INLINED) this.names.add(whole)
      if (this.#read.has(node)) continue
      // Keys, types and the like make up most of a script's strings.
      if (whole !== undefined && /^[a-z]{0,8}$/.test(whole)) continue
      this.#starts.push(this.#length)
      this.#passages.push(node)
      this.#add(node)
      this.#push('\n\n')
    }
    this.text = this.#parts.join('')
  }

  /** Where in the script a place in the text comes from. */
  origin(index: number): number {
    const at = lastAtMost(this.#marks, index)
    return (this.#origins[at] ?? 0) + index - (this.#marks[at] ?? 0)
  }

  /** The whole expression that a place in the text is part of. */
  passage(index: number): AnyNode {
    return this.#passages[lastAtMost(this.#starts, index)] as AnyNode
  }

  #mark(index: number, origin: number): void {
    this.#marks.push(index)
    this.#origins.push(origin)
  }

  #add(node: AnyNode): void {
    this.#read.add(node)
    if (!isText(node)) this.#fill(node)
    else if (node.type === 'Literal') this.#quote(node.value as string, node.start + 1, node.end - 1)
    else if (node.type === 'BinaryExpression') for (const side of [node.left, node.right]) this.#add(side)
    else if (node.type === 'TemplateLiteral') {
      for (const [at, { value, start, end }] of node.quasis.entries()) {
        this.#quote(value.cooked ?? value.raw, start, end)
        if (node.expressions[at]) this.#add(node.expressions[at])
      }
    } else {
      const { items, separator } = joined(node) as Joined
      for (const item of items) {
        if (item) this.#add(item)
        this.#push(separator)
      }
    }
  }

  /** A short constant is read in place, as in `Run ${CHECK}`, until that has doubled the text. */
  #fill(node: AnyNode): void {
    const declarator = this.tree.variable(node)?.defs[0]?.node as AnyNode | undefined
    const value = declarator?.type === 'VariableDeclarator' ? stringOf(declarator.init) : undefined
    const fits = value && value.length <= Math.min(LONGEST_INLINED, this.#room)
    if (fits) this.#room -= value.length
    this.#mark(
      this.#length,
      fits && declarator?.type === 'VariableDeclarator' ? (declarator.init?.start ?? 0) + 1 : node.start,
    )
    this.#push(fits ? value : HOLE)
  }

  #quote(value: string, start: number, end: number): void {
    this.#mark(this.#length, start)
    let saved = 0
    for (const { 0: spelt, 1: point, 2: lineEnd, index } of end - start === value.length
      ? []
      : this.tree.text.slice(start, end).matchAll(ESCAPE)) {
      saved += spelt.length - (lineEnd ? 0 : point && Number.parseInt(point, 16) > 0xffff ? 2 : 1)
      this.#mark(this.#length + index + spelt.length - saved, start + index + spelt.length)
    }
    this.#push(value)
  }

  #push(text: string): void {
    this.#parts.push(text)
    this.#length += text.length
  }
}

interface Joined {
  items: (AnyNode | null)[]
  separator: string
}

/** As in `['a', 'b'].join(' ')`. */
function joined(node: AnyNode): Joined | undefined {
  if (node.type !== 'CallExpression' || node.callee.type !== 'MemberExpression') return undefined
  const { object } = node.callee
  if (object.type !== 'ArrayExpression' || keyName(node.callee) !== 'join') return undefined
  return { items: object.elements, separator: stringOf(node.arguments[0])?.slice(0, 4) ?? '\n' }
}

function isText(node: AnyNode): boolean {
  if (node.type === 'Literal') return typeof node.value === 'string'
  if (node.type === 'BinaryExpression') return node.operator === '+'
  return node.type === 'TemplateLiteral' || joined(node) !== undefined
}

function lastAtMost(sorted: number[], value: number): number {
  let low = 0
  for (let high = sorted.length - 1; low < high; ) {
    const middle = Math.ceil((low + high) / 2)
    if ((sorted[middle] as number) <= value) low = middle
    else high = middle - 1
  }
  return low
}
