// Guards against `Explore` or `Plan` changing anything. Their tools are a fixed list, because an instruction to change
// nothing binds no model.

import type { AgentDefinition, Policy } from '../contract/policy.js'

const READ_ONLY = ['Read', 'Glob', 'Grep', 'WebFetch', 'WebSearch']

/** The agent types that need no definition. An operator's or project's definition of the same name comes first. */
const BUILT_IN_AGENT_TYPES: readonly AgentDefinition[] = [
  { name: 'general-purpose', description: 'Any task, with every tool that the policy allows', instructions: '' },
  {
    name: 'Explore',
    description: 'Finds things in the project, and changes nothing',
    instructions: 'You search a project and report what you find, with file paths and line numbers. Change nothing.',
    tools: READ_ONLY,
  },
  {
    name: 'Plan',
    description: 'Designs a change, and does not make it',
    instructions:
      'You study a project and write a plan for a change: its steps, the files it touches and its risks. Change nothing.',
    tools: READ_ONLY,
  },
]

/**
 * Where the wall can keep their promise to change nothing, `Explore` and `Plan` also run commands, as in Claude Code.
 * As there, they have the MCP tools too.
 */
export function builtInAgentTypes({ run, mcp }: Policy): AgentDefinition[] {
  return BUILT_IN_AGENT_TYPES.map((type) =>
    run && type.tools ? { ...type, tools: [...type.tools, 'Bash'], disallowedTools: ['Edit', 'Write'] } : type,
  ).map((type) => (mcp && type.tools ? { ...type, tools: [...type.tools, 'mcp__*'] } : type))
}

/** Whether it is the built-in `Explore` or `Plan`, which Claude Code starts with no instructions and no git status. */
export function isBuiltInReader(definition: AgentDefinition | undefined): boolean {
  return BUILT_IN_AGENT_TYPES.some(
    ({ name, instructions, tools }) => tools && name === definition?.name && instructions === definition.instructions,
  )
}

/** Their lists of tools say what they may have, and not what a script needs. */
export function isBuiltIn({ name, instructions }: AgentDefinition): boolean {
  return BUILT_IN_AGENT_TYPES.some((type) => type.name === name && type.instructions === instructions)
}
