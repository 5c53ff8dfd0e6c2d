import { readFileSync } from 'node:fs'
import { describe, expect, it } from 'vitest'
import { packagePath } from '../../../src/common/locations.js'
import { searching } from '../../support/fake-model/searches.js'
import { finishRun } from '../../support/run.js'
import { apiWorld, call } from './support.js'

const NETWORK = { allow: 'read', network: true }

async function online(provider, script, options?) {
  const world = await apiWorld(provider, script, options)
  const run = (source = "return agent('Look it up.')", more = {}) =>
    finishRun(source, { backend: world.backend, cwd: world.cwd, policy: NETWORK, ...more })
  return { ...world, run, offers: () => world.model.requests.map(({ tools }) => tools.includes('web_search')) }
}

const searchesOf = (run) => run.of('tool-used').flatMap(({ tool, detail }) => (tool === 'WebSearch' ? detail : []))
const warningsOf = (run) =>
  run
    .of('warning')
    .map(({ message }) => message)
    .join('\n')

describe.each(['anthropic', 'openai'])('on %s', (provider) => {
  it('runs the research example, and journals each search', async () => {
    const replies = {
      angles: { angles: ['one'] },
      claims: { claims: [{ claim: 'It is so.', source: 'https://example.com/page' }] },
      holds: { holds: true, evidence: 'It says so.' },
    }
    const { run } = await online(provider, (request) => {
      const kind = request.schema?.required[0]
      return kind ? searching(request, ['Let me look.', { query: kind }], { json: replies[kind] }) : 'The answer.'
    })
    const done = await run(readFileSync(packagePath('fixtures/workflows/research.js'), 'utf8'), { args: 'Why?' })
    expect(done.result).toMatchObject({ answer: 'The answer.', supported: [{ claim: 'It is so.' }] })
    expect(searchesOf(done)).toEqual(['angles', 'claims', 'holds', 'holds'])
  })

  it('sends a search back with the turn that it was in, and puts it on the bill', async () => {
    const script = (request) =>
      request.turn > 0
        ? 'done'
        : searching(request, [{ query: 'QUERY' }], { toolCalls: [call('Glob', { pattern: '*' })] })
    const { run, model } = await online(provider, script, {
      prices: { free: { input: 0, output: 0 } },
      models: { default: 'free' },
    })
    const done = await run()
    expect([done.result, done.usage.costUsd]).toEqual(['done', 0.01])
    expect(model.requests.at(-1).toolResults).toHaveLength(1)
    expect(JSON.stringify(model.requests.at(-1).body)).toContain('QUERY')
  })
})

it('gives the whole answer across citations and pauses, without the remarks before a search', async () => {
  const turns = [
    ['Let me look.', { query: 'one' }],
    ['Once more.', { query: 'two' }, 'It is ', { cited: 'blue' }, ' ', { cited: 'and ro' }],
    ['und.'],
  ]
  const { run, model } = await online('anthropic', (request) =>
    searching(request, turns.shift(), { reason: turns.length > 0 ? 'pause_turn' : 'end_turn' }),
  )
  const done = await run()
  expect([done.result, searchesOf(done), model.refused]).toEqual(['It is blue and round.', ['one', 'two'], []])
  expect(JSON.stringify(model.requests.at(-1).body).match(/SEALED-PAGE/g)).toHaveLength(2)
})

it.each([
  ['anthropic', { allow: 'read' }, /^$/],
  ['anthropic', { ...NETWORK, deny: ['WebSearch'] }, /^$/],
  ['openai', { ...NETWORK, deny: ['WebFetch(domain:example.com)'] }, /a rule denies a domain/],
  ['compatible', NETWORK, /no WebSearch on a compatible server/],
])('offers none on %s under %j', async (provider, policy, notice) => {
  const { run, offers } = await online(provider, () => 'done')
  expect(warningsOf(await run(undefined, { policy }))).toMatch(notice)
  expect(offers()).toEqual([false])
})

it('goes on without a search that the account lacks', async () => {
  const refusal = { error: 'invalid', message: 'Web search is not enabled for this organization.' }
  const { run, offers } = await online('anthropic', ({ tools }) => (tools.includes('web_search') ? refusal : 'done'))
  const done = await run("await agent('A'); return agent('B')")
  expect([done.result, offers()]).toEqual(['done', [true, false, false]])
  expect(warningsOf(done)).toContain('not enabled')
})
