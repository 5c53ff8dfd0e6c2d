import { expect, it } from 'vitest'
import { type Stage, triesOf } from './harness.js'

/** What a provider's bad hour does to a fan-out of `size` agents, four at a time. */
export function crowdTests({ setUp, lacks }: Stage, size: number) {
  const schema = { type: 'object', properties: { a: { type: 'number' } }, required: ['a'] }
  const fanOut = (length: number) =>
    `return parallel(Array.from({ length: ${length} }, (_, n) => () => agent('Task ' + n, { schema: args })))`
  const script = fanOut(size)
  const options = { args: schema, limits: { concurrency: 4, schemaTries: 1 } }

  it('loses no agent, and spends no schema try, in a burst of 429', async () => {
    let until: number | undefined
    const world = setUp(() => {
      until ??= Date.now() + 2000
      return Date.now() < until ? { error: 'rate-limit', headers: { 'retry-after': '2' } } : { json: { a: 1 } }
    })
    const run = await world.run(script, options)
    expect(run.result).toEqual(Array(size).fill({ a: 1 }))
    expect(world.model.requests.length).toBeLessThanOrEqual(size + 4)
  })

  it('sends no more agents into an empty quota, and resumes with those that had finished', async () => {
    const world = setUp(() => '')
    let served = 0
    world.model.script = () => (++served > 2 ? { error: 'quota' } : { json: { a: 1 } })
    const runsDir = `${world.root}/runs`
    const stopped = await world.run(script, { ...options, runsDir })
    expect(stopped).toMatchObject({ status: 'stopped', error: { code: 'provider-quota' }, agents: { failed: 0 } })
    expect(stopped.requests.length).toBeLessThanOrEqual(2 + 4)

    world.model.script = () => ({ json: { a: 1 } })
    const resumed = await world.run(script, { ...options, runsDir, resume: stopped.runId })
    expect(resumed).toMatchObject({ result: Array(size).fill({ a: 1 }), agents: { reused: 2 } })
  })

  it('stops 540 agents at a cap on tokens, which rejected answers count toward', async () => {
    const world = setUp(() => ({ json: {}, usage: { input: 90, output: 10 } }))
    const run = await world.run(fanOut(540), { args: schema, limits: { concurrency: 1, schemaTries: 2, tokens: 300 } })
    expect(run).toMatchObject({ status: 'stopped', error: { message: expect.stringContaining('300 tokens') } })
    expect([triesOf(run), world.model.requests.length]).toEqual([['invalid', 'invalid', 'invalid'], 3])
  })

  it('holds a fan-out until the first response begins, where there is a prompt cache to share', async () => {
    const world = setUp(() => '')
    let startedAtFirstFrame: number | undefined
    const beforeFrame = () => {
      startedAtFirstFrame ??= run.of('try-started').length
    }
    world.model.script = () => ({ json: { a: 1 }, beforeFrame })
    const run = world.start(fanOut(2), { ...options, promptCache: { staggerMs: 600_000 } })
    expect((await run.outcome).result).toEqual([{ a: 1 }, { a: 1 }])
    expect(startedAtFirstFrame).toBe(lacks.includes('stagger') ? 2 : 1)
  })

  it('gives up on an agent whose stream is always dead, closes each one, and spares the other agent', async () => {
    const world = setUp(({ userText }) => (userText.includes('Never') ? { hang: true } : 'ok'))
    const run = await world.run("return parallel([() => agent('Never', { stallMs: 200 }), () => agent('Soon')])")
    expect(run).toMatchObject({ result: [null, 'ok'], agents: { failed: 1 } })
    expect(triesOf(run).sort()).toEqual(['ok', ...Array(6).fill('stalled')])
    await Promise.all(world.model.requests.map(({ closed }) => closed))
  })
}
