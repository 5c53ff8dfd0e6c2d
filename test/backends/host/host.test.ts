import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { PassThrough } from 'node:stream'
import { expect, test } from 'vitest'
import { readLines } from '../../../src/cli/event-stream.js'
import { cliWorld, writeFiles } from '../../support/cli.js'
import { startHost } from './support.js'

const RUN = ['run', 'flow.js', '--backend', 'host']
const fanOut = (...prompts) => `return parallel(${JSON.stringify(prompts)}.map((prompt) => () => agent(prompt)))`

test('replies come in any order, errors act by kind, a conversation is followed up, and Cordon exits with its input open', async () => {
  const script = `return parallel([() => agent('plain'), () => agent('refused'), () => agent('limited'),
    () => agent('shaped', { schema: { type: 'object', required: ['verdict'] } })])`
  const host = startHost(cliWorld({ 'flow.js': script }), RUN)
  host.reply(await host.job('shaped'), { text: '{}', conversation: { id: 7 } })
  const retry = await host.job('shaped', 2)
  expect(retry.request.followUp).toEqual({ conversation: { id: 7 }, message: expect.stringContaining('verdict') })
  expect(host.lines.filter(({ type }) => type === 'agent-release')).toEqual([])
  host.reply(retry, { text: '{"verdict":1}', usage: null, error: null })
  await host.see('agent-release', { tryId: retry.tryId, agentId: 3 })
  host.reply(await host.job('limited'), { error: { kind: 'rate-limit', retryAfterMs: 1 } })
  host.reply(await host.job('limited', 2), { text: '' })
  host.reply(await host.job('refused'), { error: { kind: 'refusal', message: 'No.' }, usage: { outputTokens: 1 } })
  const plain = await host.job('plain')
  host.send({ type: 'agent-activity', tryId: plain.tryId, activity: { type: 'usage', usage: { outputTokens: 2 } } })
  expect((await host.see('try-progress', { agentId: 0 })).usage).toEqual({ outputTokens: 2 })
  host.write(`\uFEFF${JSON.stringify({ type: 'agent-reply', tryId: plain.tryId, text: ' é\u2028\n' })}\r`)

  const { status, outcome } = await host.end()
  expect(outcome).toMatchObject({ result: [' é\u2028\n', null, '', { verdict: 1 }], usage: { outputTokens: 3 } })
  expect(outcome.failures).toMatchObject([{ cause: 'refusal', message: 'No.' }])
  expect(status).toBe(0)
})

