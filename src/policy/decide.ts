// The one place where a use of a tool is allowed, denied or put to a person. Denials come first, so that nobody is
// asked about what no answer could open.
import type { AgentRequest } from '../contract/backend.js'
import { TOOL_NAMES, TOOL_NEEDS, type ToolName } from '../contract/policy.js'
import {
  denyingRule,
  grantsLine,
  literalWords,
  matchesOutside,
  parseOutside,
  readCommandLine,
  resemblesOutside,
} from './commands.js'
import { flagGranting, partsNamed, policyGrantsSome, toolsFor } from './grants.js'
import { type HostGuard, hostGuard, namesDomain } from './hosts.js'
import { asMcpEntry, coversMcp, deniesMcp, mcpToolsFor } from './mcp-grants.js'
import type { PathGuard } from './path-guard.js'
import { asGrant } from './path-patterns.js'
import { flagWith, type Refusal, type Rule, refusalBy, wholeDenial } from './rules.js'

/** All that bounds one agent. */
export interface Reach {
  request: Pick<
    AgentRequest,
    'policy' | 'tools' | 'limitedTools' | 'askableTools' | 'mcpTools' | 'toolRules' | 'definition'
  >
  /** From the policy, Claude Code's settings and the agent's definition. */
  deny: readonly Rule[]
  paths: PathGuard
  hosts: HostGuard
  /** Whether a rule names a real path. */
  namesPath(rule: Rule, path: string): boolean
}

interface Use {
  tool: ToolName
  /** Its path, command or address. Absent where a vendor's own tool does not say. */
  target?: string
}

export interface Leave {
  verdict: 'allow' | 'ask'
  /** For a file tool, the real path to open. */
  path?: string
  /** For a command: where it runs. */
  where?: 'wall' | 'outside' | 'shell'
  /** For a command outside the wall, its program and arguments. */
  words?: string[]
  /** For WebFetch, what judges the addresses. */
  hosts?: HostGuard
  /** For the agent. */
  note?: string
}

export type Decision = Leave | ({ verdict: 'deny' } & Refusal)

const deny = (refusal: Refusal): Decision => ({ verdict: 'deny', ...refusal })

/** The tools that the agent is told of. */
export function offeredTools({ request, deny: rules }: Pick<Reach, 'request' | 'deny'>): ToolName[] {
  const { tools, limitedTools = [], askableTools } = request
  const some = [...tools, ...limitedTools, ...askableTools]
  return TOOL_NAMES.filter((tool) => some.includes(tool) && !wholeDenial(rules, tool))
}

/** What a tool needs of the policy also says what its target is: a path, a command or an address. */
const JUDGES = { read: decidePath, write: decidePath, shell: decideCommand, network: decideFetch }

export function decide(reach: Reach, use: Use): Decision {
  const { tool } = use
  const { request } = reach
  const denial = wholeDenial(reach.deny, tool)
  if (denial) return deny(refusalBy(denial))
  const isGiven = request.tools.includes(tool) || request.limitedTools?.includes(tool)
  const leave: Leave = { verdict: isGiven ? 'allow' : 'ask' }
  // Each list that names only parts of the tool must have a part that fits.
  const parts = [request.toolRules, request.definition?.tools]
    .map((names) => partsNamed(names, tool))
    .filter((rules): rules is Rule[] => rules !== undefined && rules.length > 0)
  // A search has no address that could be judged.
  const decision = tool === 'WebSearch' ? leave : JUDGES[TOOL_NEEDS[tool]](reach, use, parts, leave)
  if (decision.verdict !== 'ask' || request.askableTools.includes(tool)) return decision
  return deny({ reason: `you have no tool named ${tool}`, flag: flagFor(reach, use) })
}

/** Nobody is asked about an MCP tool. `isReadOnly` is its server's word, and counts only in plan mode. */
export function decideMcp(
  { request, deny: rules }: Reach,
  { name, isReadOnly }: { name: string; isReadOnly: boolean },
): Decision {
  const { policy, definition, toolRules, mcpTools = [] } = request
  const denial = rules.find((rule) => deniesMcp(rule.name, name))
  if (denial) return deny(refusalBy(denial))
  const isWanted =
    (!(definition ?? toolRules) || mcpToolsFor({ mcp: [name] }, definition, toolRules).length > 0) &&
    (isReadOnly || definition?.permissionMode !== 'plan')
  const isOn = (names: string[] = []): boolean => names.some((each) => coversMcp(each, name))
  if (isWanted && isOn(mcpTools) && isOn(policy.mcp)) return { verdict: 'allow' }
  const flag = isWanted && !isOn(policy.mcp) ? flagWith('--allow-mcp', asMcpEntry(name), 'server__tool') : undefined
  return deny({ reason: `you have no tool named ${name}`, flag })
}

