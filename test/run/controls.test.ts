import { expect, it } from 'vitest'
import { tempDir } from '../support/cli.js'
import { finishRun, heldBackend, watchRun } from '../support/run.js'

const ABC = "return parallel(['A', 'B', 'C'].map(p => () => agent(p)))"

it('starts no agent while paused, and lets running ones finish', async () => {
  const held = heldBackend()
  const run = watchRun("const a = await agent('A'); return [a, await agent('B')]", held)
  await run.until('try-started')
  run.pause()
  held.answer('A')
  await run.until('agent-queued', 2)
  await new Promise(setImmediate)
  expect(run.prompts()).toEqual(['A'])
  run.unpause()
  await run.until('try-started', 2)
  held.answer('B')
  expect((await run.outcome).result).toEqual(['answer to A', 'answer to B'])
  const types = run.events.map(({ type }) => type)
  expect(types.lastIndexOf('try-started')).toBeGreaterThan(types.indexOf('unpaused'))
})

it('holds a pause that comes before the script starts', async () => {
  const run = watchRun(ABC)
  run.pause()
  await run.until('agent-queued', 3)
  await new Promise(setImmediate)
  run.stop()
  expect(await run.outcome).toMatchObject({ status: 'stopped', agents: { total: 3, live: 0 } })
})

it('gives null for a stopped agent, running or waiting, and reruns it on resume', async () => {
  const held = heldBackend()
  const runsDir = tempDir()
  const run = watchRun(ABC, { ...held, runsDir, limits: { concurrency: 2 } })
  await run.until('try-started', 2)
  expect([run.stopAgent(2), run.stopAgent(1), run.stopAgent(1), run.stopAgent(7)]).toEqual([true, true, false, false])
  expect(held.latest('B').context.signal.aborted).toBe(true)
  held.answer('A')
  const outcome = await run.outcome
  expect(outcome).toMatchObject({
    result: ['answer to A', null, null],
    failures: [{ cause: 'stopped' }, { cause: 'stopped' }],
  })
  expect((await finishRun(ABC, { runsDir, resume: outcome.runId })).prompts).toEqual(['B', 'C'])
})

it('restarts an agent as the same call, and drops the old try’s late answer', async () => {
  const held = heldBackend()
  const run = watchRun("return agent('A')", held)
  await run.until('try-started')
  const [old] = held.calls
  expect(run.restartAgent(0)).toBe(true)
  old.resolve({ text: 'late' })
  await run.until('try-started', 2)
  held.answer('A')
  expect(await run.outcome).toMatchObject({ result: 'answer to A', agents: { total: 1, live: 1, failed: 0 } })
  expect(run.of('try-ended')).toMatchObject([
    { agentId: 0, status: 'aborted' },
    { agentId: 0, status: 'ok' },
  ])
  expect(run.restartAgent(0)).toBe(false)
})

it('stops on the signal, and settles only once the agents are cleaned up', async () => {
  const controller = new AbortController()
  const cleaned = []
  const backend = ({ prompt }, { onCallEnd }) => {
    onCallEnd(() => new Promise(setImmediate).then(() => void cleaned.push(prompt)))
    return new Promise(() => {})
  }
  const run = watchRun(ABC, { backend, signal: controller.signal })
  await run.until('try-started', 3)
  controller.abort()
  expect(await run.outcome).toMatchObject({ status: 'stopped', error: { code: 'stopped' }, agents: { failed: 0 } })
  expect(cleaned).toEqual(['A', 'B', 'C'])
})

it('keeps a result that was being cleaned up after when the run stopped', async () => {
  const runsDir = tempDir()
  const backend = (_, { onCallEnd }) => {
    onCallEnd(() => run.stop())
    return { text: 'paid for' }
  }
  const run = watchRun("return agent('A')", { backend, runsDir })
  expect((await run.outcome).status).toBe('stopped')
  expect(await finishRun("return agent('A')", { runsDir, resume: run.runId })).toMatchObject({
    result: 'paid for',
    prompts: [],
  })
})

it('starts no queued agent after the result that ends the script', async () => {
  const source = "const calls = [...'ABCD'].map(prompt => agent(prompt)); return calls[1]"
  expect((await finishRun(source, { limits: { concurrency: 1 } })).prompts).toEqual(['A', 'B'])
})

it('keeps the queue of a large fan-out only a bounded way ahead of a script that hangs', async () => {
  const source = 'const calls = Array.from({ length: 900 }, (_, n) => agent(String(n))); await calls[99]; for (;;);'
  const { error, agents } = await finishRun(source, { limits: { cpuSliceMs: 300 } })
  expect(error.code).toBe('cpu-limit')
  expect(agents.live).toBeGreaterThan(112)
  expect(agents.live).toBeLessThanOrEqual(100 + 256 + 16)
})

it('starts nothing for a signal that is already aborted', async () => {
  expect(await finishRun(ABC, { signal: AbortSignal.abort() })).toMatchObject({ status: 'stopped', prompts: [] })
})

it('stops a script that is in a loop, and one that waits for approval', async () => {
  const looping = watchRun("await agent('A'); for (;;) {}", { limits: { cpuSliceMs: 600_000, cpuTotalMs: 600_000 } })
  await looping.until('agent-finished')
  looping.stop()
  const asking = watchRun(ABC, { approve: () => new Promise(() => asking.stop()) })
  expect([(await looping.outcome).status, (await asking.outcome).status]).toEqual(['stopped', 'stopped'])
})

it('numbers its events, ends with run-ended, and survives a listener that throws', async () => {
  const onEvent = () => Promise.reject(new Error('a fault in the host'))
  const { events, status } = await finishRun("phase('p'); log('hi'); return agent('A')", { onEvent })
  expect(status).toBe('completed')
  expect(events.map(({ seq, type }) => `${seq} ${type}`)).toEqual([
    ...['0 run-started', '1 phase', '2 log', '3 agent-queued'],
    ...['4 try-started', '5 try-ended', '6 agent-finished', '7 run-ended'],
  ])
})

it.each(['findWorkflow', 'approve', 'preflight'])('stops while %s has not returned', async (hook) => {
  const hang = () => {
    run.stop()
    return new Promise(() => {})
  }
  const backend = Object.assign(() => ({ text: '' }), { traits: { [hook]: hang } })
  const findWorkflow = () => ({ source: '1', filename: 'kid.js' })
  const run = watchRun("await workflow('kid')", { backend, findWorkflow, [hook]: hang })
  expect((await run.outcome).status).toBe('stopped')
})
