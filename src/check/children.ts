import type { AnyNode } from 'acorn'
import type { Variable } from 'eslint-scope'
import type { WorkflowTarget } from '../contract/script.js'
import type { Findings, Position } from './findings.js'
import { targetKey } from './target-key.js'
import { keyName, type Tree } from './tree.js'

/** One place where a script calls `workflow()`. */
export interface WorkflowSite extends Position {
  /** The source line, as in a diagnostic. */
  excerpt: string
  target: WorkflowTarget
  /** It stands in a `try` with a `catch`, or in that `catch`: the script is ready for a child that is not there. */
  guarded: boolean
}

const MOST_CHILDREN = 64

/** The scripts that this one runs. Each must be known now, to be checked and approved before the run. */
export function findWorkflowSites(tree: Tree, findings: Findings, isChild: boolean): WorkflowSite[] {
  const sites: WorkflowSite[] = []
  const targets = new Set<string>()
  const constants = new ConstantText(tree)
  const guarded = new Set<AnyNode | undefined>()
  for (const node of tree.free.has('workflow') ? tree.nodes : []) {
    const parent = tree.parent(node)
    const isTried = parent?.type === 'TryStatement' && parent.handler && parent.finalizer !== node
    if (isTried || guarded.has(parent)) guarded.add(node)
  }
  for (const use of tree.free.get('workflow') ?? []) {
    if (tree.isTypeofOperand(use)) continue
    const call = tree.call(use)
    const target = readTarget(call?.arguments[0], constants)
    if (!target) {
      findings.error((call?.arguments[0] ?? use).start, {
        code: 'workflow-target-not-literal',
        message: call
          ? 'The target of workflow() must be a literal or a constant, so that it can be checked and approved before the run.'
          : '`workflow` may only be called directly, so that its target can be checked and approved before the run.',
        mend: "Write workflow('name', args) or workflow({ scriptPath: 'path.js' }, args). To choose, write one call for each.",
      })
    } else if (isChild) {
      findings.warn(use.start, {
        code: 'workflow-nested',
        message: 'This script runs as a child, and workflows nest one level deep: this call throws when it is reached.',
        mend: 'Call it from the parent script.',
      })
    } else if (targets.size === MOST_CHILDREN && !targets.has(targetKey(target))) {
      findings.error(use.start, {
        code: 'size-limit',
        message: `The script names too many other workflows: the limit is ${MOST_CHILDREN}.`,
        mend: 'Join some of them, and choose between their parts with args.',
      })
    } else {
      targets.add(targetKey(target))
      sites.push({ ...findings.place(use.start), target, guarded: guarded.has(use) })
    }
  }
  return sites
}

function readTarget(argument: AnyNode | undefined, constants: ConstantText): WorkflowTarget | undefined {
  const name = constants.of(argument)
  if (name) return { name }
  const scriptPath = constants.of(constants.field(argument, 'scriptPath'))
  return scriptPath ? { scriptPath } : undefined
}

const DEEPEST = 100
const LONGEST = 4096

/**
 * Works out the strings that a script spells from constants, and runs nothing. A wrong answer opens nothing: at run
 * time, `workflow()` takes only the targets that were found and approved.
 */
class ConstantText {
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
