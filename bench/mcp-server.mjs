// An MCP server of five tools that starts as fast as Node.js does, so that the time measured is Cordon's.
import { createInterface } from 'node:readline'

const inputSchema = { type: 'object', properties: { id: { type: 'integer' }, query: { type: 'string' } } }
const tools = ['find', 'read', 'list', 'count', 'link'].map((name) => ({
  name,
  description: `Does ${name}.`,
  inputSchema,
}))

createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line)
  const about = {
    protocolVersion: params?.protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'bench', version: '1' },
  }
  if (id !== undefined)
    console.log(JSON.stringify({ jsonrpc: '2.0', id, result: method === 'initialize' ? about : { tools } }))
})
