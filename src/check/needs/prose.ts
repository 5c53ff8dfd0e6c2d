// The words of a script that may reach a model, as one text: prompts, what builds them, and schemas' descriptions.
// Comments are not in the tree, and text that can only be logged, thrown, compared or returned is left out.
import type { AnyNode } from 'acorn'
import { keyName, stringOf, type Tree } from '../tree.js'
import { HOLE } from './vocabulary.js'

const ESCAPE = /\\(?:u\{([\da-f]+)\}|u....|x..|(\r\n|[\r\n\u2028\u2029])|.)|\r\n/gi
const TELLS_OPERATOR = /^(log|phase|console|\w*Error|RegExp)$/
const SEARCHES = /^(includes|startsWith|endsWith|indexOf|test|match|split|has)$/
const NAMES_ONLY = /^(enum|required|tools|disallowedTools)$/
const LONGEST_INLINED = 60

export class Prose {
  readonly text: string
  /** The script's short strings, among which may be the name of an agent type. */
  readonly names = new Set<string>()
  readonly #parts: string[] = []
  #length = 0
  /** Pairs of an offset in the text, and the offset in the script that it came from. */
  readonly #marks: number[] = []
  readonly #read = new Set<AnyNode>()
  #room: number

  constructor(private readonly tree: Tree) {
    this.#room = tree.text.length
    const unsent = findUnsent(tree)
    for (const node of tree.nodes) {
      const whole = stringOf(node)
      if (whole !== undefined && whole.length <= 2 * LONGEST_INLINED) this.names.add(whole)
      if (this.#read.has(node) || unsent.has(node) || !isText(node)) continue
      // Keys, types and the like make up most of a script's strings.
      if (whole !== undefined && /^[a-z]{0,8}$/.test(whole)) continue
      this.#add(node)
      this.#push('\n\n')
    }
    this.text = this.#parts.join('')
  }

  /** Where in the script a place in the text comes from. */
  origin(index: number): number {
    const marks = this.#marks
    let low = 0
    for (let high = marks.length / 2 - 1; low < high; ) {
      const middle = Math.ceil((low + high) / 2)
      if ((marks[2 * middle] as number) <= index) low = middle
      else high = middle - 1
    }
    return (marks[2 * low + 1] ?? 0) + index - (marks[2 * low] ?? 0)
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
    this.#marks.push(
      this.#length,
      fits && declarator?.type === 'VariableDeclarator' ? (declarator.init?.start ?? 0) + 1 : node.start,
    )
    this.#push(fits ? value : HOLE)
  }

  #quote(value: string, start: number, end: number): void {
    this.#marks.push(this.#length, start)
    let saved = 0
    for (const { 0: spelt, 1: point, 2: lineEnd, index } of end - start === value.length
      ? []
      : this.tree.text.slice(start, end).matchAll(ESCAPE)) {
      saved += spelt.length - (lineEnd ? 0 : point && Number.parseInt(point, 16) > 0xffff ? 2 : 1)
      this.#marks.push(this.#length + index + spelt.length - saved, start + index + spelt.length)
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

/** The nodes whose value no agent gets. */
function findUnsent(tree: Tree): Set<AnyNode> {
  const unsent = new Set<AnyNode>()
  const inFunction = new Set<AnyNode>()
  const declarators: (AnyNode & { type: 'VariableDeclarator' })[] = []
  const isGlobal = (callee: AnyNode): boolean => {
    const name = callee.type === 'MemberExpression' ? callee.object : callee
    return name.type === 'Identifier' && TELLS_OPERATOR.test(name.name) && !tree.variable(name)
  }
  const keepsBack = (parent: AnyNode, node: AnyNode): boolean => {
    switch (parent.type) {
      case 'CallExpression':
      case 'NewExpression': {
        const { callee } = parent
        if (isGlobal(callee)) return true
        if (callee.type !== 'MemberExpression') return false
        return node === callee ? unsent.has(parent) : SEARCHES.test(keyName(callee) ?? '')
      }
      case 'MemberExpression':
        // What a list's callback is given may go anywhere.
        return unsent.has(parent) && (keyName(parent) === 'join' || !tree.call(parent))
      case 'Property': {
        const key = keyName(parent) ?? ''
        const isOption = tree.parent(tree.parent(parent) as AnyNode)?.type === 'CallExpression'
        return (
          unsent.has(parent) ||
          node !== parent.value ||
          NAMES_ONLY.test(key) ||
          (isOption && /^(label|phase)$/.test(key))
        )
      }
      case 'BinaryExpression':
        return parent.operator !== '+' || unsent.has(parent)
      case 'ReturnStatement':
        return !inFunction.has(parent)
      case 'ThrowStatement':
        return true
      default:
        return unsent.has(parent) && !/Function|Assignment/.test(parent.type)
    }
  }
  for (const node of tree.nodes) {
    const parent = tree.parent(node)
    if (!parent) continue
    if (inFunction.has(parent) || parent.type.includes('Function')) inFunction.add(node)
    if (node.type === 'VariableDeclarator') declarators.push(node)
    if (keepsBack(parent, node)) unsent.add(node)
  }
  // A constant that is only used in such places, as `meta` mostly is, is no prompt either.
  const unused = new Set<AnyNode>()
  const judged = new Set<unknown>()
  for (const { id, init } of declarators) {
    const variable = tree.variable(id)
    if (!init || !variable || judged.has(variable)) continue
    judged.add(variable)
    if (variable.references.every((use) => use.init || unsent.has(use.identifier as AnyNode))) unused.add(init)
  }
  for (const node of tree.nodes) {
    const parent = tree.parent(node) as AnyNode
    if (!unused.has(node) && !(unused.has(parent) && keepsBack(parent, node))) continue
    unused.add(node)
    unsent.add(node)
  }
  return unsent
}
