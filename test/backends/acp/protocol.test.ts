import { existsSync, readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { afterAll, expect, it, onTestFinished } from 'vitest'
import { isGemini } from '../../../src/backends/acp/command.js'
import { acpBackend } from '../../../src/backends/acp/index.js'
import { attempt } from '../../support/attempt.js'
import { tempDir, writeFiles } from '../../support/cli.js'
import { finishRun } from '../../support/run.js'

const command = `"${process.execPath}" "${fileURLToPath(new URL('scripted-agent.mjs', import.meta.url))}"`
const env = { PATH: '/usr/bin:/bin', PASSED: 'yes', UNLISTED: 'no' }
const backend = acpBackend({ command, env, passEnv: ['PASSED'], waive: true })
afterAll(() => backend.traits.close())

const play = (prompt, request = {}, answer?) => attempt(backend, { cwd: tempDir(), prompt, ...request }, answer)
const said = async (expression, request?) =>
  JSON.parse((await play(`await say(JSON.stringify(${expression}))`, request).reply).text)
const isAlive = (pid) => existsSync(`/proc/${pid}`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'))

it('refuses an agent that it cannot hold to the policy, unless that is waived', () => {
  const run = { policy: { allow: 'read', network: false }, cwd: tempDir() } as const
  expect(() => acpBackend({ command, env }).traits.preflight(run)).toThrow('--waive-enforcement')
  expect(() => acpBackend({ env: { PATH: run.cwd } }).traits.preflight(run)).toThrow('not on PATH')
  expect(backend.traits.preflight(run)).toBeUndefined()
})

it.each([
  ['gemini --acp', true],
  ['npx -y @google/gemini-cli@0.72.0 --acp', true],
  ['"/my tools/gemini" --experimental-acp -m pro', true],
  ['gemini', false],
  ['not-gemini --acp', false],
  ['gemini --acp | tee log', false],
  ['gemini --acp --', false],
])('knows whether %s is gemini-cli and takes more options', (line, known) => expect(isGemini(line)).toBe(known))

it('serves calls from one process, with a listed environment, and closes their sessions', async () => {
  const first = play('await say(process.pid)')
  const pid = Number((await first.reply).text)
  await first.endCall()
  const seen = await said('[process.pid, process.env.PASSED, process.env.UNLISTED, closed.length > 0]')
  expect(seen).toEqual([pid, 'yes', null, true])
})

it('chooses the model and effort among those on offer, and says when it cannot', async () => {
  expect(await said('session.chosen', { model: 'opus', effort: 'high' })).toEqual({
    m: 'vendor/claude-opus-5',
    e: 'high',
  })
  const tried = play('await say(1)', { model: 'haiku', effort: 'max' })
  await tried.reply
  expect(tried.notices()).toEqual([
    expect.stringContaining('no model "haiku"'),
    expect.stringContaining('no effort "max"'),
  ])
})

it('answers with all that was said after the last tool', async () => {
  const tool = `update({ sessionUpdate: 'tool_call', toolCallId: 't', title: 'look', kind: 'read', status: 'in_progress' }); update({ sessionUpdate: 'tool_call_update', toolCallId: 't', status: 'completed' })`
  const tried = play(`say('Let me look.'); ${tool}; for (let n = 0; n < 200; n++) say('x')`)
  expect((await tried.reply).text).toBe('x'.repeat(200))
  expect([tried.reported('tool-start'), tried.reported('tool-end')]).toMatchObject([
    [{ id: 't', tool: 'Read', detail: 'look' }],
    [{ id: 't' }],
  ])
})

it("counts each try once from a session's totals", async () => {
  const spend = (n) =>
    `await say(1); await update({ sessionUpdate: 'usage_update', used: 1, size: 9, cost: { amount: ${n}, currency: 'USD' } }); return { usage: { inputTokens: ${10 * n}, outputTokens: ${n}, cachedReadTokens: ${5 * n}, totalTokens: ${16 * n} } }`
  const first = await play(spend(1)).reply
  const second = await play('', { followUp: { conversation: first.conversation, message: spend(3) } }).reply
  expect([first.usage, second.usage]).toEqual(
    [1, 2].map((n) => ({ inputTokens: 10 * n, outputTokens: n, cacheReadTokens: 5 * n, costUsd: n })),
  )
  expect((await play('await say(1)').reply).usage).toEqual({})
})

it('keeps two messages apart, and the chunks of one together', async () => {
  const chunk = `(messageId) => update({ sessionUpdate: 'agent_message_chunk', messageId, content: { type: 'text', text: messageId } })`
  expect((await play(`for (const id of 'aab') await (${chunk})(id)`).reply).text).toBe('aa\n\nb')
})

it('takes a tool call that stays pending for no silence', async () => {
  const call = (status) =>
    `await update({ sessionUpdate: 'tool_call', toolCallId: 't', title: 'Build', status: '${status}' })`
  const prompt = `${call('pending')}; await new Promise((done) => setTimeout(done, 3000)); ${call('completed')}; await say('ok')`
  const run = await finishRun(`return agent(${JSON.stringify(prompt)}, { stallMs: 1500 })`, { backend, cwd: tempDir() })
  expect([run.result, run.requests.length]).toEqual(['ok', 1])
})

it('cancels a turn past its limit before it refuses the tool, so that the agent asks its model no more', async () => {
  // Only gemini-cli's turns are counted, so the limit here is none at all.
  const prompt = `await ask('session/request_permission', { options: [], toolCall: { toolCallId: 't' } }); closed.push(session.cancelled)`
  const tried = play(prompt, { definition: { name: 'x', instructions: '', maxTurns: 0 } })
  expect((await tried.failure).kind).toBe('turn-limit')
  expect(await said('closed')).toContain(true)
})

const OPTIONS = ['allow_always', 'allow_once', 'reject_once'].map((kind) => ({ kind, optionId: kind, name: kind }))
const permission = (toolCall, options = OPTIONS) =>
  `(await ask('session/request_permission', ${JSON.stringify({ options, toolCall: { toolCallId: 't', ...toolCall } })})).outcome`

it.each([
  [{ kind: 'read', locations: [{ path: 'a.txt' }] }, 'allow_once'],
  [{ kind: 'read', locations: [{ path: 'a.txt' }, { path: '.env' }] }, 'reject_once'],
  [{ kind: 'read' }, 'reject_once'],
  [{ kind: 'search', locations: [{ path: '..' }] }, 'reject_once'],
  [{ kind: 'edit', locations: [{ path: 'a.txt' }] }, 'allow_once'],
  [
    { kind: 'edit', locations: [{ path: 'a.txt' }], content: [{ type: 'diff', path: '.mcp.json', newText: '' }] },
    'reject_once',
  ],
  [{ kind: 'delete' }, 'reject_once'],
  [{ kind: 'execute' }, 'reject_once'],
  [{ kind: 'fetch' }, 'reject_once'],
  [{ kind: 'switch_mode' }, 'reject_once'],
  [{}, 'reject_once'],
])('under a policy of write, answers %j with %s', async (toolCall, optionId) => {
  expect(await said(permission(toolCall), { tools: ['Read', 'Grep', 'Edit'] })).toEqual({
    outcome: 'selected',
    optionId,
  })
})

it('never answers "always"', async () => {
  expect(await said(permission({ kind: 'search' }, OPTIONS.slice(0, 1)))).toEqual({ outcome: 'cancelled' })
})

it('holds file calls to the policy, though the agent never asked', async () => {
  const cwd = tempDir()
  writeFiles(cwd, { 'a.txt': 'one\r\ntwo\r\nthree', '.env': 'SECRET' })
  const read = (name, more = {}) =>
    `await ask('fs/read_text_file', ${JSON.stringify({ path: `${cwd}/${name}`, ...more })})`
  const write = (name) => `await ask('fs/write_text_file', { path: '${cwd}/${name}', content: 'new' })`
  expect(
    await said(
      `[${[read('a.txt', { line: 2, limit: 1 }), read('.env'), read('b.txt'), write('b.txt'), read('a.txt', { sessionId: 'other' })]}]`,
      { cwd },
    ),
  ).toEqual([
    { content: 'two\r\n' },
    ...['may hold secrets', 'not found', 'may not write', 'no turn in progress'].map((words) =>
      expect.stringContaining(words),
    ),
  ])
  expect(await said(read('a.txt'), { cwd, tools: [] })).toContain('may not read')
  await said(`[${[write('c.txt'), write('CLAUDE.md')]}]`, { cwd, tools: ['Write'] })
  expect(['b.txt', 'c.txt', 'CLAUDE.md'].map((name) => existsSync(`${cwd}/${name}`))).toEqual([false, true, false])
})

it.each([
  ["return { stopReason: 'refusal' }", 'refusal'],
  ["return { stopReason: 'max_turn_requests' }", 'turn-limit'],
  ["return { stopReason: 'max_tokens' }", 'failed'],
  ['throw acp.RequestError.authRequired()', 'auth'],
  ["throw new acp.RequestError(429, 'Wait')", 'rate-limit'],
  ["throw new Error('overloaded_error')", 'overloaded'],
])('takes `%s` as %s', async (script, kind) => expect((await play(script).failure).kind).toBe(kind))

it('starts a crashed process again, and then sends a retry whole', async () => {
  const { text: pid, conversation } = await play('await say(process.pid)').reply
  expect(await play("console.error('oh no'); process.exit(3)").failure).toMatchObject({
    kind: 'server-error',
    message: expect.stringMatching(/status 3: oh no/),
  })
  expect(await said('process.pid', { followUp: { conversation, message: 'throw 1' } })).not.toBe(Number(pid))
})

it.each([
  ['the policy', { tools: ['Bash'] }],
  ['a person', { askableTools: ['Bash'] }],
])('ends what a command leaves running with its call, when %s allowed it', async (_, request) => {
  const background = `await say((await import('node:child_process')).spawn('sleep', ['600'], { detached: true, stdio: 'ignore' }).pid)`
  const tried = play(`${permission({ kind: 'execute', title: 'sleep' })}; ${background}`, request, true)
  const pid = (await tried.reply).text
  expect(isAlive(pid)).toBe(true)
  await tried.endCall()
  expect(isAlive(pid)).toBe(false)
})

it('gives up a process that does not obey a cancellation', async () => {
  const cwd = tempDir()
  const tried = play(
    `(await import('node:fs')).writeFileSync('${cwd}/pid', String(process.pid)); await say('x'); await new Promise(() => {})`,
  )
  await expect.poll(() => tried.reported('output'), { timeout: 60_000 }).not.toEqual([])
  tried.abort()
  await tried.endCall()
  expect(isAlive(readFileSync(`${cwd}/pid`, 'utf8'))).toBe(false)
})

it('stops the run when the command is no ACP agent, or not the one that it seems', async () => {
  for (const [line, words] of [
    ['echo hello; no-such-program', 'not found'],
    [`${command} gemini --acp`, 'it is not gemini-cli'],
  ]) {
    const broken = acpBackend({ command: line, env, waive: true })
    onTestFinished(() => broken.traits.close())
    expect(await attempt(broken, { cwd: tempDir() }).failure).toMatchObject({
      kind: 'setup',
      message: expect.stringContaining(words),
    })
  }
})
