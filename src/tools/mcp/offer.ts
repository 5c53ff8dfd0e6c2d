// Which of a run's MCP tools one agent gets, and under what names.
import { sha256Of } from '../../common/digest.js'
import type { Reach } from '../../policy/decide.js'
import { decideMcp } from '../../policy/decide.js'
import type { Agent } from '../tool.js'
import type { McpTool } from './servers.js'

/** What every provider takes. */
const LONGEST_NAME = 64
/** OpenAI takes 128 tools, and Cordon's own and the vendor's need room. */
const MOST_TOOLS = 112

/** By the name that the model is to call. That is its own, unless the back end's limits or another tool stand in the way. */
export function lentNames(
  tools: McpTool[],
  { mcpPrefix = '', longestName = LONGEST_NAME }: Agent['options'],
): Map<string, McpTool> {
  const lent = new Map<string, McpTool>()
  for (const [at, tool] of tools.entries()) {
    const name = mcpPrefix + tool.name
    const mark = (): string => sha256Of(`${at} ${name}`).slice(0, 6)
    const fits = name.length <= longestName && !lent.has(name)
    lent.set(fits ? name : `${name.slice(0, 12)}_${mark()}_${name.slice(12).slice(20 - longestName)}`, tool)
  }
  return lent
}

export function offeredMcpTools(
  lent: Map<string, McpTool>,
  reach: Reach,
  { report }: Agent['context'],
): Map<string, McpTool> {
  const given = [...lent].filter(([, tool]) => decideMcp(reach, tool).verdict === 'allow')
  if (given.length > MOST_TOOLS) {
    const message = `An agent gets only the first ${MOST_TOOLS} of ${given.length} MCP tools. Name those that it needs, as in --allow-mcp server__tool.`
    report({ type: 'notice', message })
  }
  return new Map(given.slice(0, MOST_TOOLS))
}

/** What the servers of these tools say of them. */
export function serverInstructions(tools: Iterable<McpTool>): string[] {
  const byServer = new Map([...tools].map(({ server, instructions }) => [server, instructions]))
  return [...byServer].flatMap(([server, text]) => (text ? `The MCP server ${server} says of its tools:\n${text}` : []))
}
