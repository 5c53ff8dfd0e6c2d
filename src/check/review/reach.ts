import type { AnyNode } from 'acorn'
import type { Variable } from 'eslint-scope'
import type { Findings } from '../findings.js'
import type { Tree } from '../tree.js'

/** The code that can start agents. */
export interface AgentCode {
  /** Each node that holds a use of `agent` or `workflow`, or of one of the script's own functions that does. */
  nodes: Set<AnyNode>
  /** Calls by which such functions come round to themselves, with no counter among the arguments. */
  recursive: AnyNode[]
}

export function findReach(tree: Tree): AgentCode {
  // For each node met, the named function that it lies in.
  const owners = new Map<AnyNode, Variable | undefined>()
  const callers = new Map<Variable, { use: AnyNode; caller: Variable }[]>()
  const pending: { use: AnyNode; callee?: Variable }[] = [
    ...tree.usesOfGlobal('agent'),
    ...(tree.free.get('workflow') ?? []),
  ].map((use) => ({ use }))

  for (const { use, callee } of pending) {
    const path: AnyNode[] = []
    let owner: Variable | undefined
    for (let node: AnyNode | undefined = use; node && !owner; node = tree.parent(node)) {
      owner = owners.get(node) ?? nameOf(node, tree)
      if (owners.has(node)) break
      path.push(node)
    }
    for (const node of path) owners.set(node, owner)
    if (!owner) continue
    if (callee && !isCounted(use, tree)) callers.get(callee)?.push({ use, caller: owner })
    if (callers.has(owner)) continue
    callers.set(owner, [])
    for (const { identifier, init } of owner.references) {
      if (!init) pending.push({ use: identifier as AnyNode, callee: owner })
    }
  }
  return { nodes: new Set(owners.keys()), recursive: closingCalls(callers) }
}

/** The variable that names a function, or the object or class whose method it is. */
function nameOf(node: AnyNode, tree: Tree): Variable | undefined {
  if (node.type === 'FunctionDeclaration' || node.type === 'ClassDeclaration') return tree.variable(node.id ?? node)
  if (node.type !== 'FunctionExpression' && node.type !== 'ArrowFunctionExpression') return undefined
  let holder = tree.parent(node)
  while (holder?.type === 'Property' || holder?.type === 'ObjectExpression') holder = tree.parent(holder)
  return holder?.type === 'VariableDeclarator' ? tree.variable(holder.id) : undefined
}

/** As in `retry(left - 1)`. A mention that is no direct call closes no circle that can be seen. */
function isCounted(use: AnyNode, tree: Tree): boolean {
  const isStep = (node: AnyNode): boolean =>
    node.type === 'UpdateExpression' ||
    (node.type === 'BinaryExpression' && node.right.type === 'Literal' && typeof node.right.value === 'number')
  return tree.call(use)?.arguments.some(isStep) ?? true
}

/** The back edges of a depth-first search, which keeps its own stack: a chain of functions can be long. */
function closingCalls(callers: Map<Variable, { use: AnyNode; caller: Variable }[]>): AnyNode[] {
  const closing: AnyNode[] = []
  const isOnStack = new Map<Variable, boolean>()
  for (const start of callers.keys()) {
    const stack = isOnStack.has(start) ? [] : [start]
    for (let top = stack.at(-1); top; top = stack.at(-1)) {
      const edge = callers.get(top)?.pop()
      isOnStack.set(top, edge !== undefined)
      if (!edge) stack.pop()
      else if (isOnStack.get(edge.caller)) closing.push(edge.use)
      else if (!isOnStack.has(edge.caller)) stack.push(edge.caller)
    }
  }
  return closing
}

/** Warns of a script that is written like a program with a `main`: it would complete at once, with nothing done. */
export function warnOfIdleScript(tree: Tree, { nodes }: AgentCode, findings: Findings): void {
  const [first] = nodes
  const last = tree.program.body.findLast(({ type }) => type !== 'FunctionDeclaration' && type !== 'EmptyStatement')
  if (first && !nodes.has(tree.program)) {
    findings.warn(first.start, {
      code: 'never-called',
      message: 'No agent will start: the top level calls none of the functions that start one.',
      mend: 'Nothing outside calls into a script. End it with a call, as in: return await main()',
    })
  } else if (last?.type === 'ExpressionStatement' && last.expression.type === 'CallExpression') {
    if (!nodes.has(last) || awaits(last, tree)) return
    findings.warn(last.start, {
      code: 'not-awaited',
      message: 'The script ends without waiting for this call, and that stops the agents that it starts.',
      mend: 'Put `return await` before it. For a list, use parallel() or pipeline(), not forEach.',
    })
  }
}

/** Whether a statement has an `await` that is not in a function. */
function awaits(statement: AnyNode, tree: Tree): boolean {
  const own = new Set<AnyNode | undefined>([statement])
  for (const node of tree.nodes) {
    if (!own.has(tree.parent(node)) || node.type.endsWith('FunctionExpression')) continue
    if (node.type === 'AwaitExpression') return true
    own.add(node)
  }
  return false
}
