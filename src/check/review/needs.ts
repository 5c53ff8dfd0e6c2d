import type { AnyNode } from 'acorn'
import { type Policy, TOOL_NAMES, TOOL_NEEDS } from '../../contract/policy.js'
import { namesTool } from '../../policy/tool-names.js'
import { stringOf } from '../tree.js'
import type { AgentCallSite } from './agent-calls.js'
import { alternativesOf, type Constants } from './constants.js'

/** What the options of a script's `agent()` calls ask of the policy. */
export interface PolicyNeeds {
  /** `write` for a worktree or a writing tool, `shell` for Bash. */
  allow: Policy['allow']
  network: boolean
  /** Some call needs a git repository. */
  worktree: boolean
  tools: string[]
  models: string[]
  agentTypes: string[]
}

/** The values that each option can take, and the calls at which one that matters is computed. */
export function findNeeds(
  calls: AgentCallSite[],
  constants: Constants,
): { needs: PolicyNeeds; phases: string[]; computed: AnyNode[] } {
  const computed = new Set<AnyNode>()
  const valuesOf = (option: string): string[] => {
    const reader = new StringReader(constants)
    for (const { node, options } of calls) {
      const value = options.known.get(option)
      const isKnown = (!value || reader.read(value)) && !options.open
      if (!isKnown && option !== 'phase') computed.add(node)
    }
    return [...reader.values.keys()]
  }
  const tools = valuesOf('tools')
  const named = TOOL_NAMES.filter((tool) => namesTool(tools, tool))
  const wanted = new Set<string>(named.map((tool) => TOOL_NEEDS[tool]))
  const worktree = valuesOf('isolation').includes('worktree')
  const allow = wanted.has('shell') ? 'shell' : wanted.has('write') || worktree ? 'write' : 'read'
  const [models, agentTypes] = [valuesOf('model'), valuesOf('agentType')]
  const needs = { allow, network: wanted.has('network'), worktree, tools, models, agentTypes } as const
  return { needs, phases: valuesOf('phase'), computed: [...computed] }
}

const DEEPEST = 50

/** Gathers the strings that expressions can come to. Each node is read once, however many calls share it. */
export class StringReader {
  /** Each with a place where it stands. */
  readonly values = new Map<string, AnyNode>()
  readonly #complete = new Map<AnyNode, boolean>()

  constructor(readonly constants: Constants) {}

  /** False when the expression can come to something else too. */
  read(expression: AnyNode, depth = 0): boolean {
    const node = this.constants.follow(expression)
    if (!this.#complete.has(node)) {
      this.#complete.set(node, false)
      const text = stringOf(node)
      if (text !== undefined) this.values.set(text, node)
      const parts = depth < DEEPEST ? partsOf(node) : undefined
      const { tree } = this.constants
      const isAbsent = node.type === 'Literal' || (tree.source(node) === 'undefined' && !tree.variable(node))
      const complete = parts?.map((part) => this.read(part, depth + 1)).every(Boolean)
      this.#complete.set(node, complete ?? (text !== undefined || isAbsent))
    }
    return this.#complete.get(node) === true
  }
}

function partsOf(node: AnyNode): AnyNode[] | undefined {
  if (node.type === 'ArrayExpression') return node.elements.filter((element) => element !== null)
  return node.type === 'SpreadElement' ? [node.argument] : alternativesOf(node)
}
