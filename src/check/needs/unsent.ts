// Which strings no agent gets, because they can only be logged, thrown, compared or returned.
import type { AnyNode } from 'acorn'
import { keyName, type Tree } from '../tree.js'

const TELLS_OPERATOR = /^(log|phase|console|\w*Error|RegExp)$/
const SEARCHES = /^(includes|startsWith|endsWith|indexOf|test|match|split|has)$/
const NAMES_ONLY = /^(enum|required|tools|disallowedTools)$/
const PASSES_ON = /^(TemplateLiteral|SpreadElement|(Object|Array|Conditional|Logical|Chain)Expression)$/

export class Unsent {
  /** Of nodes and of variables: without following constants, and with. */
  readonly #known = [new Map<object, boolean>(), new Map<object, boolean>()] as const

  constructor(private readonly tree: Tree) {}

  /** A constant is followed to its uses, but not on into other constants. */
  has(start: AnyNode, follows = true): boolean {
    const known = this.#known[follows ? 1 : 0]
    const path: AnyNode[] = []
    let verdict: AnyNode | boolean = start
    while (typeof verdict !== 'boolean') {
      path.push(verdict)
      verdict = known.get(verdict) ?? this.#next(verdict, follows)
    }
    for (const node of path) known.set(node, verdict)
    return verdict
  }

  /** The answer, or the expression whose answer it shares. */
  #next(node: AnyNode, follows: boolean): AnyNode | boolean {
    const { tree } = this
    const parent = tree.parent(node)
    switch (parent?.type) {
      case 'CallExpression':
      case 'NewExpression': {
        const { callee } = parent
        const name = callee.type === 'MemberExpression' ? callee.object : callee
        if (name.type === 'Identifier' && TELLS_OPERATOR.test(name.name) && !tree.variable(name)) return true
        if (callee.type !== 'MemberExpression') return false
        return node === callee ? parent : SEARCHES.test(keyName(callee) ?? '')
      }
      case 'MemberExpression':
        // What a list's callback is given may go anywhere.
        return (keyName(parent) === 'join' || !tree.call(parent)) && parent
      case 'Property': {
        const key = keyName(parent) ?? ''
        const isOption = tree.parent(tree.parent(parent) as AnyNode)?.type === 'CallExpression'
        return node !== parent.value || NAMES_ONLY.test(key) || (isOption && /^(label|phase)$/.test(key)) || parent
      }
      case 'BinaryExpression':
        return parent.operator !== '+' || parent
      case 'ReturnStatement':
        return this.#isAtTopLevel(parent)
      case 'ThrowStatement':
        return true
      case 'VariableDeclarator': {
        const variable = follows && tree.variable(parent.id)
        if (!variable) return false
        const [, known] = this.#known
        if (!known.has(variable))
          known.set(
            variable,
            variable.references.every(({ init, identifier }) => init || this.has(identifier as AnyNode, false)),
          )
        return known.get(variable) === true
      }
      default:
        return parent !== undefined && PASSES_ON.test(parent.type) && parent
    }
  }

  #isAtTopLevel(statement: AnyNode): boolean {
    let node: AnyNode | undefined = statement
    while (node && !node.type.includes('Function')) node = this.tree.parent(node)
    return node === undefined
  }
}
