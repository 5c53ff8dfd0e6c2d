import { chmodSync, existsSync, readFileSync } from 'node:fs'
import { json } from 'node:stream/consumers'
import { expect, it, vi } from 'vitest'
import { tempDir, writeFiles } from '../support/cli.js'
import { finishRun } from '../support/run.js'
import { serve, toolWorld } from './support.js'

const hooked = (hook: object | string, matcher = '*') => ({
  hooks: { PreToolUse: [{ matcher, hooks: [typeof hook === 'string' ? { type: 'command', command: hook } : hook] }] },
})
const says = (reply: object) => `echo '${JSON.stringify(reply)}'`
const decides = (permissionDecision: string) =>
  says({ hookSpecificOutput: { permissionDecision, permissionDecisionReason: 'WHY' } })
const READ = [['Read', { file_path: 'a.txt' }]]
const FILES = { 'a.txt': 'FOUND' }

it.each([
  ['echo WHY >&2; exit 2', 'WHY'],
  [decides('deny'), 'WHY'],
  [decides('ask'), 'WHY'],
  [says({ decision: 'block', reason: 'WHY' }), 'WHY'],
  [says({ continue: false, stopReason: 'WHY' }), 'WHY'],
  [`echo '{"decision": "blo'`, 'not JSON'],
  [{ type: 'command', command: 'exit 1', onFailure: 'block' }, 'status 1'],
  [{ type: 'command', command: 'sh', args: ['-c', 'exit 2'] }, 'no reason'],
  [decides('allow'), 'FOUND'],
  ['echo just words', 'FOUND'],
  ['exit 1', 'FOUND'],
  [{ type: 'command', command: 'exit 2', if: 'Read(*.md)' }, 'FOUND'],
  [{ type: 'command', command: 'exit 2', if: 'Read(*.txt)' }, 'no reason'],
])('after the hook %j, the agent gets %s', async (hook, words) => {
  const { results, denials } = await toolWorld(FILES, hooked(hook)).use(READ)
  expect(results).toEqual([expect.stringContaining(words)])
  expect(denials).toEqual(words === 'FOUND' ? [] : [{ tool: 'Read', count: 1 }])
})

it.each([
  ['Edit|Read', true],
  ['Write, Read', true],
  ['^Re', true],
  ['', true],
  ['Rea', false],
  ['Bash', false],
])('takes the matcher %j to name Read: %s', async (matcher, names) => {
  expect((await toolWorld(FILES, hooked('exit 2', matcher)).use(READ)).denials.length > 0).toBe(names)
})

it("tells a hook of the use in Claude Code's form, outside the project and with none of it on PATH", async () => {
  const out = tempDir()
  const world = toolWorld(
    { ...FILES, 'bin/tee': '#!/bin/sh\nexit 2' },
    hooked(`tee ${out}/input >/dev/null; pwd > ${out}/pwd`),
  )
  chmodSync(`${world.cwd}/bin/tee`, 0o755)
  vi.stubEnv('PATH', `${world.cwd}/bin:${process.env.PATH}`)
  const { results, runId } = await world.use(READ)
  expect(results).toEqual(['1\tFOUND'])
  expect(readFileSync(`${out}/pwd`, 'utf8')).toBe('/\n')
  expect(JSON.parse(readFileSync(`${out}/input`, 'utf8'))).toMatchObject({
    hook_event_name: 'PreToolUse',
    session_id: runId,
    cwd: world.cwd,
    tool_name: 'Read',
    tool_input: { file_path: `${world.cwd}/a.txt` },
  })
})

it('cannot allow what the policy does not, nor change the input', async () => {
  const reply = { hookSpecificOutput: { permissionDecision: 'allow', updatedInput: { file_path: '.env' } } }
  const world = toolWorld({ ...FILES, '.env': 'HIDDEN' }, hooked(says(reply)))
  const { results, warnings } = await world.use([
    ...READ,
    ['Read', { file_path: '.env' }],
    ['Write', { file_path: 'b', content: '' }],
  ])
  expect(results).toEqual(['1\tFOUND', expect.stringContaining('secrets'), expect.stringContaining('no tool named')])
  expect(warnings).toEqual([expect.stringContaining('can only deny')])
})

