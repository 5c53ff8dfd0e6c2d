import { describe, expect, it } from 'vitest'
import { tempDir } from '../support/cli.js'
import { echo, finishRun, heldBackend, watchRun } from '../support/run.js'

const MANY = 'return (await parallel(Array.from({ length: 540 }, (_, n) => () => agent(`p${n}`)))).length'
const priced = (request) => ({ ...echo(request), usage: { inputTokens: 60, outputTokens: 40, costUsd: 0.5 } })

describe('caps', () => {
  it.each([
    ['tokens', { tokens: 1000 }, 'token-limit', '1,000 tokens', { tokens: 1e6 }],
    ['cost', { costUsd: 5 }, 'cost-limit', '$5', { costUsd: 1000 }],
  ])(
    'on %s stop the run as a call leaves the queue, and a higher one resumes it',
    async (_, cap, code, unit, higher) => {
      const runsDir = tempDir()
      const first = await finishRun(MANY, { backend: priced, runsDir, limits: { ...cap, concurrency: 1 } })
      expect(first).toMatchObject({ status: 'stopped', error: { code, message: expect.stringContaining(unit) } })
      expect(first.requests).toHaveLength(10)

      const second = await finishRun(MANY, { backend: priced, runsDir, resume: first.runId, limits: higher })
      expect(second).toMatchObject({ result: 540, agents: { reused: 10, live: 530 }, usage: { costUsd: 265 } })
    },
  )

  it('stop a run whose last answer reaches them, and keep its result', async () => {
    const runsDir = tempDir()
    const first = await finishRun("return agent('A')", { backend: priced, runsDir, limits: { costUsd: 0.1 } })
    expect(first).toMatchObject({ status: 'stopped', error: { code: 'cost-limit' }, result: 'answer to A' })
    const second = await finishRun("return agent('A')", { backend: priced, runsDir, resume: first.runId })
    expect(second).toMatchObject({ status: 'completed', result: 'answer to A', prompts: [] })
  })

  it('count failed tries, and hold between the tries of one call', async () => {
    const run = await finishRun("return agent('A', { schema: { type: 'object' } })", {
      backend: priced,
      limits: { tokens: 150 },
    })
    expect(run).toMatchObject({ error: { code: 'token-limit' }, usage: { outputTokens: 80 } })
  })

  it.each([
    'for (let n = 0; ; n++) agent(`p${n}`)',
    "const all = []; while (true) all.push(agent('A'))",
    "for (;;) await Promise.race([agent('A'), 1])",
    "try { for (;;) agent('A') } catch { return 'caught' }",
  ])('on agents stop a loop that never waits: %s', async (script) => {
    expect(await finishRun(script)).toMatchObject({ status: 'stopped', error: { code: 'agent-limit' }, prompts: [] })
  })

  it('on agents count reused calls, and a higher one resumes', async () => {
    const runsDir = tempDir()
    const script = "for (const p of 'ABCD') await agent(p)"
    const { runId } = await finishRun(script, { runsDir, limits: { agents: 2 } })
    expect(await finishRun(script, { runsDir, resume: runId, limits: { agents: 3 } })).toMatchObject({
      error: { code: 'agent-limit' },
      prompts: ['C'],
    })
    expect(await finishRun(script, { runsDir, resume: runId, limits: { agents: 4 } })).toMatchObject({
      status: 'completed',
      prompts: ['D'],
    })
  })

  it('are refused when the back end says that it cannot measure them', async () => {
    const backend = Object.assign((request) => priced(request), { traits: { measures: { cost: false } } })
    expect(await finishRun(MANY, { backend, limits: { costUsd: 1 } })).toMatchObject({
      status: 'refused',
      error: { code: 'cap-unmeasurable' },
      prompts: [],
    })
  })

  it('stop the run at the first reply that lacks the figure', async () => {
    expect(await finishRun(MANY, { limits: { tokens: 10, concurrency: 1 } })).toMatchObject({
      status: 'stopped',
      error: { code: 'cap-unmeasurable' },
      prompts: ['p0'],
    })
  })

  it('leave a figure that was not reported absent, and pass over one that is no number', async () => {
    const backend = () => ({ text: '', usage: { inputTokens: 3, outputTokens: Number.NaN, costUsd: -1 } })
    expect((await finishRun("await agent('A')", { backend })).usage).toEqual({ inputTokens: 3 })
  })
})

describe('the prompt cache', () => {
  const FAN_OUT = "return parallel([['A'], ['B'], ['C', { model: 'opus' }]].map(call => () => agent(...call)))"
  const start = (promptCache, traits = { promptCache: true }) => {
    const held = heldBackend()
    return { held, run: watchRun(FAN_OUT, { backend: Object.assign(held.backend, { traits }), promptCache }) }
  }

  it('holds calls with one prefix until the first response begins', async () => {
    const { held, run } = start({ staggerMs: 600_000, ttl: '1h' })
    await run.until('try-started', 2)
    await new Promise(setImmediate)
    expect(run.prompts()).toEqual(['A', 'C'])
    held.latest('A').context.report({ type: 'output' })
    await run.until('try-started', 3)
    expect(run.requests[2]).toMatchObject({ prompt: 'B', promptCacheTtl: '1h' })
    run.stop()
    await run.outcome
  })

  it.each([
    ['the wait is over', { staggerMs: 30 }, undefined],
    ['the stagger is off', { staggerMs: 0 }, undefined],
    ['the back end has no cache', { staggerMs: 600_000 }, {}],
  ])('holds nothing once %s', async (_, promptCache, traits) => {
    const { run } = start(promptCache, traits)
    expect(await run.until('try-started', 3)).toHaveLength(3)
    run.stop()
    await run.outcome
  })
})
