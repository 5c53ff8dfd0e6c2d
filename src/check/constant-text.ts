// Works out the strings that a script spells from constants, and runs nothing. A wrong answer opens nothing: at run
// time, `workflow()` takes only the targets that were found and approved.
import type { AnyNode } from 'acorn'
import type { Variable } from 'eslint-scope'
import { keyName, type Tree } from './tree.js'

const DEEPEST = 100
const LONGEST = 4096

export class ConstantText {
  readonly #texts = new Map<AnyNode, string | undefined>()
  readonly #expressions = new Map<AnyNode, AnyNode | undefined>()
  readonly #fixed = new Map<Variable, boolean>()

  constructor(private readonly tree: Tree) {}

  /** The string that `node` always comes to. */
  of(node: AnyNode | undefined): string | undefined {
    const found = this.#follow(node, 0)
    return found?.type === 'Literal' && typeof found.value !== 'string' ? undefined : this.#text(found, 0)
  }

  /** The expression of one field of the object that `node` always comes to. */
  field(node: AnyNode | undefined, key: string | undefined, depth = 0): AnyNode | undefined {
    const whole = this.#follow(node, depth + 1)
    if (key === undefined) return undefined
    if (whole?.type === 'ArrayExpression')
      return whole.elements.some((item) => item?.type === 'SpreadElement')
        ? undefined
        : (whole.elements[Number(key)] ?? undefined)
    if (whole?.type !== 'ObjectExpression') return undefined
    // A later spread or computed key could replace the field.
    const last = whole.properties.findLast((one) => one.type !== 'Property' || (keyName(one) ?? key) === key)
    return last?.type === 'Property' && keyName(last) === key ? last.value : undefined
  }

  #text(given: AnyNode | null | undefined, depth: number): string | undefined {
    const node = this.#follow(given ?? undefined, depth + 1)
    return node && remember(this.#texts, node, () => this.#spell(node, depth + 1))
  }

  #spell(node: AnyNode, depth: number): string | undefined {
    if (node.type === 'Literal') return /^(string|number)$/.test(typeof node.value) ? String(node.value) : undefined
    const texts = (nodes: (AnyNode | null)[]): (string | undefined)[] => nodes.map((part) => this.#text(part, depth))
    if (node.type === 'TemplateLiteral') {
      const fills = [...texts(node.expressions), '']
      return joined(node.quasis.flatMap(({ value }, at) => [value.cooked ?? undefined, fills[at]]))
    }
    if (node.type === 'BinaryExpression' && node.operator === '+') {
      const isSum = [node.left, node.right].every((side) => {
        const found = this.#follow(side, depth)
        return found?.type === 'Literal' && typeof found.value === 'number'
      })
      return isSum ? undefined : joined(texts([node.left, node.right]))
    }
    if (node.type !== 'CallExpression' || node.callee.type !== 'MemberExpression') return undefined
    const list = keyName(node.callee) === 'join' ? this.#follow(node.callee.object, depth) : undefined
    const between = node.arguments[0] ? this.#text(node.arguments[0], depth) : ','
    return list?.type === 'ArrayExpression' && between !== undefined ? joined(texts(list.elements), between) : undefined
  }

  /** The expression that a name or a field stands for. */
  #follow(node: AnyNode | undefined, depth: number): AnyNode | undefined {
    if (!node || depth > DEEPEST) return undefined
    return remember(this.#expressions, node, () => {
      const next = this.#step(node, depth + 1)
      return next === node ? node : this.#follow(next, depth + 1)
    })
  }

  #step(node: AnyNode, depth: number): AnyNode | undefined {
    if (node.type === 'ChainExpression') return node.expression
    if (node.type === 'MemberExpression')
      return this.field(node.object, node.computed ? this.#text(node.property, depth) : keyName(node), depth)
    if (node.type === 'CallExpression' && this.tree.source(node.callee) === 'Object.freeze') return node.arguments[0]
    if (node.type !== 'Identifier') return node
    const variable = this.tree.variable(node)
    const isFixed = variable && remember(this.#fixed, variable, () => this.#isFixed(variable))
    return isFixed ? this.#boundTo(variable.identifiers[0] as AnyNode, depth) : undefined
  }

  /** What a declaration gives to a name, or to a pattern around it. */
  #boundTo(pattern: AnyNode, depth: number): AnyNode | undefined {
    const parent = this.tree.parent(pattern)
    if (parent?.type === 'VariableDeclarator') return parent.init ?? undefined
    if (parent?.type === 'ArrayPattern')
      return this.field(this.#boundTo(parent, depth), String(parent.elements.indexOf(pattern as never)), depth)
    if (parent?.type !== 'Property') return undefined
    return this.field(this.#boundTo(this.tree.parent(parent) as AnyNode, depth), keyName(parent), depth)
  }

  /** It is declared once, and nothing assigns to it or to a field of it. */
  #isFixed({ defs, references }: Variable): boolean {
    if (defs.length !== 1 || defs[0]?.type !== 'Variable') return false
    return references.every((reference) => {
      if (reference.isWrite()) return reference.init
      let place = reference.identifier as AnyNode
      let user = this.tree.parent(place)
      for (; user?.type === 'MemberExpression' && user.object === place; user = this.tree.parent(place)) place = user
      if (user?.type === 'AssignmentExpression') return user.left !== place
      if (user?.type === 'CallExpression' && this.tree.source(user.callee) === 'Object.assign')
        return user.arguments[0] !== place
      return user?.type !== 'UpdateExpression' && !(user?.type === 'UnaryExpression' && user.operator === 'delete')
    })
  }
}

/** Works a value out once. One that depends on itself is unknown. */
function remember<Key, Value>(known: Map<Key, Value | undefined>, key: Key, work: () => Value): Value | undefined {
  if (!known.has(key)) known.set(key, undefined).set(key, work())
  return known.get(key)
}

function joined(parts: (string | undefined)[], between = ''): string | undefined {
  const length = parts.reduce((sum, part) => sum + (part?.length ?? Number.POSITIVE_INFINITY) + between.length, 0)
  return length > LONGEST ? undefined : parts.join(between)
}
