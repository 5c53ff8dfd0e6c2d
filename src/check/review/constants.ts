import type { AnyNode } from 'acorn'
import type { Variable } from 'eslint-scope'
import { keyName, type Tree } from '../tree.js'

/** The fields of an options object, as far as the script's text gives them. */
export interface Fields {
  known: Map<string, AnyNode>
  /** Some part is only known when the script runs, and may add or replace any field. */
  open: boolean
}

const MOST_HOPS = 8
const MOST_FIELDS = 32
const DEEPEST_FLOW = 50
const PASSES_ON = /^(Property|SpreadElement|(Object|Array|Member|Chain|Conditional|Logical)Expression)$/

/** Follows names to the constants that they stand for, so that a reviewer need not. */
export class Constants {
  readonly #values = new Map<Variable, AnyNode | undefined>()
  readonly #fields = new Map<AnyNode, Fields>()
  readonly #kept = new Map<AnyNode, boolean>()
  readonly #agent: Set<AnyNode>

  constructor(readonly tree: Tree) {
    this.#agent = new Set(tree.usesOfGlobal('agent'))
  }

  /** The expression that `node` names, or `node` itself. */
  follow(node: AnyNode): AnyNode {
    let found = node
    for (let hops = 0; hops < MOST_HOPS; hops++) {
      const variable = this.tree.variable(found)
      if (variable && !this.#values.has(variable)) this.#values.set(variable, this.#valueOf(variable))
      const value = variable && this.#values.get(variable)
      if (!value) break
      found = value
    }
    return found
  }

  fields(node: AnyNode, hops = 0): Fields {
    const object = this.follow(node)
    if (object.type !== 'ObjectExpression' || hops > MOST_HOPS) return { known: new Map(), open: true }
    const seen = this.#fields.get(object)
    if (seen) return seen
    const fields: Fields = { known: new Map(), open: false }
    this.#fields.set(object, fields)
    const set = (key: string | undefined, value: AnyNode): void => {
      if (key !== undefined && key !== '__proto__' && fields.known.size < MOST_FIELDS) fields.known.set(key, value)
      else fields.open = true
    }
    for (const property of object.properties) {
      if (property.type === 'Property') set(keyName(property), property.value)
      else {
        const spread = this.fields(property.argument, hops + 1)
        for (const [key, value] of spread.known) set(key, value)
        fields.open ||= spread.open
      }
    }
    return fields
  }

  #valueOf(variable: Variable): AnyNode | undefined {
    const { defs, references } = variable
    const declarator = defs[0]?.node as AnyNode | undefined
    if (declarator?.type !== 'VariableDeclarator' || declarator.id.type !== 'Identifier') return undefined
    if (references.some((reference) => reference.isWrite() && !reference.init) || defs.length > 1) return undefined
    const { init } = declarator
    return init && (!mayBeObject(init) || this.#isOnlyRead(variable, 0)) ? init : undefined
  }

  #isOnlyRead(variable: Variable | undefined, depth: number): boolean {
    return (
      variable?.references.every(({ identifier, init }) => init || this.#isKept(identifier as AnyNode, depth)) ?? false
    )
  }

  /** Whether a value goes nowhere from here but into `agent()` or a string. Anywhere else, something could change it. */
  #isKept(node: AnyNode, depth: number): boolean {
    const parent = this.tree.parent(node)
    if (!parent || depth > DEEPEST_FLOW) return false
    if (!this.#kept.has(node)) {
      this.#kept.set(node, false)
      this.#kept.set(node, this.#isKeptBy(parent, depth + 1))
    }
    return this.#kept.get(node) === true
  }

  #isKeptBy(parent: AnyNode, depth: number): boolean {
    if (parent.type === 'CallExpression') return this.#agent.has(parent.callee)
    if (parent.type === 'VariableDeclarator') return this.#isOnlyRead(this.tree.variable(parent.id), depth)
    if (parent.type === 'TemplateLiteral') return this.tree.parent(parent)?.type !== 'TaggedTemplateExpression'
    return parent.type === 'BinaryExpression' || (PASSES_ON.test(parent.type) && this.#isKept(parent, depth))
  }
}

/** The operands that `a ? b : c`, `a || b` or `a && b` can come to. */
export function alternativesOf(node: AnyNode): AnyNode[] | undefined {
  if (node.type === 'ConditionalExpression') return [node.consequent, node.alternate]
  if (node.type !== 'LogicalExpression') return undefined
  return node.operator === '&&' ? [node.right] : [node.left, node.right]
}

/** Whether an expression can come to an object or array that the report would look into. */
function mayBeObject(node: AnyNode): boolean {
  const ends = [node]
  for (const end of ends) ends.push(...(alternativesOf(end) ?? []))
  return ends.some(({ type }) => /^(Identifier|ObjectExpression|ArrayExpression)$/.test(type))
}