test('each bad line is named, and harms no other try', async () => {
  const prompts = ['number', 'empty', 'kind', 'deep', 'long', 'twice', 'cancelled', 'bystander']
  const host = startHost(cliWorld({ 'flow.js': fanOut(...prompts) }), RUN)
  const [number, empty, kind, deep, long, twice, cancelled, bystander] = await Promise.all(
    prompts.map((prompt) => host.job(prompt)),
  )
  const type = 'agent-reply'
  for (const line of [`{"type":"agent-reply","tryId":"${bystander.tryId}","te`, 'null', { type, text: 'x' }])
    host.write(line)
  host.write({ type: 'agent-activity', tryId: bystander.tryId, activity: { type: 'halt', code: 'x', message: 'x' } })
  host.write({ type, tryId: number.tryId, text: 42 })
  host.write({ type, tryId: empty.tryId })
  host.write({ type, tryId: kind.tryId, error: { kind: 'ratelimit' } })
  host.write(`{"type":"${type}","tryId":"${deep.tryId}","text":"","conversation":${'['.repeat(1e5)}${']'.repeat(1e5)}}`)
  host.write({ type, text: 'x'.repeat(32 * 2 ** 20), tryId: long.tryId })
  host.reply({ tryId: '\x1b[2Jnobody' }, { text: 'x' })
  host.reply(twice, { text: 'first' })
  host.reply(twice, { text: 'second' })
  host.send({ type: 'stop-agent', agentId: 6 })
  await host.see('agent-cancel', { tryId: cancelled.tryId })
  host.reply(cancelled, { text: 'late' })
  expect(await host.ask(cancelled, 'authorize-turn')).toMatchObject({ allowed: false })
  expect((await host.ask(bystander, 'tool-call', { tool: 'Read', input: {} })).text).toContain('--lend-tools')
  host.reply(bystander, { text: 'whole' })

  const { outcome, stderr } = await host.end()
  expect(outcome.result).toEqual([null, null, null, null, null, 'first', null, 'whole'])
  const reasons = host.lines.filter((line) => line.type === 'input-rejected').map(({ reason }) => reason)
  expect(reasons).toEqual([...Array(8).fill('malformed'), 'too-long', 'unknown', 'repeated', 'late', 'late'])
  expect(outcome.failures.find(({ agentId }) => agentId === 0).message).toMatch(/agent-reply cannot be read \(text:/)
  expect(stderr).toContain(`warning: Try ${twice.tryId}: This agent-reply follows its reply`)
  expect(stderr).not.toContain('\x1b[2J')
})

test('a host that closes its end stops the run, and a resume asks only for what is missing', async () => {
  const world = cliWorld({ 'flow.js': fanOut('done', 'open') })
  const first = startHost(world, RUN)
  const open = await first.job('open')
  first.reply(await first.job('done'), { text: 'paid for' })
  // As a host that is killed while it writes.
  first.child.stdin.end(`{"type":"agent-reply","tryId":"${open.tryId}","text":"ha`)
  expect(await first.end()).toMatchObject({ status: 3, outcome: { status: 'stopped', error: { code: 'host-closed' } } })

  const refused = await world.run(['resume', 'last', '--yes'])
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining('with --events') })

  const second = startHost(world, ['resume', 'last'])
  second.reply(await second.job('open'), { text: 'now' })
  second.child.stdin.end()
  expect((await second.end()).outcome).toMatchObject({ result: ['paid for', 'now'], agents: { reused: 1, live: 1 } })
})

test('a run that waits for a quota does not outlive its host', async () => {
  const host = startHost(cliWorld({ 'flow.js': fanOut('one') }), [...RUN, '--wait-for-quota'])
  host.reply(await host.job('one'), { error: { kind: 'quota', retryAfterMs: 3_000_000 } })
  host.child.stdin.end()
  expect((await host.end()).outcome.status).toBe('stopped')
})

test.each([
  ['host-closed', [], ''],
  ['usage', ['--args-file', '-'], '1'],
  ['policy-unenforceable', ['--deny', 'Read(a)'], ''],
])('with no host to do the work, the run ends with %s', async (code, flags, input) => {
  const { stdout } = await cliWorld({ 'flow.js': fanOut('one') }).run([...RUN, ...flags, '--yes', '--events'], {
    input,
  })
  expect(JSON.parse(stdout.trim().split('\n').at(-1)).error.code).toBe(code)
})

test("a host's own tools and turns are authorised by the policy, a person and the cap", async () => {
  const world = cliWorld({ 'flow.js': fanOut('one'), '.env': 'marker' })
  const host = startHost(world, [...RUN, '--allow-mcp', 'tickets__lookup', '--max-tokens', '10'])
  const job = await host.job('one')
  expect(job.request.mcpTools).toEqual(['mcp__tickets__lookup'])
  const may = async (tool, target) => (await host.ask(job, 'authorize-tool', { tool, target })).allowed
  const uses = [
    ['Read', 'flow.js', true],
    ['mcp__tickets__lookup', '{}', true],
    ['Read', '.env', false],
    ['Grep', '..', false],
    ['Write', 'CLAUDE.md', false],
    ['mcp__tickets__close', '{}', false],
    ['Teleport', '', false],
  ]
  expect(await Promise.all(uses.map(([tool, target]) => may(tool, target)))).toEqual(uses.map((use) => use[2]))
  for (const [permissionId, allowed] of [true, false].entries()) {
    const answer = may('Write', 'new.txt')
    await host.see('permission-asked', { permissionId, detail: 'new.txt' })
    host.send({ type: 'answer', permissionId, allowed })
    expect(await answer).toBe(allowed)
  }
  expect((await host.ask(job, 'authorize-turn')).allowed).toBe(true)
  host.send({ type: 'agent-activity', tryId: job.tryId, activity: { type: 'usage', usage: { outputTokens: 11 } } })
  expect((await host.ask(job, 'authorize-turn')).allowed).toBe(false)
  await host.see('agent-cancel', { tryId: job.tryId })

  const { outcome } = await host.end()
  expect(outcome.error.code).toBe('token-limit')
  expect(host.lines.filter(({ type }) => type === 'tool-denied')).toHaveLength(6)
})

