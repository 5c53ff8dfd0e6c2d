import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js'
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js'
import { onTestFinished, vi } from 'vitest'
import { CLI, type CliWorld } from '../support/cli.js'

const AGENT = fileURLToPath(new URL('agent.sh', import.meta.url))

/** The flags of a `command` back end that keeps each request, and holds a prompt that says `hold` until it is released. */
export const agentFlags = (world: CliWorld) => ['--backend', 'command', '--command', `sh ${AGENT} ${world.root}`]

export function requestsOf(world: CliWorld) {
  const file = join(world.root, 'requests')
  const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n').slice(0, -1) : []
  return lines.map((line) => JSON.parse(line))
}

export const release = (world: CliWorld) => writeFileSync(join(world.root, 'release'), '')

export const eventually = (look) => vi.waitUntil(look, { timeout: 100_000, interval: 50 })

/** `cordon mcp`, with the official SDK's client. `elicit` answers its questions. */
export async function connect(world: CliWorld, flags: string[], { elicit = undefined, env = {}, cwd = '' } = {}) {
  const client = new Client({ name: 'test', version: '1' }, { capabilities: elicit ? { elicitation: {} } : {} })
  if (elicit) client.setRequestHandler(ElicitRequestSchema, ({ params }, extra) => elicit(params, extra))
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [CLI, 'mcp', ...flags],
    cwd: cwd || world.project,
    env: { ...world.env, ...env },
    stderr: 'ignore',
  })
  await client.connect(transport)
  onTestFinished(() => client.close())
  const raw = (name, input = {}, options = {}) => client.callTool({ name, arguments: input }, undefined, options)
  /** The structured content, with `isError`. */
  const call = async (name, input = {}, options = {}) => {
    const { structuredContent, isError } = await raw(name, input, options)
    return { ...structuredContent, isError }
  }
  return { client, raw, call, run: (input, options = {}) => call('run_workflow', input, options) }
}
