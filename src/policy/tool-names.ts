// Tells a misspelt tool from one that Claude Code has and Cordon lacks.
import { type Policy, TOOL_NAMES, TOOL_NEEDS, type ToolName } from '../contract/policy.js'

const OTHER_TOOLS = [
  ...['Agent', 'Task', 'Workflow', 'SlashCommand', 'ToolSearch', 'AskUserQuestion', 'SendMessage', 'Monitor'],
  ...['TodoWrite', 'TodoRead', 'TaskCreate', 'TaskGet', 'TaskList', 'TaskUpdate', 'TaskOutput', 'TaskStop', 'Artifact'],
  ...['EnterPlanMode', 'ExitPlanMode', 'EnterWorktree', 'ExitWorktree', 'CronCreate', 'CronDelete', 'CronList'],
  ...['PowerShell', 'BashOutput', 'KillShell', 'KillBash', 'LS', 'LSP', 'NotebookRead', 'StructuredOutput'],
]

const lowerCase = (names: string[]): Set<string> => new Set(names.map((name) => name.toLowerCase()))
const OWN = lowerCase([...TOOL_NAMES, 'MultiEdit', 'Skill', '*'])
const OTHERS = lowerCase(OTHER_TOOLS)

/** The tools for which the policy must grant one of these. */
export function toolsNeeding(...needs: (typeof TOOL_NEEDS)[ToolName][]): ToolName[] {
  return TOOL_NAMES.filter((tool) => needs.includes(TOOL_NEEDS[tool]))
}

/** Whether agents here can have a tool of this name, in any letter case. */
export function isOwnToolName(name: string): boolean {
  return OWN.has(name.trim().toLowerCase())
}

/** Whether it is a tool's name here or in Claude Code, or a pattern of names. */
export function isToolName(name: string): boolean {
  return isOwnToolName(name) || OTHERS.has(name.trim().toLowerCase()) || /^mcp__|^\w*\*[\w*]*$/.test(name)
}

/** Whether a `tools` list names a tool, in any letter case. A rule such as `Bash(git log:*)` names none. */
export function namesTool(names: readonly string[], tool: ToolName): boolean {
  return names.some(
    (name) => name === '*' || name.trim().toLowerCase().replace('multiedit', 'edit') === tool.toLowerCase(),
  )
}

/** Whether a call can change the project. A confined command can only under a policy that writes. */
export function canWrite(
  tools: readonly ToolName[],
  { limitedTools = [], policy }: { limitedTools?: readonly ToolName[]; policy?: Policy } = {},
): boolean {
  const inPart = policy?.allow === 'read' && !policy.outside ? [] : limitedTools
  return [...tools, ...inPart].some((tool) => TOOL_NEEDS[tool] === 'write' || TOOL_NEEDS[tool] === 'shell')
}
