import type { AnyNode, CallExpression } from 'acorn'
import { clip } from '../../common/text.js'
import type { Findings, Position } from '../findings.js'
import { keyName, type Tree } from '../tree.js'
import type { Constants, Fields } from './constants.js'

/** One place where a script calls `agent()`. It may run any number of times. */
export interface AgentSite extends Position {
  /** As JavaScript, with a constant's name replaced by its value. Past 8,000 characters it is cut, and `texts` has it. */
  prompt: string
  /** Each option's value, in the same form. */
  options: Record<string, string>
  /** Part of the options is only known when the script runs. */
  openOptions: boolean
  /** Those of `options` that `agent()` does not have. One such as `readOnly` looks like a restraint, and is none. */
  ignoredOptions: string[]
}

export interface AgentCallSite {
  node: CallExpression
  options: Fields
}

const OPTIONS = [
  'label',
  'phase',
  'schema',
  'model',
  'effort',
  'agentType',
  'isolation',
  'cwd',
  'stallMs',
  'tools',
  'disallowedTools',
]
const LONGEST_TEXT = 8000
/** One long constant, named at many sites, would otherwise make a report far larger than its script. */
const MOST_TEXT = 2_000_000
const SHORT_TEXT = 40

/** The direct calls of `agent`, in source order. */
export function findAgentCalls(tree: Tree, constants: Constants): AgentCallSite[] {
  const calls = tree.usesOfGlobal('agent').flatMap((use) => tree.call(use) ?? [])
  return calls
    .sort((a, b) => a.start - b.start)
    .map((node) => {
      const [prompt, options] = node.arguments
      const spreads = prompt?.type === 'SpreadElement'
      return { node, options: options && !spreads ? constants.fields(options) : { known: new Map(), open: spreads } }
    })
}

/** Uses through which a script could call `agent` unseen: `agent` as a value, or `globalThis` with no plain name after it. */
export function findIndirectUses(tree: Tree): AnyNode[] {
  const isPlainMember = (use: AnyNode): boolean => {
    const parent = tree.parent(use)
    return (
      parent?.type === 'MemberExpression' &&
      parent.object === use &&
      /^(?!globalThis$|valueOf$|__)./.test(keyName(parent) ?? '')
    )
  }
  return [
    ...tree.usesOfGlobal('agent').filter((use) => !tree.call(use)),
    ...(tree.free.get('globalThis') ?? []).filter((use) => !isPlainMember(use)),
  ].filter((use) => !tree.isTypeofOperand(use))
}

/** The sites, and the nodes that they show in full. */
export function describeSites(
  calls: AgentCallSite[],
  constants: Constants,
  findings: Findings,
): { agents: AgentSite[]; shown: Set<AnyNode> } {
  const shown = new Set<AnyNode>()
  let room = MOST_TEXT
  const show = (node: AnyNode | undefined): string => {
    if (!node) return ''
    const value = constants.follow(node)
    const longest = room > 0 ? LONGEST_TEXT : SHORT_TEXT
    const source = constants.tree
      .source(value)
      .slice(0, 3 * longest)
      .replaceAll('\r\n', '\n')
    const text = clip(source, longest)
    if (text === source) shown.add(value)
    room -= text.length
    return text
  }
  const agents = calls.map(({ node, options }) => {
    const fields = room > 0 ? [...options.known] : []
    room -= fields.length * SHORT_TEXT
    return {
      ...findings.position(node.start),
      prompt: show(node.arguments[0]),
      options: Object.fromEntries(fields.map(([name, value]) => [clip(name, SHORT_TEXT), show(value)])),
      openOptions: options.open || fields.length < options.known.size,
      ignoredOptions: fields.flatMap(([name]) => (OPTIONS.includes(name) ? [] : clip(name, SHORT_TEXT))),
    }
  })
  return { agents, shown }
}
