import type { AnyNode } from 'acorn'
import type { Variable } from 'eslint-scope'
import type { Findings } from '../findings.js'
import { keyName, type Tree } from '../tree.js'
import type { AgentCode } from './reach.js'

/** What one loop's own body, less its inner loops, does that could end it. */
interface Loop {
  /** Comparisons that end the loop by themselves. */
  exits: AnyNode[]
  /** Counted up or down, or drained, on every pass. */
  stepped: Set<Variable | undefined>
  /** Set afresh or refilled, on any pass. */
  reset: Set<Variable | undefined>
}

const FIX = 'Count the rounds, and stop at a fixed number. Until then only the agent limit ends it for certain.'

/** Warns of loops and recursion that start agents, where no counter can be seen to end them. It errs on both sides. */
export function warnOfUnboundedLoops(tree: Tree, { nodes, recursive }: AgentCode, findings: Findings): void {
  const warn = ({ start }: AnyNode, what: string): void =>
    findings.warn(start, {
      code: 'unbounded-loop',
      message: `This ${what} starts agents, and no counter bounds it.`,
      mend: FIX,
    })
  for (const [node, { exits, stepped, reset }] of readLoops(tree, nodes)) {
    const counters = exits.flatMap((exit) => countersIn(exit, tree))
    if (!counters.some((counter) => stepped.has(counter) && !reset.has(counter))) warn(node, 'loop')
  }
  for (const node of findGrowingLists(tree, nodes)) warn(node, 'loop over a list that it adds to')
  for (const use of recursive) warn(use, 'recursion')
}

/** As in `for (const page of pages) pages.push(...)`. */
function findGrowingLists(tree: Tree, reaching: Set<AnyNode>): AnyNode[] {
  const parts = tree.nodes.filter(({ type }) => type === 'CallExpression' || type === 'ForOfStatement')
  // From the end backwards, so that each loop looks at one addition only: the next.
  const nextAddition = new Map<Variable | undefined, number>()
  const growing: AnyNode[] = []
  for (const node of parts.sort((a, b) => b.start - a.start)) {
    const change = changeBy(node)
    const list = change?.kind === 'reset' && tree.variable(change.of)
    if (list) nextAddition.set(list, node.start)
    if (node.type !== 'ForOfStatement' || !reaching.has(node)) continue
    if ((nextAddition.get(tree.variable(node.right)) ?? node.end) < node.end) growing.push(node)
  }
  return growing.reverse()
}

function readLoops(tree: Tree, reaching: Set<AnyNode>): Map<AnyNode, Loop> {
  const loops = new Map<AnyNode, Loop>()
  const within = new Map<AnyNode | undefined, { loop: Loop; always: boolean }>()
  for (const node of tree.nodes) {
    const parent = tree.parent(node)
    if (node.type === 'WhileStatement' || node.type === 'DoWhileStatement' || node.type === 'ForStatement') {
      if (!reaching.has(node)) continue
      const loop: Loop = { exits: operands(node.test, '&&'), stepped: new Set(), reset: new Set() }
      loops.set(node, loop)
      within.set(node, { loop, always: true })
      continue
    }
    const outer = within.get(parent)
    if (!outer || (parent?.type === 'ForStatement' && parent.init === node)) continue
    const isBranch = parent?.type === 'IfStatement' && parent.test !== node
    const always = outer.always && !isBranch && node.type !== 'CatchClause' && node.type !== 'SwitchCase'
    within.set(node, always === outer.always ? outer : { loop: outer.loop, always })
    if (node.type === 'IfStatement' && leaves(node.consequent)) outer.loop.exits.push(...operands(node.test, '||'))
    const change = changeBy(node)
    if (change && (always || change.kind === 'reset')) outer.loop[change.kind].add(tree.variable(change.of))
  }
  return loops
}

function operands(test: AnyNode | null | undefined, operator: '&&' | '||'): AnyNode[] {
  const found: AnyNode[] = []
  const pending = test ? [test] : []
  for (const node of pending) {
    if (node.type === 'LogicalExpression' && node.operator === operator) pending.push(node.left, node.right)
    else found.push(node)
  }
  return found
}

function leaves(branch: AnyNode): boolean {
  const last = branch.type === 'BlockStatement' ? branch.body.at(-1) : branch
  return last?.type === 'BreakStatement' || last?.type === 'ReturnStatement' || last?.type === 'ThrowStatement'
}

function changeBy(node: AnyNode): { kind: 'stepped' | 'reset'; of: AnyNode } | undefined {
  if (node.type === 'UpdateExpression') return { kind: 'stepped', of: node.argument }
  if (node.type === 'AssignmentExpression') {
    const { left, right, operator } = node
    const from = right.type === 'BinaryExpression' ? right.left : undefined
    const fromItself = from?.type === 'Identifier' && left.type === 'Identifier' && from.name === left.name
    return { kind: operator === '+=' || operator === '-=' || fromItself ? 'stepped' : 'reset', of: left }
  }
  if (node.type !== 'CallExpression' || node.callee.type !== 'MemberExpression') return undefined
  const method = keyName(node.callee) ?? ''
  if (['shift', 'pop', 'splice'].includes(method)) return { kind: 'stepped', of: node.callee.object }
  return ['push', 'unshift'].includes(method) ? { kind: 'reset', of: node.callee.object } : undefined
}

/** The variables in `n < 3`, `n++ < 3`, `left--` or `queue.length`. */
function countersIn(test: AnyNode, tree: Tree): Variable[] {
  return (test.type === 'BinaryExpression' ? [test.left, test.right] : [test]).flatMap((side) => {
    if (side.type === 'MemberExpression' && keyName(side) === 'length') return tree.variable(side.object) ?? []
    if (side.type === 'UpdateExpression' || side.type === 'UnaryExpression') return countersIn(side.argument, tree)
    return tree.variable(side) ?? []
  })
}
