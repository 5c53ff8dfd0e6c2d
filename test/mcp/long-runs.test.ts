import { expect, test } from 'vitest'
import { cliWorld } from '../support/cli.js'
import { processesAt } from '../support/processes.js'
import { agentFlags, connect, eventually, release, requestsOf } from './support.js'

const script = "await agent('first'); phase('Second'); return (await agent('hold')).length"
const held = (world, count = 1) =>
  eventually(() => requestsOf(world).filter(({ prompt }) => prompt === 'hold').length >= count)

async function outcomeOf(call, runId) {
  for (;;) {
    const reply = await call('wait_workflow', { runId })
    if (reply.status !== 'running') return reply
  }
}

test('progress rises while nothing happens, and a cancelled call stops its run, which resumes', async () => {
  const world = cliWorld()
  const { run, call } = await connect(world, ['--yes', '--wait', '600', ...agentFlags(world)])
  const cancel = new AbortController()
  const notes = []
  const running = run({ script }, { signal: cancel.signal, onprogress: (note) => notes.push(note) })
  await eventually(() => notes.filter(({ message }) => message === 'Second: 1 of 2 agents done').length >= 2)
  expect(notes.map(({ progress }) => progress)).toEqual(notes.map((_, at) => at + 1))
  const [{ runId }] = (await call('list_workflows')).runs
  cancel.abort()
  await expect(running).rejects.toThrow()
  expect(await call('wait_workflow', { runId })).toMatchObject({ isError: true, status: 'stopped' })

  release(world)
  expect(await run({ resumeFromRunId: runId })).toMatchObject({ runId, result: 16, agents: { reused: 1, live: 1 } })
})

test("a run outlasts the server's wait and the client's time-out", async () => {
  const world = cliWorld()
  const { run, call } = await connect(world, ['--yes', '--wait', '2', ...agentFlags(world)])
  const { runId, ...early } = await run({ script })
  expect(early).toMatchObject({ isError: false, status: 'running', next: expect.stringContaining('wait_workflow') })
  await expect(call('wait_workflow', { runId }, { timeout: 1 })).rejects.toThrow('timed out')
  await held(world)
  release(world)
  expect(await outcomeOf(call, runId)).toMatchObject({ isError: false, status: 'completed', result: 16 })
})

test('background runs are counted, outlive a cancelled wait, and stop when asked', async () => {
  const world = cliWorld()
  const { run, call } = await connect(world, ['--yes', '--wait', '600', '--max-runs', '2', ...agentFlags(world)])
  const [one, two, three] = await Promise.all([1, 2, 3].map(() => run({ script, background: true })))
  expect([one.status, two.status, three.error.code]).toEqual(['running', 'running', 'too-many-runs'])
  await held(world, 2)
  expect(await call('stop_workflow', { runId: one.runId })).toMatchObject({ status: 'stopped', isError: false })
  expect((await run({ resumeFromRunId: two.runId })).error.code).toBe('run-busy')

  const cancel = new AbortController()
  const waiting = call('wait_workflow', { runId: two.runId }, { signal: cancel.signal })
  await call('list_workflows')
  cancel.abort()
  await expect(waiting).rejects.toThrow()
  expect((await call('list_workflows')).runs).toMatchObject([{ runId: two.runId }])
  release(world)
  expect((await call('wait_workflow', { runId: two.runId })).status).toBe('completed')
})

test.each([
  ['its input ends', (child) => child.stdin.end()],
  ['it gets SIGTERM', (child) => child.kill()],
])('when %s, the server stops its runs, resumable, having written only the protocol', async (_how, end) => {
  const world = cliWorld()
  const flags = ['--yes', ...agentFlags(world)]
  const { child, done } = world.start(['mcp', ...flags])
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\r\n`)
  const clientInfo = { name: 'test', version: '1' }
  send({ id: 1, method: 'initialize', params: { protocolVersion: '2025-06-18', capabilities: {}, clientInfo } })
  child.stdin.write('not JSON\n')
  const input = { script: `console.log('noise'); ${script}`, background: true }
  send({ id: 2, method: 'tools/call', params: { name: 'run_workflow', arguments: input } })
  await held(world)
  end(child)
  const { status, stdout } = await done
  expect(status).toBe(0)
  const messages = stdout.trimEnd().split('\n').map(JSON.parse)
  expect(messages).toMatchObject([1, 2].map((id) => ({ jsonrpc: '2.0', id })))
  expect(processesAt(world.home)).toEqual([])

  release(world)
  const { runId } = messages[1].result.structuredContent
  const { run, call } = await connect(world, flags)
  expect((await call('wait_workflow', { runId })).error.code).toBe('stopped')
  expect(await run({ resumeFromRunId: runId })).toMatchObject({ status: 'completed', agents: { reused: 1 } })
})