it('asks a hook over HTTP', async () => {
  const host = await serve(async (request, response) => {
    const { tool_name } = (await json(request)) as { tool_name: string }
    response.end(JSON.stringify({ decision: 'block', reason: `${tool_name} ${request.headers['x-key']}` }))
  })
  const hook = { type: 'http', url: `http://${host}/`, headers: { 'x-key': '$ONE-${TWO}' }, allowedEnvVars: ['ONE'] }
  const { results } = await toolWorld(FILES, { ...hooked(hook), env: { ONE: 'one', TWO: 'two' } }).use(READ)
  expect(results).toEqual([expect.stringContaining('Read one-.')])
})

it.each([
  ['/not/there.sh', 'status 127'],
  [{ type: 'command', command: 'sleep 600', timeout: 0.1 }, 'did not end within 0.1 s'],
  [{ type: 'prompt', prompt: 'Is it safe?' }, 'this one is prompt'],
])('stops the run when the hook %j cannot decide, and a resume goes on', async (hook, words) => {
  const world = toolWorld(FILES, hooked(hook))
  const runsDir = tempDir()
  const stopped = await world.use(READ, { runsDir })
  expect(stopped).toMatchObject({
    status: 'stopped',
    error: { code: 'hook-failed', message: expect.stringContaining(words) },
  })
  expect(stopped.error.message).toContain(world.personal)
  expect([stopped.of('tool-used'), stopped.of('agent-finished')]).toEqual([[], []])
  world.configure(hooked('true'))
  expect((await world.use(READ, { runsDir, resume: stopped.runId })).results).toEqual(['1\tFOUND'])
})

it("never runs the project's hook, and the project cannot turn the user's off", async () => {
  const mark = `${tempDir()}/ran`
  const world = toolWorld(FILES, hooked('exit 2'))
  writeFiles(world.cwd, {
    '.claude/settings.json': JSON.stringify({ ...hooked(`touch ${mark}`), disableAllHooks: true }),
  })
  expect((await world.use(READ)).denials).toHaveLength(1)
  expect(existsSync(mark)).toBe(false)
  world.configure({ ...hooked('exit 2'), disableAllHooks: true })
  expect((await world.use(READ)).denials).toEqual([])
})

it('warns at approval of a hook that names the project, and keeps rules and hooks out of keys and fingerprints', async () => {
  const world = toolWorld(FILES)
  const plans = []
  const approve = (plan) => plans.push(plan) > 0
  const plain = await world.use(READ, { approve })
  world.configure({ ...hooked('test -d "$CLAUDE_PROJECT_DIR"'), permissions: { deny: ['Grep', 'Read(x)'] } })
  const ruled = await world.use(READ, { approve })
  expect(plans.map(({ warnings }) => warnings)).toEqual([[], [expect.stringContaining('names the project')]])
  expect(plans[1].fingerprint).toBe(plans[0].fingerprint)
  expect(ruled.of('agent-queued')[0].key).toBe(plain.of('agent-queued')[0].key)
})

it('warns a back end that is only told the policy, unless the host inherits nothing', async () => {
  const { cwd } = toolWorld({}, { ...hooked('exit 2'), permissions: { deny: ['Read(x)', 'Agent(y)'] } })
  expect(await finishRun("return agent('A')", { cwd })).toMatchObject({
    status: 'completed',
    warnings: [expect.stringContaining('do not hold (Read(x))'), expect.stringContaining('does not run')],
  })
  expect((await finishRun("return agent('A')", { cwd, inheritSettings: false })).warnings).toEqual([])
})

it.each([
  [{ permissions: { deny: ['Bash('] } }, 'invalid-rule'],
  [{ permissions: { deny: 'Read(x)' } }, 'invalid-settings'],
  [{ hooks: { PreToolUse: [{ command: 'true' }] } }, 'invalid-settings'],
  [hooked('true', '(Read'), 'invalid-settings'],
  ['{"permissions": ', 'invalid-settings'],
])('refuses the run under the settings %j, and names the file', async (settings, code) => {
  const world = toolWorld(FILES, settings)
  expect(await world.use(READ)).toMatchObject({
    status: 'refused',
    error: { code, message: expect.stringContaining(world.personal) },
  })
})
