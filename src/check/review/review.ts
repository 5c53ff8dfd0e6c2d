import type { AnyNode } from 'acorn'
import type { Findings } from '../findings.js'
import { type Reading, readNeeds } from '../needs/reading.js'
import { stringOf, type Tree } from '../tree.js'
import { type AgentCallSite, type AgentSite, describeSites, findAgentCalls, findIndirectUses } from './agent-calls.js'
import { findClaudeCodeRefusals, type Incompatibility } from './claude-code.js'
import { Constants } from './constants.js'
import { warnOfUnboundedLoops } from './loops.js'
import { findNeeds, type PolicyNeeds, StringReader } from './needs.js'
import { findReach, warnOfIdleScript } from './reach.js'
import { findTexts, type ScriptText } from './texts.js'

/** What a reviewer wants to know of a script, as far as its text shows. The policy holds whatever this misses. */
export interface Review {
  /** Titles given to `phase()` or as a `phase` option. `meta.phases` has those that the script announces. */
  phases: string[]
  agents: AgentSite[]
  /** The script's other words, from which prompts may be built. */
  texts: ScriptText[]
  needs: PolicyNeeds
  /** What Claude Code would refuse, beyond the errors among the diagnostics. */
  claudeCodeRefusals: Incompatibility[]
  /** What cannot be known before the run, a sentence each. */
  unknowns: string[]
}

const MOST_LINES_NAMED = 8

export function reviewScript(tree: Tree, findings: Findings): Review & { reading: Reading } {
  const constants = new Constants(tree)
  const calls = findAgentCalls(tree, constants)
  const { needs, phases, computed } = findNeeds(calls, constants)
  const titles = new StringReader(constants)
  for (const use of tree.free.get('phase') ?? []) titles.read(tree.call(use)?.arguments[0] ?? use)
  const { agents, shown } = describeSites(calls, constants, findings)
  const reach = findReach(tree)
  warnOfUnboundedLoops(tree, reach, findings)
  // With an `export`, the error has said so already.
  if (!findings.refused) warnOfIdleScript(tree, reach, findings)
  return {
    phases: [...new Set([...titles.values.keys(), ...phases])],
    agents,
    texts: findTexts(tree, shown, reach.nodes, findings),
    needs,
    reading: readNeeds(calls, constants, findings),
    claudeCodeRefusals: findClaudeCodeRefusals(tree, findings),
    unknowns: listUnknowns(calls, computed, constants, findings),
  }
}

export function emptyReview(): Review {
  return {
    phases: [],
    agents: [],
    texts: [],
    needs: { allow: 'read', network: false, worktree: false, tools: [], models: [], agentTypes: [] },
    claudeCodeRefusals: [],
    unknowns: ['Everything else: the script could not be read.'],
  }
}

function listUnknowns(calls: AgentCallSite[], computed: AnyNode[], constants: Constants, findings: Findings): string[] {
  const at = (what: string, nodes: AnyNode[]): string[] => {
    const lines = [...new Set(nodes.map(({ start }) => findings.position(start).line))].sort((a, b) => a - b)
    const more = lines.length > MOST_LINES_NAMED ? ` and ${lines.length - MOST_LINES_NAMED} more` : ''
    const named = `line${lines.length > 1 ? 's' : ''} ${lines.slice(0, MOST_LINES_NAMED).join(', ')}${more}`
    return lines.length > 0 ? [`${what} (${named}).`] : []
  }
  const where = (test: (call: AgentCallSite) => boolean): AnyNode[] => calls.filter(test).map(({ node }) => node)
  const isBuilt = ({ node }: AgentCallSite): boolean =>
    stringOf(constants.follow(node.arguments[0] ?? node)) === undefined
  return [
    ...at(
      'Calls that are not listed: `agent` or `globalThis` is passed on or indexed',
      findIndirectUses(constants.tree),
    ),
    ...at('The model, tools, agent type or isolation, where options are computed', computed),
    ...at("Prompts that are built as the script runs, perhaps from args or another agent's answer", where(isBuilt)),
    ...at(
      'What an agent does with no `tools` option: it has all that the policy and its type grant',
      where(({ options }) => !options.known.has('tools')),
    ),
    ...(calls.length > 0
      ? ['How many agents start, and what they cost. `--backend rehearsal` counts one made-up run.']
      : []),
  ]
}