test('with --lend-tools a host gets the tools, the wall, the denials and the instructions', async () => {
  const files = { 'flow.js': fanOut('one'), 'a.txt': 'alpha', 'b.txt': 'bravo', 'CLAUDE.md': 'Speak plainly.' }
  const world = cliWorld(files)
  const host = startHost(world, [...RUN, '--lend-tools', '--allow-run', '--deny', 'Read(b.txt)', '--trust-project'])
  const job = await host.job('one')
  expect(job.tools.map(({ name }) => name)).toEqual(expect.arrayContaining(['Read', 'Grep', 'Bash']))
  expect(job.instructions).toContain('Speak plainly.')
  const call = (tool, input) => host.ask(job, 'tool-call', { tool, input })
  expect(await call('Read', { file_path: 'a.txt' })).toMatchObject({
    text: expect.stringContaining('alpha'),
    isError: false,
  })
  expect(await call('Read', { file_path: 'b.txt' })).toMatchObject({ isError: true })
  expect(await call('Read', 7)).toMatchObject({ isError: true })
  const { text } = await call('Bash', { command: 'cat a.txt b.txt; echo changed > a.txt; touch new.txt' })
  expect([text.includes('alpha'), text.includes('bravo')]).toEqual([true, false])
  expect((await host.ask(job, 'authorize-tool', { tool: 'Read', target: 'a.txt' })).allowed).toBe(false)
  host.reply(job, { text: 'done' })

  expect((await host.end()).outcome.result).toEqual(['done'])
  expect(host.lines.find(({ type }) => type === 'tool-ended').read).toMatchObject([{ path: 'a.txt' }])
  expect([readFileSync(join(world.project, 'a.txt'), 'utf8'), existsSync(join(world.project, 'new.txt'))]).toEqual([
    'alpha',
    false,
  ])
})

test('with --lend-tools, --reuse inputs asks a host only for what has changed, as a dry run foretells', async () => {
  const world = cliWorld({ 'flow.js': fanOut('a.txt', 'b.txt'), 'a.txt': 'alpha', 'b.txt': 'bravo' })
  const args = [...RUN, '--lend-tools', '--reuse', 'inputs', '--model', 'mine']
  const answer = async (...files) => {
    const host = startHost(world, args)
    for (const file_path of files) {
      const job = await host.job(file_path)
      host.reply(job, { text: (await host.ask(job, 'tool-call', { tool: 'Read', input: { file_path } })).text })
    }
    host.child.stdin.end()
    return (await host.end()).outcome
  }
  await answer('a.txt', 'b.txt')
  writeFiles(world.project, { 'b.txt': 'changed' })
  expect(JSON.parse((await world.run([...args, '--dry-run', '--json'])).stdout).rerun).toHaveLength(1)
  expect(await answer('b.txt')).toMatchObject({ status: 'completed', agents: { reused: 1, live: 1 } })
})

test.each([1, 3, 7])('input that comes %i bytes at a time is cut into lines of a bounded length', async (size) => {
  const input = new PassThrough()
  const seen = []
  const bytes = Buffer.from('éééé\n123456789\nnext\nlast')
  await new Promise((end) => {
    readLines(input, 8, { line: (text) => seen.push(text), tooLong: () => seen.push('too long'), end })
    for (let at = 0; at < bytes.length; at += size) input.write(bytes.subarray(at, at + size))
    input.end()
  })
  expect(seen).toEqual(['éééé', 'too long', 'next', 'last'])
})
