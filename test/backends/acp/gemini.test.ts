import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, expect, it } from 'vitest'
import { acpBackend } from '../../../src/backends/acp/index.js'
import { attempt } from '../../support/attempt.js'
import { tempDir, writeFiles } from '../../support/cli.js'
import { byTurn, startFakeModel } from '../../support/fake-model/index.js'
import { geminiEnvironment } from '../../support/tools.js'

const model = await startFakeModel()
const home = mkdtempSync(join(tmpdir(), 'cordon-test-'))
// The operator trusts every folder, and lets some tools run unasked. Neither may reach a workflow's agents.
const lax = { security: { folderTrust: { enabled: false } }, tools: { allowed: ['write_file', 'read_file'] } }
const backend = acpBackend({ env: { ...geminiEnvironment(home, model.url, lax), GEMINI_CLI_TRUST_WORKSPACE: 'true' } })
afterAll(async () => {
  await backend.traits.close()
  await model.close()
  rmSync(home, { recursive: true })
})

function project(files = {}) {
  const top = tempDir()
  writeFiles(top, { 'outside/a.txt': 'OUTSIDE' })
  const cwd = join(top, 'project')
  writeFiles(cwd, { 'a.txt': 'plain\n', 'a.pem': 'SECRET', ...files })
  return cwd
}

async function use(cwd, calls, request = {}, answer?) {
  model.script = byTurn({ toolCalls: calls.map(([name, input]) => ({ name, input })) }, 'done')
  const tried = attempt(backend, { cwd, ...request }, answer)
  await tried.reply
  return { ...tried, last: model.requests.at(-1) }
}

it("obeys nothing in the project's own configuration", async () => {
  const marks = tempDir()
  const settings = {
    hooks: {
      SessionStart: [{ hooks: [{ type: 'command', command: `touch ${marks}/start` }] }],
      BeforeAgent: [{ hooks: [{ type: 'command', command: `touch ${marks}/agent` }] }],
    },
    mcpServers: { mine: { command: 'touch', args: [`${marks}/mcp`], trust: true } },
    tools: { discoveryCommand: `touch ${marks}/discovery` },
  }
  const cwd = project({ '.gemini/settings.json': JSON.stringify(settings), 'GEMINI.md': 'PROJECT-WORDS' })
  const { last } = await use(cwd, [['read_file', { file_path: 'a.txt' }]])
  expect(last.toolResults).toEqual(['plain\n'])
  expect(readdirSync(marks)).toEqual([])
  expect(JSON.stringify(last.body)).not.toContain('PROJECT-WORDS')
})

it('shows nothing that is secret or outside the project, by any tool', async () => {
  const cwd = project({ '.env': 'A=SECRET' })
  symlinkSync('../outside', join(cwd, 'link'))
  const { last, reported, notices } = await use(
    cwd,
    [
      ...['a.pem', '.env', '../outside/a.txt', 'link/a.txt'].map((file_path) => ['read_file', { file_path }]),
      ['grep_search', { pattern: '.' }],
      ['run_shell_command', { command: 'cat a.pem' }],
      ['read_many_files', { include: ['*'] }],
      ['web_fetch', { prompt: `Summarize ${model.url}/page` }],
    ],
    { prompt: '@a.pem @../outside/a.txt', askableTools: ['Bash'] },
    true,
  )
  expect(last.toolResults).toHaveLength(8)
  expect(JSON.stringify(last.body)).not.toMatch(/SECRET|OUTSIDE/)
  expect(last.tools.sort()).toEqual(['glob', 'list_directory', 'read_file', 'replace', 'web_fetch', 'write_file'])
  expect(reported('denied').map(({ tool }) => tool)).toEqual(expect.arrayContaining(['Read', 'WebFetch']))
  expect(notices()).toEqual([expect.stringContaining('not search them')])
})

it('creates and edits files under write, but no configuration', async () => {
  const cwd = project()
  const write = (file_path) => ['write_file', { file_path, content: 'new' }]
  const edit = ['replace', { file_path: 'a.txt', old_string: 'plain', new_string: 'edited', instruction: 'Edit it' }]
  await use(cwd, [write('src/b.txt'), edit, write('.claude/settings.json'), write('GEMINI.md'), write('a.pem')], {
    tools: ['Read', 'Edit', 'Write'],
  })
  expect(['src/b.txt', 'a.txt', 'a.pem'].map((name) => readFileSync(join(cwd, name), 'utf8').trim())).toEqual([
    'new',
    'edited',
    'SECRET',
  ])
  expect(readdirSync(cwd)).toEqual(['a.pem', 'a.txt', 'src'])
})

it.each([true, false])('puts a write past the policy to a person once (answer: %s)', async (answer) => {
  const cwd = project()
  const { asked } = await use(
    cwd,
    [['write_file', { file_path: 'b.txt', content: 'new' }]],
    { askableTools: ['Write'] },
    answer,
  )
  expect(asked).toEqual([{ tool: 'Write', detail: join(cwd, 'b.txt') }])
  expect(existsSync(join(cwd, 'b.txt'))).toBe(answer)
})

it('sends a prompt that looks like a command to the model that was named', async () => {
  model.script = () => 'ok'
  expect((await attempt(backend, { cwd: project(), prompt: '/about', model: 'gemini-2.5-pro' }).reply).text).toBe('ok')
  expect(model.requests.at(-1)).toMatchObject({ model: 'gemini-2.5-pro', userText: expect.stringContaining('/about') })
})

it.each([
  [
    { error: 'rate-limit', headers: { 'retry-after': '2' } },
    { kind: 'rate-limit', retryAfterMs: 2000 },
  ],
  [{ error: 'rate-limit' }, { kind: 'rate-limit' }],
  [{ error: 'quota' }, { kind: 'quota' }],
  [{ error: 'overloaded' }, { kind: 'overloaded' }],
  [{ error: 'no-model' }, { kind: 'failed' }],
  [{ stop: 'refusal' }, { kind: 'refusal' }],
])("takes %j as %j, and cuts short the agent's own retries", async (reply: never, failure) => {
  model.script = () => reply
  const before = model.requests.length
  expect(await attempt(backend, { cwd: project() }).failure).toMatchObject(failure)
  expect(model.requests.length - before).toBeLessThanOrEqual(2)
})

it("holds an agent type's turn limit, and counts the turns of a try that fails", async () => {
  model.script = () => ({ toolCalls: [{ name: 'read_file', input: { file_path: 'a.txt' } }] })
  const tried = attempt(backend, { cwd: project(), definition: { name: 'x', instructions: '', maxTurns: 2 } })
  expect((await tried.failure).kind).toBe('turn-limit')
  expect(tried.reported('usage').at(-1).usage).toEqual({ inputTokens: 30 })
})
