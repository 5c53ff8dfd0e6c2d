import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { agentFlags, eventually, release, requestsOf } from '../mcp/support.js'
import { cliWorld } from '../support/cli.js'
import { startFakeModel } from '../support/fake-model/index.js'
import { processesAt } from '../support/processes.js'
import { expectToFit } from '../support/schemas.js'

/** `cordon --events --json`, as a host in another language holds it. */
function host(world, args, options = {}) {
  const { child, output, done } = world.start([...args, '--yes', '--events', '--json'], options)
  const lines = () =>
    output.stdout
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line))
  return {
    child,
    output,
    see: (type, fields = {}) =>
      eventually(() =>
        lines().find((event) => Object.entries({ type, ...fields }).every(([key, value]) => event[key] === value)),
      ),
    send(control) {
      expectToFit('control', [control])
      child.stdin.write(`${JSON.stringify(control)}\n`)
    },
    async end() {
      const { status, stderr } = await done
      const events = lines()
      const outcome = events.pop()
      expectToFit('event', events)
      expectToFit('outcome', [outcome])
      const journaled = events.filter(({ type }) => type !== 'try-progress')
      expect(journaled.map(({ seq }) => seq)).toEqual([...journaled.keys()])
      expect(events.at(-1)).toMatchObject({ type: 'run-ended', status: outcome.status })
      return { status, stderr, events, outcome }
    },
  }
}

test('events, the outcome and each request fit their published schemas, in a run and in its resume', async () => {
  const world = cliWorld({
    'flow.js': `phase('Look'); log('a\\u2028b\\x1b[2J')
      const answers = await parallel([
        () => agent('one', { label: 'first', model: 'opus', effort: 'low', agentType: 'Explore' }),
        () => agent('fail'),
        () => agent('shaped', { schema: { type: 'object' } }),
      ])
      return [answers, await pipeline([1], () => null), args]`,
  })
  const flags = [...agentFlags(world), '--limit', 'schemaTries=2']
  const first = await host(world, ['run', 'flow.js', '--args', '{"a":1}', ...flags], { input: '' }).end()
  expect(first.outcome.result).toEqual([['the whole answer', null, null], [null], { a: 1 }])
  expect(first.events[0]).toMatchObject({ type: 'run-started', format: 1, runId: first.outcome.runId })
  expect(first.events.find(({ type }) => type === 'log').text).toBe('a\u2028b\x1b[2J')
  expect(first.outcome.failures.map(({ kind }) => kind).sort()).toEqual(['agent', 'agent', 'item', 'thunk'])
  expectToFit('command-request', requestsOf(world))

  const again = await host(world, ['resume', first.outcome.runId], { input: '' }).end()
  expect(again.events[0]).toMatchObject({ attempt: 2 })
  expect(again.outcome.agents.reused).toBe(1)
})

test('each control acts, and a line that is none is passed over with a warning', async () => {
  const world = cliWorld({ 'flow.js': "return [await agent('hold 0'), await agent('hold 1'), await agent('hold 2')]" })
  const run = host(world, ['run', 'flow.js', ...agentFlags(world)])
  await run.see('try-started', { agentId: 0 })
  run.child.stdin.write('\nstop\n{"type":"stop-agent"}\n{"type":"stop-agent","agentId":7}\n')
  run.send({ type: 'restart-agent', agentId: 0 })
  await run.see('try-started', { agentId: 0, try: 2 })
  // As PowerShell writes it.
  run.child.stdin.write('\uFEFF{"type":"pause"}\r\n')
  await run.see('paused')
  run.send({ type: 'stop-agent', agentId: 0 })
  await run.see('agent-queued', { agentId: 1 })
  run.send({ type: 'unpause' })
  await run.see('try-started', { agentId: 1 })
  run.send({ type: 'stop' })

  const { status, stderr, events, outcome } = await run.end()
  expect(status).toBe(130)
  expect(outcome).toMatchObject({ status: 'stopped', failures: [{ agentId: 0, cause: 'stopped' }] })
  const seqOf = (wanted) => events.find(wanted).seq
  expect(seqOf(({ type }) => type === 'unpaused')).toBeLessThan(
    seqOf(({ type, agentId }) => type === 'try-started' && agentId === 1),
  )
  expect(stderr.match(/^warning: (A line of input is not a control|This control came too late)/gm)).toHaveLength(3)
})

test('permission requests are answered on standard input, and denied once it has ended', async () => {
  const model = await startFakeModel(({ turn, userText }) =>
    turn === 0
      ? { toolCalls: [{ name: 'Write', input: { file_path: /\w+\.txt/.exec(userText)[0], content: 'x' } }] }
      : 'done',
  )
  onTestFinished(() => model.close())
  const files = ['yes.txt', 'no.txt', 'unanswered.txt']
  const world = cliWorld({ 'flow.js': "for (const file of args) await agent('Write ' + file)" })
  const args = ['run', 'flow.js', '--args', JSON.stringify(files), '--backend', 'api', '--model', 'local']
  const run = host(world, args, { env: { OPENAI_BASE_URL: model.url } })
  for (const [agentId, allowed] of [true, false].entries()) {
    const { permissionId } = await run.see('permission-asked', { agentId, tool: 'Write' })
    run.send({ type: 'answer', permissionId, allowed })
  }
  await run.see('permission-asked', { agentId: 2 })
  run.child.stdin.end()

  expect((await run.end()).outcome).toMatchObject({ status: 'completed', denials: [{ tool: 'Write', count: 2 }] })
  expect(files.filter((file) => existsSync(join(world.project, file)))).toEqual(['yes.txt'])
})

test.each([
  ['syntax-error', ['broken.js', '--backend', 'rehearsal']],
  ['file-not-found', ['missing.js', '--backend', 'rehearsal']],
  ['usage', ['broken.js', '--no-such-flag']],
])('a run that is refused with %s still ends its stream', async (code, args) => {
  const { status, events } = await host(cliWorld({ 'broken.js': 'return (' }), ['run', ...args]).end()
  expect(events).toMatchObject([{ status: 'refused', error: { code } }])
  expect(status).toBe(2)
})

test('a host that stops reading stops the run', async () => {
  const world = cliWorld({ 'flow.js': "await agent('hold'); for (let n = 0; n < 50; n++) await agent('more')" })
  const run = host(world, ['run', 'flow.js', ...agentFlags(world)])
  await run.see('try-started')
  run.child.stdout.destroy()
  release(world)
  await eventually(() => processesAt(world.home).length === 0 && run.child.exitCode !== null)
  expect(run.child.exitCode).toBe(130)
})

test.each([
  ['stopped', ['pause']],
  ['completed', ['pause', 'unpause']],
])('a run is %s when its input ends after %j', async (status, types) => {
  const world = cliWorld({ 'flow.js': "return agent('one')" })
  const input = types.map((type) => `${JSON.stringify({ type })}\n`).join('')
  const { outcome } = await host(world, ['run', 'flow.js', ...agentFlags(world)], { input }).end()
  expect(outcome.status).toBe(status)
})
