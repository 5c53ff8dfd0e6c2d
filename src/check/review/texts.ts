import type { AnyNode } from 'acorn'
import { clip } from '../../common/text.js'
import type { Findings, Position } from '../findings.js'
import { metaDeclarator } from '../meta.js'
import { stringOf, type Tree } from '../tree.js'

/** Words that stand outside the `agent()` calls, as in a function that builds a prompt. Any of them may reach one. */
export interface ScriptText extends Position {
  /** The nearest variable or function that it is part of. */
  within?: string
  /** As JavaScript, in full. */
  source: string
}

/** Two words, one long one, or a script that is written without spaces. */
const WORDS = /\S\s+\S|\S{40}|[^\P{L}\p{ASCII}]/u
const HOLDS_TEXT = /^(Property|SpreadElement|(Object|Array|Binary|Conditional|Logical)Expression)$/
const LONGEST_NAME = 80

/**
 * All the words of a script, but for `meta`, what goes straight to the log, and the nodes that are `shown` already.
 * No flow is traced, so none can hide a prompt. The pieces never overlap: together they are no longer than the script.
 */
export function findTexts(
  tree: Tree,
  shown: Set<AnyNode>,
  startsAgents: Set<AnyNode>,
  findings: Findings,
): ScriptText[] {
  const wordy = new Set<AnyNode | undefined>()
  for (const node of tree.nodes.toReversed()) {
    if (shown.has(node) || !(wordy.has(node) || hasWords(node))) continue
    wordy.add(node)
    const parent = tree.parent(node)
    if (parent && HOLDS_TEXT.test(parent.type) && !startsAgents.has(parent)) wordy.add(parent)
  }

  const logged = findLogged(tree)
  const covered = new Set<AnyNode | undefined>(shown)
  // A script that reads its own `meta` could keep a prompt there.
  const meta = metaDeclarator(tree.program.body[0])
  if (meta && tree.variable(meta.id)?.references.length === 1) covered.add(meta)
  const names = new Map<AnyNode | undefined, string | undefined>()
  const texts: ScriptText[] = []
  for (const node of tree.nodes) {
    const parent = tree.parent(node)
    if (covered.has(parent)) covered.add(node)
    if (covered.has(node)) continue
    const within = nameOf(node) ?? names.get(parent)
    names.set(node, within)
    if (!wordy.has(node)) continue
    if (isPlainText(node) && (logged.has(node) || logged.has(parent))) logged.add(node)
    else {
      covered.add(node)
      const source = tree.source(node).replaceAll('\r\n', '\n')
      texts.push({ ...findings.position(node.start), ...(within && { within }), source })
    }
  }
  return texts.sort((a, b) => a.line - b.line || a.column - b.column)
}

function hasWords(node: AnyNode): boolean {
  const parts = node.type === 'TemplateLiteral' ? node.quasis.map(({ value }) => value.cooked ?? value.raw) : undefined
  return WORDS.test(parts?.join('_') ?? stringOf(node) ?? '')
}

/** What is given to `log` or `phase`, unless the script may have put a function of its own in their place. */
function findLogged(tree: Tree): Set<AnyNode | undefined> {
  const isFixed = (uses: AnyNode[]): boolean => uses.every((use) => tree.call(use) || tree.isTypeofOperand(use))
  const uses = ['log', 'phase'].map((name) => tree.free.get(name) ?? []).filter(isFixed)
  return new Set(uses.flat().flatMap((use) => tree.call(use)?.arguments.filter(isPlainText) ?? []))
}

/** An expression that hands its strings to none of the script's code, as `in` does to a proxy. */
function isPlainText(node: AnyNode): boolean {
  if (node.type === 'BinaryExpression') return node.operator === '+'
  return node.type === 'Literal' || node.type === 'TemplateLiteral' || node.type === 'ConditionalExpression'
}

function nameOf(node: AnyNode): string | undefined {
  const id = node.type === 'VariableDeclarator' || node.type === 'FunctionDeclaration' ? node.id : undefined
  return id?.type === 'Identifier' ? clip(id.name, LONGEST_NAME) : undefined
}
