// The MCP servers of one run, and those of their tools that its policy gives.

import type { CallToolResult, Tool } from '@modelcontextprotocol/client'
import { clip, count, printableLine } from '../../common/text.js'
import { CordonError, cordonError } from '../../contract/errors.js'
import { coversMcp, mcpName, splitMcpName } from '../../policy/mcp-grants.js'
import { describeServer, loadMcpServers } from '../../policy/mcp-servers.js'
import type { OfferedTool } from '../tool.js'
import { type Agent, MAX_OUTPUT, type ToolResult } from '../tool.js'
import { McpClient } from './client.js'
import { toolSchema } from './schema.js'

/** For a tool's description, and for a server's instructions. */
const MAX_WORDS = 2048
const MAX_SCHEMA = 100_000
const MAX_PICTURE = 5 * 1024 * 1024

export interface McpTool extends OfferedTool {
  /** `mcp__server__tool`, which rules, hooks and the journal go by. */
  name: string
  server: string
  /** What its server says of all its tools. */
  instructions?: string
  /** The model's input, as the server will get it. */
  restore(input: Record<string, unknown>): Record<string, unknown>
  run(input: object, agent: Agent): Promise<ToolResult>
}

/** `onStart` hears of each server, which is then its to close. Rejects with `mcp-unavailable`. */
export async function startServers(
  grants: readonly string[],
  cwd: string,
  env: NodeJS.ProcessEnv,
  onStart: (client: McpClient) => void,
): Promise<McpTool[]> {
  const clients = (await loadMcpServers(grants, cwd, env)).map((config) => new McpClient(config, cwd, env))
  clients.forEach(onStart)
  await Promise.all(clients.map((client) => client.start()))
  return clients.flatMap((client) => {
    const { config } = client
    const own = grants.filter((grant) => coversMcp(config.name, splitMcpName(grant).server))
    const nameOf = (tool: Tool): string => mcpName(config.name, tool.name.replaceAll('*', '_'))
    const unmet = own.find((grant) => !client.tools.some((tool) => coversMcp(grant, nameOf(tool))))
    if (unmet !== undefined) {
      const has = printableLine(client.tools.map(({ name }) => name).join(', '), 1000) || 'none'
      const message = `The ${describeServer(config)} has no tool for --allow-mcp ${printableLine(unmet)}. It has: ${has}.`
      throw cordonError('mcp-unavailable', message)
    }
    return client.tools
      .filter((tool) => own.some((grant) => coversMcp(grant, nameOf(tool))))
      .map((tool) => lend(client, tool, nameOf(tool)))
  })
}

function lend(client: McpClient, tool: Tool, name: string): McpTool {
  const { schema, restore } = toolSchema(tool.inputSchema)
  if (JSON.stringify(schema).length > MAX_SCHEMA) {
    const fault = `has a tool, ${name}, whose schema is over ${count(MAX_SCHEMA, 'character')}`
    throw cordonError('mcp-unavailable', `The ${describeServer(client.config)} ${fault}. Allow only its others.`)
  }
  const words = (text: string): string => clip(client.hide.inResult(text), MAX_WORDS)
  return {
    name,
    server: client.config.name,
    instructions: client.instructions && words(client.instructions),
    description: words(tool.description || tool.title || tool.name),
    inputSchema: schema,
    isReadOnly: tool.annotations?.readOnlyHint === true,
    restore,
    async run(input, { context: { signal, report }, options }) {
      try {
        const result = await client.use(tool.name, input, signal, (message) => report({ type: 'notice', message }))
        return shown(result, client, options.showsPictures)
      } catch (error) {
        // Every later use would fare the same, and the agents' answers would rest on none.
        if (error instanceof CordonError)
          report({ type: 'halt', code: error.code, message: `${error.message} Fix it, and then resume.` })
        throw error
      }
    },
  }
}

function shown(
  { content = [], structuredContent, isError }: CallToolResult,
  { hide }: McpClient,
  showsPictures = false,
): ToolResult {
  let picture: ToolResult['picture']
  const parts = content.map((part) => {
    if (part.type === 'text') return part.text
    if (part.type === 'resource_link') return `${part.name}: ${part.uri}`
    if (part.type === 'resource')
      return `${part.resource.uri}\n${'text' in part.resource ? part.resource.text : '(binary, and left out)'}`
    const fits = /^image\/(png|jpeg|gif|webp)$/.test(part.mimeType) && part.data.length <= MAX_PICTURE
    if (!showsPictures || !fits || picture) return `(${part.mimeType}, left out)`
    picture = { mediaType: part.mimeType, base64: part.data }
    return `(${part.mimeType}, attached)`
  })
  // A server should repeat its structured result as text, and some give only a summary there.
  const isRepeated = parts.some((part) => /^\s*[[{]/.test(part))
  if (structuredContent !== undefined && !isRepeated) parts.push(JSON.stringify(structuredContent))
  const text = hide.inResult(parts.join('\n')) || '(no output)'
  const cut = `\nThe result has ${count(text.length, 'character')}, and the rest is cut. Ask for less.`
  return { text: text.length > MAX_OUTPUT ? clip(text, MAX_OUTPUT) + cut : text, isError, picture }
}
