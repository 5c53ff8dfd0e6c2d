import type { AnyNode } from 'acorn'
import type { Findings, Position } from '../findings.js'
import { metaDeclarator } from '../meta.js'
import { keyName, type Tree } from '../tree.js'

/** Something that Cordon accepts and Claude Code does not. */
export interface Incompatibility extends Position {
  reason: string
}

/**
 * The first place of each thing that Claude Code 2.1 was seen to refuse, when it was given such scripts.
 * It goes by spelling, so a `Date` that the script declares itself counts too.
 */
export function findClaudeCodeRefusals(tree: Tree, findings: Findings): Incompatibility[] {
  const first = new Map<string, number>()
  const note = (reason: string | undefined, offset: number): void => {
    if (reason && offset >= 0) first.set(reason, Math.min(offset, first.get(reason) ?? offset))
  }
  for (const { code, line, column } of findings.list()) {
    const lacksMeta = code === 'meta-missing' || code === 'meta-incomplete'
    if (lacksMeta) note('It needs a `meta` with a name and a description.', findings.line(line).start + column - 1)
  }
  note(
    'It refuses control characters, the CR of a CRLF too, in a script given inline.',
    tree.text.search(/[^\P{Cc}\t\n]/u),
  )

  const meta = metaDeclarator(tree.program.body[0])
  for (const node of tree.nodes) {
    note(reasonToRefuse(node), node.start)
    if (node.type !== 'Property' || node.start > (meta?.end ?? 0)) continue
    if (/^(constructor|prototype)$/.test(keyName(node) ?? '')) note('It refuses this key in `meta`.', node.start)
  }
  for (const { identifier, init } of (meta && tree.variable(meta.id)?.references) ?? []) {
    if (!init) note('It does not define `meta` in the body, so this throws there.', (identifier as AnyNode).start)
  }
  for (const node of tree.program.body) {
    const isRepeat = node.type === 'FunctionDeclaration' && (tree.variable(node.id)?.defs.length ?? 0) > 1
    if (isRepeat) note('It refuses a top-level function whose name is declared twice.', node.start)
  }
  return [...first].sort(([, a], [, b]) => a - b).map(([reason, offset]) => ({ ...findings.position(offset), reason }))
}

function reasonToRefuse(node: AnyNode): string | undefined {
  const is = (part: AnyNode, name: string): boolean => part.type === 'Identifier' && part.name === name
  const inDeadCodeToo = (call: string): string => `It refuses ${call}, even where that is never reached.`
  if (node.type === 'MemberExpression' && !node.computed) {
    if (is(node.object, 'Date') && is(node.property, 'now')) return inDeadCodeToo('Date.now')
    if (is(node.object, 'Math') && is(node.property, 'random')) return inDeadCodeToo('Math.random')
  }
  if (node.type === 'NewExpression' && is(node.callee, 'Date') && node.arguments.length === 0)
    return inDeadCodeToo('new Date()')
  if (node.type === 'VariableDeclaration' && node.kind === 'await using') return 'It refuses `await using`.'
  return node.type === 'VariableDeclarator' && is(node.id, 'await') ? 'It refuses `await` as a name.' : undefined
}
