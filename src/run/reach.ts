// What one call may do. Definitions and calls only ever take away from the operator's policy.
import type { AgentFinished } from '../contract/events.js'
import {
  type AgentDefinition,
  namesTool,
  type Policy,
  policyGrants,
  TOOL_NAMES,
  type ToolName,
} from '../contract/policy.js'

// A rule such as `Bash(git log:*)` cannot be held on every back end. So it grants nothing, and forbids the whole tool.
const forbids = (names: string[], tool: ToolName): boolean =>
  namesTool(
    names.map((name) => name.split('(')[0] as string),
    tool,
  )

/** The tools that the call has, and those that only the policy keeps from it. */
export function toolsFor(
  policy: Policy,
  definition: AgentDefinition | undefined,
  asked: string[] | undefined,
): { granted: ToolName[]; withheld: ToolName[] } {
  const wanted = TOOL_NAMES.filter(
    (tool) =>
      (!asked || namesTool(asked, tool)) &&
      (!definition?.tools || namesTool(definition.tools, tool)) &&
      !forbids(definition?.disallowedTools ?? [], tool),
  )
  return {
    granted: wanted.filter((tool) => policyGrants(policy, tool)),
    withheld: wanted.filter((tool) => !policyGrants(policy, tool)),
  }
}

/** Why the policy lets no agent start for a call, if it does not. */
export function blockedBy(
  policy: Policy,
  { model, agentType }: { model?: string; agentType?: string },
): AgentFinished['failure'] {
  if (model !== undefined && policy.models && !policy.models.includes(model))
    return blocked('model', model, '--allow-model')
  if (agentType !== undefined && policy.agentTypes && !policy.agentTypes.includes(agentType))
    return blocked('agent type', agentType, '--allow-agent-type')
  return undefined
}

function blocked(what: string, name: string, flag: string): AgentFinished['failure'] {
  // The name is the script's, and the flag is there to be pasted into a shell.
  const word = /^\w[\w.:/@-]*$/.test(name) ? name : '<name>'
  return { cause: 'blocked', message: `The policy does not allow the ${what} "${name}".`, flag: `${flag} ${word}` }
}
