// What a call and its agent type say of tools beside a plain list, and what in them has no effect.

import { printableLine } from '../common/text.js'
import type { BackendTraits } from '../contract/backend.js'
import type { AgentDefinition, Policy } from '../contract/policy.js'
import { toolNamesIn } from '../policy/grants.js'
import { isMcpName, mcpToolsFor, sharedMcp, touchesMcp } from '../policy/mcp-grants.js'
import { flagWith } from '../policy/rules.js'
import { isOwnToolName, isToolName, toolsNeeding } from '../policy/tool-names.js'
import type { CallMessage } from '../sandbox/protocol.js'

const CHANGING_TOOLS = toolsNeeding('write', 'shell')

/** The definition with plan mode and the call's own denials among its `disallowedTools`, where every gate looks. */
export function withDenials(
  definition: AgentDefinition | undefined,
  { disallowedTools = [] }: CallMessage,
): AgentDefinition | undefined {
  const more = [...disallowedTools, ...(definition?.permissionMode === 'plan' ? CHANGING_TOOLS : [])]
  if (more.length === 0) return definition
  const base = definition ?? { name: 'general-purpose', instructions: '' }
  return { ...base, disallowedTools: [...(base.disallowedTools ?? []), ...more] }
}

const listed = (names: string[]): string => printableLine(names.map((name) => `"${name}"`).join(', '), 500)

export function* ignoredIn(definition: AgentDefinition | undefined, call: CallMessage): Generator<string> {
  const type = `The agent type ${listed([definition?.name ?? ''])}`
  if (definition?.ignored?.length) {
    const hint = definition.ignored.some((key) => /^allowed.?tools$/i.test(key))
      ? ' To limit its tools, write "tools".'
      : ''
    yield `${type} has fields that are ignored: ${listed(definition.ignored)}.${hint}`
  }
  for (const [who, lists] of [[type, definition] as const, ['agent()', call] as const]) {
    const lacking = (lists?.tools ?? []).filter(
      (entry) => !isOwnToolName(entry.split('(')[0] as string) && !(isMcpName(entry) && !entry.includes('(')),
    )
    if (lacking.length > 0) yield `${who} lists tools that agents do not have here: ${listed(lacking)}.`
    const unknown = (lists?.disallowedTools ?? []).flatMap(toolNamesIn).filter((name) => !isToolName(name))
    if (unknown.length > 0)
      yield `${who} has names in disallowedTools that are no tool, and deny nothing: ${listed(unknown)}.`
  }
}

/** A call's MCP tools, and what to say of those that it names in vain. */
export function mcpForCall(
  policy: Policy,
  definition: AgentDefinition | undefined,
  call: CallMessage,
  { borrowsTools, rehearsal }: BackendTraits,
): { mcpTools?: string[]; warnings: string[] } {
  const warnings = (definition?.mcpServers ?? [])
    .filter((name) => sharedMcp(policy.mcp ?? [], [name]).length === 0)
    .map(
      (name) =>
        `An agent type names the MCP server ${listed([name])}, which needs ${flagWith('--allow-mcp', name, 'server')}.`,
    )
  if (!policy.mcp) return { warnings }
  const given = mcpToolsFor(policy, definition, call.tools)
  // No list of names says "all but this one", or "only those that read".
  const isInPart = (name: string): boolean =>
    definition?.permissionMode === 'plan' ||
    (definition?.disallowedTools ?? []).some((denial) => touchesMcp(denial, name))
  const unheld = borrowsTools || rehearsal ? [] : given.filter(isInPart)
  if (unheld.length > 0)
    warnings.push(
      `An agent that may have only a part of ${listed(unheld)} gets none of it on a back end that is only told the policy. Allow single tools.`,
    )
  return { mcpTools: given.filter((name) => !unheld.includes(name)), warnings }
}
