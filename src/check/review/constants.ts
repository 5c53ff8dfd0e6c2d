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

/** Follows names to the constants that they stand for, so that a reviewer need not. */
export class Constants {
  readonly #values = new Map<Variable, AnyNode | undefined>()
  readonly #fields = new Map<AnyNode, Fields>()

  constructor(readonly tree: Tree) {}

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

  #valueOf({ defs, references }: Variable): AnyNode | undefined {
    const declarator = defs[0]?.node as AnyNode | undefined
    if (declarator?.type !== 'VariableDeclarator' || declarator.id.type !== 'Identifier') return undefined
    if (references.some((reference) => reference.isWrite() && !reference.init) || defs.length > 1) return undefined
    const { init } = declarator
    const isMutable = init?.type === 'ObjectExpression' || init?.type === 'ArrayExpression'
    const mayChange = isMutable && references.some(({ identifier }) => this.#mayChange(identifier as AnyNode))
    return mayChange ? undefined : (init ?? undefined)
  }

  /** Whether this use of an object sets one of its fields, calls one of its methods, or lends it to `Object.assign`. */
  #mayChange(use: AnyNode): boolean {
    const parent = this.tree.parent(use)
    if (parent?.type === 'CallExpression') return parent.arguments[0] === use
    if (parent?.type !== 'MemberExpression' || parent.object !== use) return false
    const outer = this.tree.parent(parent)
    return (outer?.type === 'AssignmentExpression' && outer.left === parent) || this.tree.call(parent) !== undefined
  }
}
