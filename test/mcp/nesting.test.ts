import { expect, test } from 'vitest'
import { CLI, cliWorld } from '../support/cli.js'

// An agent that starts the server as Codex does, without its own environment's mark, and answers with the server's reply.
const AGENT = `
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'

const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('CORDON_AGENT')))
const server = spawn(process.execPath, [${JSON.stringify(CLI)}, 'mcp', '--backend', 'rehearsal'], { env })
const params = { name: 'run_workflow', arguments: { script: 'return 1' } }
server.stdin.write(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params }) + '\\n')
const [reply] = await once(createInterface({ input: server.stdout }), 'line')
console.log(JSON.stringify(JSON.parse(reply).result.structuredContent))
server.stdin.end()`

test('an agent cannot start a workflow through a server that it gave a bare environment', async () => {
  const world = cliWorld({ 'agent.mjs': AGENT, 'flow.js': "return JSON.parse(await agent('Start a workflow'))" })
  const alone = await world.run([], { program: [process.execPath, 'agent.mjs'] })
  expect(JSON.parse(alone.stdout)).toMatchObject({ status: 'completed', result: 1 })
  const nested = await world.run(['run', 'flow.js', '--yes', '--command', `'${process.execPath}' agent.mjs`])
  expect(JSON.parse(nested.stdout)).toMatchObject({ status: 'refused', error: { code: 'nested-run' } })
})
