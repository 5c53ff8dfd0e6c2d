import type {
  AnyNode,
  AssignmentProperty,
  CallExpression,
  Identifier,
  MemberExpression,
  Program,
  Property,
} from 'acorn'
import type { Variable } from 'eslint-scope'

type Analyze = typeof import('eslint-scope').analyze

/** Thrown for a script that would cost the host too much to analyse. */
export class TooComplex extends Error {
  constructor(
    message: string,
    readonly pos: number,
  ) {
    super(message)
  }
}

/** acorn builds chains such as `a.b.c` without recursion, but whatever walks them recurses. */
const DEEPEST = 1500

/** A symbol, so that whatever walks a node's keys does not see it. A map of every node would be far slower. */
const PARENT = Symbol('parent')
type Placed = AnyNode & { [PARENT]?: AnyNode }

function adopt(parent: AnyNode, child: Placed | null, children: AnyNode[]): void {
  if (typeof child?.type !== 'string') return
  child[PARENT] = parent
  children.push(child)
}

/** A parsed script, with each node's parent and each name's declaration. */
export class Tree {
  /** Parents come before their children. */
  readonly nodes: AnyNode[] = []
  /** Each use of a name that the script does not declare. */
  readonly free = new Map<string, Identifier[]>()
  readonly #variables = new Map<object, Variable>()

  constructor(
    readonly program: Program,
    readonly text: string,
    analyze: Analyze,
  ) {
    this.#walk()
    this.#resolveNames(analyze)
  }

  parent(node: AnyNode): AnyNode | undefined {
    return (node as Placed)[PARENT]
  }

  source(node: AnyNode): string {
    return this.text.slice(node.start, node.end)
  }

  /** What a name refers to or declares, unless it is free. */
  variable(node: AnyNode): Variable | undefined {
    return this.#variables.get(node)
  }

  /** Each mention of a global, bare or as a property of `globalThis`. */
  usesOfGlobal(name: string): AnyNode[] {
    const members = (this.free.get('globalThis') ?? []).flatMap((use) => this.member(use, name) ?? [])
    return [...(this.free.get(name) ?? []), ...members]
  }

  /** The expression `node.name`, when that is how `node` is used. */
  member(node: AnyNode, name: string): MemberExpression | undefined {
    const parent = this.parent(node)
    if (parent?.type !== 'MemberExpression' || parent.object !== node) return undefined
    return keyName(parent) === name ? parent : undefined
  }

  /** The call `node(...)`, when that is how `node` is used. */
  call(node: AnyNode): CallExpression | undefined {
    const parent = this.parent(node)
    return parent?.type === 'CallExpression' && parent.callee === node ? parent : undefined
  }

  isTypeofOperand(node: AnyNode): boolean {
    const parent = this.parent(node)
    return parent?.type === 'UnaryExpression' && parent.operator === 'typeof'
  }

  #walk(): void {
    let level: AnyNode[] = [this.program]
    for (let depth = 0; level[0]; depth++) {
      if (depth > DEEPEST) throw new TooComplex(`The code is nested more than ${DEEPEST} levels deep.`, level[0].start)
      const next: AnyNode[] = []
      for (const node of level) {
        this.nodes.push(node)
        for (const key in node) {
          const value: unknown = node[key as keyof AnyNode]
          if (typeof value !== 'object') continue
          if (Array.isArray(value)) for (const child of value) adopt(node, child, next)
          else adopt(node, value as Placed | null, next)
        }
      }
      level = next
    }
  }

  #resolveNames(analyze: Analyze): void {
    // As in a function body, and unlike in a script, a module's top-level declarations are not globals.
    const { scopes } = analyze(this.program as never, { ecmaVersion: 2026, sourceType: 'module', ignoreEval: true })
    for (const scope of scopes) {
      for (const variable of scope.variables) {
        for (const identifier of variable.identifiers) this.#variables.set(identifier, variable)
      }
      for (const { identifier, resolved } of scope.references) {
        if (resolved) this.#variables.set(identifier, resolved)
        else if (this.free.has(identifier.name)) this.free.get(identifier.name)?.push(identifier as Identifier)
        else this.free.set(identifier.name, [identifier as Identifier])
      }
    }
  }
}

/** The text of a string literal, or of a template with nothing to fill in. */
export function stringOf(node: AnyNode | null | undefined): string | undefined {
  if (node?.type === 'Literal' && typeof node.value === 'string') return node.value
  if (node?.type === 'TemplateLiteral' && node.expressions.length === 0)
    return node.quasis[0]?.value.cooked ?? undefined
  return undefined
}

/** The name in `a.name`, `a['name']` or `{ name: 1 }`, unless it is only known when the script runs. */
export function keyName(node: MemberExpression | Property | AssignmentProperty): string | undefined {
  const key = node.type === 'MemberExpression' ? node.property : node.key
  if (key.type === 'Identifier') return node.computed ? undefined : key.name
  return key.type === 'Literal' ? String(key.value) : stringOf(key)
}
