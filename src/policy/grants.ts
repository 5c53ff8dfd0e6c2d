// Which tools a policy gives, and what a call is left with. Definitions and calls only ever take away.

import { isInside } from '../common/programs.js'
import type { AgentFinished } from '../contract/events.js'
import { type AgentDefinition, type Policy, TOOL_NAMES, TOOL_NEEDS, type ToolName } from '../contract/policy.js'
import { LEVELS, POLICY_KEYS } from './keys.js'
import { coversMcp } from './mcp-grants.js'
import { flagWith, matchesWildcards, parseRule, type Rule, readableRule, wholeDenial } from './rules.js'
import { namesTool } from './tool-names.js'

/** The most that an administrator lets anyone allow. A key that is absent has no ceiling. */
export type Ceiling = Partial<Policy>

/** Whether the policy gives a tool whole. For Bash that is an open shell. */
export function policyGrants({ allow, network, deny = [] }: Policy, tool: ToolName): boolean {
  const need = TOOL_NEEDS[tool]
  const isGiven = need === 'network' ? network : LEVELS.indexOf(allow) >= LEVELS.indexOf(need)
  return isGiven && !deniesWhole(deny, tool)
}

/** Whether it gives a tool whole or in part. */
export function policyGrantsSome(policy: Policy, tool: ToolName): boolean {
  const { run, outside = [], hosts = [], deny = [] } = policy
  const inPart = tool === 'Bash' ? run || outside.length > 0 : tool === 'WebFetch' && hosts.length > 0
  return policyGrants(policy, tool) || (inPart && !deniesWhole(deny, tool))
}

function deniesWhole(deny: string[], tool: ToolName): boolean {
  return (
    wholeDenial(
      deny.map((rule) => parseRule(rule)),
      tool,
    ) !== undefined
  )
}

/** Whether a person may be asked for a tool. A yes gives the whole of it, so it must lie under the ceiling. */
export function isUnderCeiling({ allow = 'shell', network = true }: Ceiling, tool: ToolName): boolean {
  return policyGrants({ allow, network }, tool)
}

/** The narrowest flag that would give a tool. `confines` says whether the back end can run a command inside the wall. */
export function flagGranting(tool: ToolName, confines: boolean): string {
  const need = TOOL_NEEDS[tool]
  if (need === 'shell' && confines) return '--allow-run'
  return need === 'network' ? '--allow-network' : `--allow ${need}`
}

/** Whether a flag from `flagGranting` or a guard would be overruled, so that it is no use to name it. */
export function passesCeiling(ceiling: Ceiling, flag: string): boolean {
  const [name, value] = flag.split(' ')
  if (name === '--allow') return !isUnderCeiling(ceiling, value === 'shell' ? 'Bash' : 'Write')
  if (name === '--allow-mcp') return ceiling.mcp?.every((entry) => !coversMcp(entry, value as string)) ?? false
  if (name === '--add-dir') return ceiling.dirs?.every((dir) => !isInside(dir, value as string)) ?? false
  const row = POLICY_KEYS.find((each) => each.flag === name)
  const most = row && ceiling[row.key]
  return Array.isArray(most) ? !most.includes(value as string) : most === false
}

/** The rules in a `tools` list that give a part of a tool. `undefined` when the list gives all of it. */
export function partsNamed(names: readonly string[] | undefined, tool: ToolName): Rule[] | undefined {
  if (names === undefined || namesTool(names, tool)) return undefined
  const rules = names.flatMap((name) => (name.includes('(') && readableRule(name)) || [])
  const parts = rules.filter(({ tools }) => tools.includes(tool))
  return parts.some(({ specifier }) => specifier === undefined) ? undefined : parts
}

/** A definition's denials of a part of a tool, such as `Bash(git push:*)`. */
export function partsDenied(definition: AgentDefinition | undefined): Rule[] {
  return (definition?.disallowedTools ?? [])
    .flatMap((name) => readableRule(name) ?? [])
    .filter(({ specifier }) => specifier !== undefined)
}

/** The tools' names in one entry of a list of denials, which may be several run together: `Write, Edit`. */
export function toolNamesIn(entry: string): string[] {
  return entry.replace(/\(.*/s, '').match(/[\w*-]+/g) ?? []
}

/** Whether a definition takes a tool away. A rule that cannot be read takes the whole of its tool. */
export function forbids(definition: AgentDefinition | undefined, tool: ToolName, extent: 'whole' | 'any'): boolean {
  const names = (definition?.disallowedTools ?? [])
    .filter((name) => extent === 'any' || readableRule(name)?.specifier === undefined)
    .flatMap(toolNamesIn)
  return namesTool(names, tool) || names.some((name) => matchesWildcards(name.trim().toLowerCase(), tool.toLowerCase()))
}

export interface CallTools {
  /** Those that the call has whole. They are part of its stored key. */
  granted: ToolName[]
  /** Those that it has in part, which only Cordon's own tools can hold it to. */
  limited: ToolName[]
  /** Those that only the policy keeps from it. */
  withheld: ToolName[]
}

export function toolsFor(
  policy: Policy,
  definition: AgentDefinition | undefined,
  asked: string[] | undefined,
): CallTools {
  const lists = [asked, definition?.tools]
  const wanted = TOOL_NAMES.filter(
    (tool) => lists.every((names) => !names || namesTool(names, tool)) && !forbids(definition, tool, 'any'),
  )
  const wantedInPart = TOOL_NAMES.filter(
    (tool) => lists.every((names) => partsNamed(names, tool)?.length !== 0) && !forbids(definition, tool, 'whole'),
  )
  const granted = wanted.filter((tool) => policyGrants(policy, tool))
  return {
    granted,
    limited: wantedInPart.filter((tool) => !granted.includes(tool) && policyGrantsSome(policy, tool)),
    withheld: wanted.filter((tool) => !policyGrantsSome(policy, tool) && !deniesWhole(policy.deny ?? [], tool)),
  }
}

/** Why the policy lets no agent start for a call, if it does not. */
export function blockedBy(
  policy: Policy,
  { model, agentType }: { model?: string; agentType?: string },
): AgentFinished['failure'] {
  const blocked = (what: string, name: string, flag: string): AgentFinished['failure'] => ({
    cause: 'blocked',
    message: `The policy does not allow the ${what} "${name}".`,
    flag: flagWith(flag, name, 'name'),
  })
  if (model !== undefined && policy.models && !policy.models.includes(model))
    return blocked('model', model, '--allow-model')
  if (agentType !== undefined && policy.agentTypes && !policy.agentTypes.includes(agentType))
    return blocked('agent type', agentType, '--allow-agent-type')
  return undefined
}
