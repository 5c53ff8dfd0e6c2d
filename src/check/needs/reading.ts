// What a script's own text says of its needs. It is read once and cached, before anything is known of agent definitions.
import type { AnyNode } from 'acorn'
import type { Findings } from '../findings.js'
import { type AgentCallSite, findIndirectUses } from '../review/agent-calls.js'
import type { Constants } from '../review/constants.js'
import { StringReader } from '../review/needs.js'
import { keyName, type Tree } from '../tree.js'
import { type Claim, claimAt, firstFew, toolWants } from './claims.js'
import { COMMAND_NAME } from './implied.js'
import { Prose } from './prose.js'
import { findSigns } from './signs.js'
import { Unsent } from './unsent.js'
import type { Want } from './vocabulary.js'

/** What some calls say of their agents' tools. What is computed or absent narrows nothing. */
export interface Narrowing {
  tools?: string[]
  disallowedTools?: string[]
  agentType?: string
}

export interface Reading {
  /** `narrowing` is that of the call in which the words stand. Words elsewhere may reach any call. */
  claims: { claim: Claim; narrowing?: Narrowing }[]
  narrowings: Narrowing[]
  /** Names under which the script may use an agent definition. */
  typeNames: Set<string>
}

const MOST_NARROWINGS = 32
const NARROWING_OPTIONS = ['tools', 'disallowedTools', 'agentType'] as const

export function readNeeds(calls: AgentCallSite[], constants: Constants, findings: Findings): Reading {
  const { tree } = constants
  const open: Narrowing = {}
  const narrowingOf = narrowingReader(constants, open)
  const sites = calls.map((call) => ({ node: call.node, narrowing: narrowingOf(call) }))
  const narrowings = new Set(sites.map(({ narrowing }) => narrowing))
  const hidesCalls = findIndirectUses(tree).length > 0
  // A script that is refused may have been given `agent` in some other way.
  if (hidesCalls || (calls.length === 0 && findings.refused) || tree.free.has('workflow')) narrowings.add(open)

  const claims: Reading['claims'] = []
  const filters = new Map<Narrowing | undefined, (want: Want) => boolean>()
  const claim = (offset: number, want: Want & Pick<Claim, 'option'>, narrowing?: Narrowing): void => {
    if (!filters.has(narrowing)) filters.set(narrowing, firstFew())
    if (filters.get(narrowing)?.(want)) claims.push({ claim: claimAt(findings, offset, want), narrowing })
  }
  const option = (name: string): { values: Map<string, AnyNode>; isKnown: boolean } => {
    const reader = new StringReader(constants)
    const known = calls.map(({ options }) => {
      const value = options.known.get(name)
      return (!value || reader.read(value)) && !options.open
    })
    return { values: reader.values, isKnown: known.every(Boolean) }
  }
  for (const [entry, { start }] of option('tools').values)
    for (const want of toolWants(entry)) claim(start, { ...want, option: true }, open)
  const worktree = option('isolation').values.get('worktree')
  if (worktree) claim(worktree.start, { need: 'write', option: true }, open)

  const prose = new Prose(tree)
  const unsent = new Unsent(tree)
  const placed: { sign: Want; offset: number }[] = findSigns(prose.text)
    .filter(({ start }) => !unsent.has(prose.passage(start)))
    .map((sign) => ({ sign, offset: prose.origin(sign.start) }))
  for (const node of tree.nodes)
    if (namesCommand(node, tree) && !unsent.has(node)) placed.push({ sign: { need: 'run' }, offset: node.start })
  // Calls start in order, so those that have begun and not ended are a stack.
  const around: typeof sites = []
  let next = 0
  for (const { sign, offset } of placed.sort((a, b) => a.offset - b.offset)) {
    for (let site = sites[next]; site && site.node.start <= offset; site = sites[++next]) around.push(site)
    while ((around.at(-1)?.node.end ?? offset + 1) <= offset) around.pop()
    claim(offset, sign, around.at(-1)?.narrowing)
  }

  const types = option('agentType')
  // A prompt can also tell its agent to read a definition and act on it.
  const files = [...prose.text.matchAll(/agents\/([\w-]{1,80})\.md/g)].map(([, name]) => name as string)
  const typeNames = new Set([...types.values.keys(), ...files, ...(types.isKnown && !hidesCalls ? [] : prose.names)])
  return { claims, narrowings: [...narrowings], typeNames }
}

/** As in `properties: { exitCode: … }` and `${args.testCommand}`. */
function namesCommand(node: AnyNode, tree: Tree): boolean {
  if (node.type === 'MemberExpression')
    return /(?:cmd|command)$/i.test(keyName(node) ?? '') && tree.parent(node)?.type === 'TemplateLiteral'
  if (node.type !== 'ObjectExpression') return false
  const field = tree.parent(node)
  if (field?.type !== 'Property' || !COMMAND_NAME.test(keyName(field) ?? '')) return false
  const holder = tree.parent(tree.parent(field) as AnyNode)
  return holder?.type === 'Property' && keyName(holder) === 'properties'
}

/** Calls that spell their options alike share one narrowing. Past a few of those, the rest count as narrowing nothing. */
function narrowingReader(constants: Constants, open: Narrowing): (call: AgentCallSite) => Narrowing {
  const seen = new Map<string, Narrowing>()
  const spelling = (node: AnyNode): string | number =>
    node.end - node.start > 200 ? node.start : constants.tree.source(node)
  const read = (node: AnyNode | undefined): string[] | undefined => {
    const reader = new StringReader(constants)
    const isChoice = node && /^(Conditional|Logical)/.test(constants.follow(node).type)
    return node && !isChoice && reader.read(node) && (reader.values.size > 0 || node.type === 'ArrayExpression')
      ? [...reader.values.keys()]
      : undefined
  }
  return ({ options }) => {
    const nodes = NARROWING_OPTIONS.map((name) => options.known.get(name))
    if (options.open || !nodes.some(Boolean)) return open
    const key = nodes.map((node) => node && spelling(constants.follow(node))).join('\n')
    if (!seen.has(key) && seen.size < MOST_NARROWINGS) {
      const [tools, disallowedTools, types] = nodes.map(read)
      seen.set(key, { tools, disallowedTools, agentType: types?.[0] })
    }
    return seen.get(key) ?? open
  }
}
