import { afterAll, beforeAll, expect, test } from 'vitest'
import { tempDir, writeFiles } from '../../support/cli.js'
import { ticketServer } from '../../support/context.js'
import { byTurn, type FakeModel, startFakeModel } from '../../support/fake-model/index.js'
import { freshQueue, openStage, type Stage } from './stage.js'

let stage: Stage
let model: FakeModel

beforeAll(async () => {
  ;[stage, model] = await Promise.all([openStage(), startFakeModel()])
})
afterAll(() => Promise.all([stage.close(), model.close()]))

test("a worker runs commands in a wall of its own, under its own denials and the run's", async () => {
  const queue = freshQueue()
  const variables = { ...queue, ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: 'dummy-key' }
  const worker = await stage.addWorker(['--allow-run', '--deny', 'Bash(date)'], variables, ['--backend', 'api'])
  writeFiles(worker.cwd, { '.env': 'HIDDEN', 'private/a': 'HIDDEN', 'flagged/a': 'HIDDEN' })
  writeFiles(stage.project, { '.claude/settings.json': '{ "permissions": { "deny": ["Read(/private/**)"] } }' })
  const commands = ['git log --format=%s; cat notes.txt .env private/a flagged/a; env', 'date', 'printenv']
  model.script = byTurn(...commands.map((command) => ({ toolCalls: [{ name: 'Bash', input: { command } }] })), 'done')
  const operator = stage.operator("return agent('Look.')", queue)
  const { stdout } = await operator.run(
    '--allow',
    'shell',
    '--deny',
    'Read(./flagged/**)',
    '--allow-outside',
    'printenv',
  ).done
  expect(JSON.parse(stdout)).toMatchObject({
    result: 'done',
    denials: [
      { tool: 'Bash', count: 1, flag: '--allow-path .env' },
      { tool: 'Bash', count: 3 },
    ],
  })
  const { toolResults } = model.requests.at(-1)
  expect(toolResults).toEqual(
    ['Change\nnotes', 'Bash(date)', 'CORDON_AGENT'].map((words) => expect.stringContaining(words)),
  )
  expect(toolResults.join()).not.toMatch(/HIDDEN|dummy-key/)
  expect(operator.journal().match(/"ran":"\w+"/g)).toEqual(['"ran":"wall"', '"ran":"wall"'])
})

test("a worker gives its own instructions and MCP tools, as far as both its flags and the run's allow", async () => {
  const queue = freshQueue()
  const tickets = ticketServer()
  const CLAUDE_CONFIG_DIR = tempDir()
  writeFiles(CLAUDE_CONFIG_DIR, { '.claude.json': JSON.stringify({ mcpServers: { tickets: tickets.config } }) })
  const variables = { ...queue, CLAUDE_CONFIG_DIR, ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: 'dummy-key' }
  const flags = ['--trust-project', '--allow-mcp', 'tickets__lookup,tickets__close']
  const worker = await stage.addWorker(flags, variables, ['--backend', 'api'])
  writeFiles(worker.cwd, { 'CLAUDE.md': 'PROJECT-WORDS' })
  writeFiles(stage.project, { '.claude/settings.json': '{ "permissions": { "deny": ["mcp__tickets__close"] } }' })
  model.script = byTurn({ toolCalls: [{ name: 'mcp__tickets__lookup', input: { id: 7 } }] }, 'done')
  const operator = stage.operator("await agent('One.'); return agent('Two.')", queue)
  await operator.run('--trust-project', '--allow-mcp', 'tickets').done
  expect(model.requests.at(-1)).toMatchObject({
    tools: ['Read', 'Glob', 'Grep', 'mcp__tickets__lookup'],
    system: expect.stringContaining('PROJECT-WORDS'),
    toolResults: ['TICKET-7'],
  })
  expect(operator.journal().match(/"mcpServer":"tickets"|"path":"CLAUDE.md"/g)).toHaveLength(3)
  expect(tickets.starts()).toHaveLength(1)

  await stage.operator("return agent('Three.')", queue).run().done
  expect(JSON.stringify(model.requests.at(-1).body.system)).not.toMatch(/PROJECT-WORDS|SERVER-WORDS/)
})

test('a worker whose back end is only told the policy refuses a denial', async () => {
  const queue = freshQueue()
  await stage.addWorker([], queue)
  const { stdout } = await stage.operator("return call({ name: 'told' })", queue).run('--deny', 'Read(x)').done
  expect(JSON.parse(stdout)).toMatchObject({ status: 'stopped', error: { message: expect.stringContaining('--deny') } })
  expect(stage.starts('told')).toEqual([])
})
