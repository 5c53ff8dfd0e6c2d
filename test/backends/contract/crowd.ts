import { expect, it } from 'vitest'
import type { Stage } from './harness.js'

/** What a provider's bad hour does to a fan-out of `size` agents, four at a time. */
export function crowdTests({ setUp }: Stage, size: number) {
  const schema = { type: 'object', properties: { a: { type: 'number' } }, required: ['a'] }
  const script = `return parallel(Array.from({ length: ${size} }, (_, n) => () => agent('Task ' + n, { schema: args })))`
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
}
