// Tells a misspelt tool from one that Claude Code has and Cordon lacks.
import { TOOL_NAMES } from './policy.js'

const OTHER_TOOLS = [
  ...['Agent', 'Task', 'Workflow', 'SlashCommand', 'ToolSearch', 'AskUserQuestion', 'SendMessage', 'Monitor'],
  ...['TodoWrite', 'TodoRead', 'TaskCreate', 'TaskGet', 'TaskList', 'TaskUpdate', 'TaskOutput', 'TaskStop', 'Artifact'],
  ...['EnterPlanMode', 'ExitPlanMode', 'EnterWorktree', 'ExitWorktree', 'CronCreate', 'CronDelete', 'CronList'],
  ...['PowerShell', 'BashOutput', 'KillShell', 'KillBash', 'LS', 'LSP', 'NotebookRead', 'StructuredOutput'],
]

const lowerCase = (names: string[]): Set<string> => new Set(names.map((name) => name.toLowerCase()))
const OWN = lowerCase([...TOOL_NAMES, 'MultiEdit', 'Skill', '*'])
const OTHERS = lowerCase(OTHER_TOOLS)

/** Whether agents here can have a tool of this name, in any letter case. */
export function isOwnToolName(name: string): boolean {
  return OWN.has(name.trim().toLowerCase())
}

/** Whether it is a tool's name here or in Claude Code, or a pattern of names. */
export function isToolName(name: string): boolean {
  return isOwnToolName(name) || OTHERS.has(name.trim().toLowerCase()) || /^mcp__|^\w*\*[\w*]*$/.test(name)
}
