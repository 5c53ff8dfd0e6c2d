import { expect, it } from 'vitest'
import { totalTokens } from '../../../src/common/usage.js'
import { inOrder, type ModelRequest } from '../../support/fake-model/index.js'
import { oneCall, type Stage, triesOf } from './harness.js'

export function faultTests({ setUp, lacks, model }: Stage) {
  it('stops an agent in the middle of a request', async () => {
    const world = setUp(() => '')
    const asked = new Promise<ModelRequest>((resolve) => {
      world.model.script = (request) => {
        resolve(request)
        return { hang: true }
      }
    })
    const run = world.start(oneCall())
    const { closed } = await asked
    run.stopAgent(0)
    expect(await run.outcome).toMatchObject({ status: 'completed', result: null, failures: [{ cause: 'stopped' }] })
    await closed
  })

  it('leaves a 429 to the run, which waits as told and spends no schema try', async () => {
    const world = setUp(inOrder({ error: 'rate-limit', headers: { 'retry-after': '2' } }, { json: {} }))
    const schema = { type: 'object', properties: {}, additionalProperties: false }
    const run = await world.run(oneCall({ schema }), { limits: { schemaTries: 1 } })
    expect(run.result).toEqual({})
    expect(triesOf(run)).toEqual(['rate-limit', 'ok'])
    expect(world.model.requests).toHaveLength(2)
    expect(run.of('backoff')[0].waitMs).toBeGreaterThan(1000)
  })

  it('goes on after overload, where it can without paying again for finished turns', async () => {
    const world = setUp(() => '', { 'a.txt': 'FOUND' })
    const overloaded = { error: 'overloaded', headers: { 'retry-after': '2' } } as const
    world.model.script = inOrder(world.use('Read', { file_path: `${world.cwd}/a.txt` }), overloaded, 'done')
    const run = await world.run(oneCall())
    expect(triesOf(run)).toEqual(['overloaded', 'ok'])
    expect(world.last().userText).toContain('Do the task.')
    expect([run.result, totalTokens(run.usage)]).toEqual(['done', 30])
    expect(world.last().toolResults).toEqual(lacks.includes('carry-on') ? [] : [expect.stringContaining('FOUND')])
  })

  it.each([
    ['auth', 'provider-auth'],
    ['quota', 'provider-quota'],
  ] as const)('stops the run on %s, and gives the script no null', async (error, code) => {
    const world = setUp(() => ({ error }))
    const run = await world.run(oneCall())
    expect(run).toMatchObject({ status: 'stopped', error: { code }, agents: { failed: 0 } })
    // One more, with a renewed login, is allowed.
    expect(world.model.requests.length).toBeLessThanOrEqual(2)
  })

  it('makes one request for each of three tries when the server errs, and then gives null', async () => {
    const world = setUp(() => ({ error: 'server-error' }))
    const run = await world.run(oneCall())
    expect(run).toMatchObject({ result: null, failures: [{ cause: 'server-error' }] })
    expect(world.model.requests).toHaveLength(3)
    // The provider reported none, and zero would be made up.
    expect(run.usage).toEqual({})
  })

  it('fails the one agent whose model does not exist', async () => {
    const world = setUp(() => ({ error: 'no-model' }))
    const run = await world.run(oneCall({ model }))
    expect(run).toMatchObject({ status: 'completed', result: null })
    expect(triesOf(run)).toEqual(['failed'])
  })

  it('finishes a long task through more server errors than one call may have in a row', async () => {
    const world = setUp(() => '', { 'a.txt': 'text' })
    // gemini-cli waits five seconds before each retry of its own.
    const turns = lacks.includes('carry-on') ? 3 : 8
    world.model.script = ({ toolResults: { length } }) => {
      if (world.model.requests.length % 3 === 0) return { error: 'server-error' }
      return length < turns ? world.use('Read', { file_path: `${world.cwd}/a.txt`, limit: length + 1 }) : 'done'
    }
    const run = await world.run(oneCall())
    expect([run.result, totalTokens(run.usage)]).toEqual(['done', 15 * (turns + 1)])
  })

  it('stops the run when the provider lacks the default model', async () => {
    const run = await setUp(() => ({ error: 'no-model' })).run(oneCall())
    expect(run.error).toMatchObject({ code: 'backend-setup', message: expect.stringContaining('--model') })
  })

  it.each([
    ['tokens', { tokens: 250_000 }, 'token-limit'],
    ...(lacks.includes('cost') ? [] : [['cost', { costUsd: 0.000_001 }, 'cost-limit']]),
  ])('starts no turn once the cap on %s is reached', async (unit, limits, code) => {
    const world = setUp(() => '', { 'a.txt': 'text' })
    const usage = { input: 1, output: 100_000 }
    world.model.script = ({ turn }) => ({
      ...world.use('Read', { file_path: `${world.cwd}/a.txt`, limit: turn + 1 }),
      usage,
    })
    const run = await world.run(oneCall({ model }), { limits })
    expect(run).toMatchObject({ status: 'stopped', error: { code }, agents: { failed: 0 } })
    const turns = unit === 'tokens' ? 3 : 1
    expect([world.model.requests.length, totalTokens(run.usage)]).toEqual([turns, turns * 100_001])
  })

  it('keeps the answer of the turn that reaches a cap', async () => {
    const world = setUp(() => ({ json: { a: 1 } }))
    const schema = { type: 'object', properties: { a: { type: 'number' } }, required: ['a'] }
    const run = await world.run(oneCall({ schema }), { limits: { tokens: 1 } })
    expect(run).toMatchObject({ status: 'stopped', error: { code: 'token-limit' }, result: { a: 1 } })
  })

  it('restarts after a stream dies, and closes that stream', async () => {
    const dead = { text: 'never', beforeFrame: (index: number) => index === 1 && new Promise(() => {}) }
    const world = setUp(inOrder(dead, 'ok'))
    const run = await world.run(oneCall({ stallMs: 3000 }))
    expect(run.result).toBe('ok')
    expect(triesOf(run)).toContain('stalled')
    await world.model.requests[0]?.closed
  })
}
