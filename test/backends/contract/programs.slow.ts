// What takes many agent programs, or a real wait in each.
import { describe, expect, it } from 'vitest'
import { byTurn, inOrder } from '../../support/fake-model/index.js'
import { crowdTests } from './crowd.js'
import { oneCall, openStage, triesOf } from './harness.js'
import { claude, codex, gemini } from './harnesses.js'

describe.each(Object.entries({ claude, codex, gemini }))('%s', (_, harness) => {
  const stage = openStage(harness)
  crowdTests(stage, 10)

  it('takes a long command for no stall', async () => {
    const world = stage.setUp(() => '')
    world.model.script = byTurn(world.use('Bash', { command: 'sleep 12' }), 'done')
    expect(triesOf(await world.run(oneCall({ stallMs: 8000 }), { policy: { allow: 'shell' } }))).toEqual(['ok'])
  })

  it('gets past a dropped connection', async () => {
    const world = stage.setUp(inOrder({ drop: true }, 'done'))
    expect((await world.run(oneCall())).result).toBe('done')
    expect(world.model.requests).toHaveLength(2)
  })

  it('comes to an end, with few requests, when every connection drops', async () => {
    const world = stage.setUp(() => ({ drop: true }))
    const run = await world.run(oneCall(), { limits: { backoffMs: 2000 } })
    expect(run.status === 'stopped' || run.agents.failed === 1).toBe(true)
    expect(world.model.requests.length).toBeLessThanOrEqual(2 * run.requests.length)
  })

  it('carries a long prompt and a long answer whole', async () => {
    // No word comes twice, or gemini-cli would take the answer for a loop.
    const words = Array.from({ length: 40_000 }, (_, n) => `é${n}`).join(' ')
    const world = stage.setUp(() => words)
    expect((await world.run(oneCall({}, words))).result === words).toBe(true)
    expect(world.last().userText.includes(words)).toBe(true)
  })

  it('keeps a schema retry in its conversation through a 429', async () => {
    const refused = { error: 'rate-limit', headers: { 'retry-after': '2' } } as const
    const world = stage.setUp(inOrder({ json: {} }, refused, { json: { a: 1 } }))
    const schema = { type: 'object', properties: { a: { type: 'number' } }, required: ['a'] }
    const run = await world.run(oneCall({ schema }), { limits: { schemaTries: 2 } })
    expect(triesOf(run)).toEqual(['invalid', 'rate-limit', 'ok'])
    expect(world.last()).toMatchObject({ turn: 1, userText: expect.stringMatching(/Do the task.*required/s) })
  })
})