/** No flag helps where the call or its definition took the tool away. */
function flagFor(
  { request: { policy, definition, toolRules }, hosts }: Reach,
  { tool, target }: Use,
): string | undefined {
  const { granted, limited } = toolsFor({ allow: 'shell', network: true }, definition, toolRules)
  if (policyGrantsSome(policy, tool) || ![...granted, ...limited].includes(tool)) return undefined
  const address = tool === 'WebFetch' ? addressOf(target) : undefined
  return (address && hosts.refusal(...address)?.flag) ?? flagGranting(tool, true)
}

function onlyParts(parts: Rule[][], fits: (rules: Rule[]) => boolean): Decision | undefined {
  const unmet = parts.find((rules) => !fits(rules))
  return unmet && deny({ reason: `you have only ${unmet.map(({ text }) => text).join(', ')}` })
}

function decidePath(reach: Reach, { tool, target }: Use, parts: Rule[][], leave: Leave): Decision {
  if (target === undefined) return deny({ reason: 'it names no path' })
  const verdict = reach.paths(target, TOOL_NEEDS[tool] === 'read' ? 'read' : 'write')
  if (!verdict.allowed) return deny({ reason: verdict.reason, flag: verdict.flag })
  const { path } = verdict
  return onlyParts(parts, (rules) => rules.some((rule) => reach.namesPath(asGrant(rule), path))) ?? { ...leave, path }
}

function decideCommand({ request, deny: all }: Reach, { target }: Use, parts: Rule[][], leave: Leave): Decision {
  const { policy } = request
  const rules = all.filter(({ tools }) => tools.includes('Bash'))
  const isRuled = rules.length > 0 || parts.length > 0
  const line = target !== undefined && (isRuled || policy.outside) ? readCommandLine(target) : undefined
  if (isRuled) {
    if (!line) return deny({ reason: 'it cannot be read as a line of bash, and so cannot be held to the rules' })
    const denial = denyingRule(rules, line)
    const refusal = denial ? deny(refusalBy(denial)) : onlyParts(parts, (some) => grantsLine(some, line))
    if (refusal) return refusal
  }
  if (leave.verdict === 'ask' || policy.allow === 'shell' || request.tools.includes('Bash'))
    return { ...leave, where: 'shell' }

  const outside = (policy.outside ?? []).map(parseOutside)
  const words = line && literalWords(line.text)
  if (words && outside.some((rule) => matchesOutside(rule, words))) return { ...leave, where: 'outside', words }
  const only = `only these run outside the wall, each alone on its line and in literal words: ${policy.outside?.join(', ')}`
  if (!policy.run) return deny({ reason: only, flag: '--allow-run' })
  const wasMeant = line && outside.some((rule) => resemblesOutside(rule, line))
  return { ...leave, where: 'wall', note: wasMeant ? `This ran inside the wall: ${only}.` : undefined }
}

/** The host and port of an http or https address. */
export function addressOf(url: string | undefined): [host: string, port: number] | undefined {
  if (url === undefined || !URL.canParse(url)) return undefined
  const { protocol, hostname, port } = new URL(url)
  return /^https?:$/.test(protocol) ? [hostname, Number(port || (protocol === 'https:' ? 443 : 80))] : undefined
}

function decideFetch({ request, hosts, deny: rules }: Reach, { target }: Use, parts: Rule[][], leave: Leave): Decision {
  const address = addressOf(target)
  if (!address) {
    const isRuled = rules.some(({ tools }) => tools.includes('WebFetch')) || request.limitedTools?.includes('WebFetch')
    return isRuled || target !== undefined ? deny({ reason: 'it is no http or https address' }) : leave
  }
  // A person's yes gives what --allow-network does.
  const guard = leave.verdict === 'ask' ? hostGuard({ ...request.policy, network: true }, rules) : hosts
  const refusal = guard.refusal(...address)
  if (refusal) return deny(refusal)
  return onlyParts(parts, (some) => some.some((rule) => namesDomain(rule, address[0]))) ?? { ...leave, hosts: guard }
}
