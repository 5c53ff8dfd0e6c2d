import type { AnyNode } from 'acorn'
import type { Findings } from '../findings.js'
import type { Tree } from '../tree.js'
import type { AgentCode } from './reach.js'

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
