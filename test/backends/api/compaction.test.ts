import { setTimeout as sleep } from 'node:timers/promises'
import { expect, it } from 'vitest'
import { writeFiles } from '../../support/cli.js'
import type { ModelRequest, Reply } from '../../support/fake-model/index.js'
import { tooLong } from '../../support/fake-model/overflow.js'
import { finishRun } from '../../support/run.js'
import { apiWorld, call } from './support.js'

const TASK = 'Find "it".\n\n  Exactly *so*.'
const READ = { toolCalls: [call('Read', { file_path: 'big.txt' })] }
const sizeOf = ({ body }: ModelRequest) => JSON.stringify(body).length
const asksSummary = ({ system }: ModelRequest) => system.includes('You write the summary')

/** A model that takes `limit` characters, and whose agent reads a file of `lines` thousand characters `reads` times. */
async function filling({ limit = 60_000, lines = 10, reads = 12, summary = 'SO-FAR' as unknown, options = {} }) {
  const world = await apiWorld('anthropic', undefined, options)
  writeFiles(world.cwd, { 'big.txt': `${'word '.repeat(200)}\n`.repeat(lines) })
  const refused: ModelRequest[] = []
  let left = reads
  world.model.script = (request) => {
    if (sizeOf(request) > limit) return refused.push(request) && tooLong(request)
    if (asksSummary(request)) return (typeof summary === 'function' ? summary(request) : summary) as Reply
    return left-- > 0 ? READ : 'done'
  }
  const run = (call = {}, more = {}) =>
    finishRun(`return agent(${JSON.stringify(TASK)}, ${JSON.stringify(call)})`, {
      backend: world.backend,
      cwd: world.cwd,
      ...more,
    })
  const turns = () => world.model.requests.filter((request) => !asksSummary(request))
  return { ...world, run, refused, turns, summaries: () => world.model.requests.filter(asksSummary) }
}

it('compacts before the context is full, keeps the instructions, and counts the summaries', async () => {
  const { ask, model, refused, turns, summaries } = await filling({ options: { contextTokens: 12_000 } })
  const reply = await ask({ prompt: TASK, definition: { name: 'a', instructions: 'OWN-RULES' } }).reply
  expect([reply.text, refused]).toEqual(['done', []])
  expect(summaries().length).toBeGreaterThan(1)
  expect(summaries()[1].userText).toContain('SO-FAR')
  for (const { system, userText } of turns())
    expect([system.includes('OWN-RULES'), userText.startsWith(TASK)]).toEqual([true, true])
  expect(
    turns()
      .at(-1)
      .userText.match(/SO-FAR/g),
  ).toHaveLength(1)
  expect(reply.usage.outputTokens).toBe(5 * model.requests.length)
})

it("goes by the provider's count, and the model's listed context", async () => {
  const { ask, model, summaries } = await filling({})
  model.script = (request) =>
    asksSummary(request)
      ? 'SO-FAR'
      : summaries().length > 0
        ? 'done'
        : { ...READ, usage: { input: 90_000 * request.turn } }
  await ask({ model: 'claude-haiku-4-5' }).reply
  expect(model.requests.map(asksSummary)).toEqual([false, false, false, true, false])
})

it('learns from a refusal how much fits', async () => {
  const { run, refused, summaries } = await filling({ reads: 18 })
  expect((await run()).result).toBe('done')
  expect(summaries().length).toBeGreaterThan(refused.length)
})

it.each([
  ['is too long', tooLong],
  ['is refused', { stop: 'refusal' }],
  ['brings no words', READ],
])('goes on from extracts when each request for a summary %s', async (_, summary) => {
  const { run, turns } = await filling({ summary })
  expect((await run()).result).toBe('done')
  expect(turns().at(-1).userText).toContain(TASK)
  expect(turns().at(-1).userText).toMatch(/extracts.*big\.txt/s)
})

it('asks for a summary of less when the first request for one is too long', async () => {
  const summary = (request) => (sizeOf(request) > 30_000 ? tooLong(request) : 'SO-FAR')
  const { run, turns } = await filling({ summary, reads: 7 })
  expect((await run()).result).toBe('done')
  expect(turns().at(-1).userText).toContain('SO-FAR')
})

it('cuts one result that alone is too large, and says so', async () => {
  const { run, turns, summaries } = await filling({ limit: 8000, lines: 55, reads: 1 })
  expect([(await run()).result, summaries()]).toEqual(['done', []])
  expect(turns().at(-1).toolResults).toEqual([expect.stringMatching(/^1\tword.*to fit your context/s)])
})

it('fails at once when the task alone is too long', async () => {
  const { run, model } = await filling({ limit: 100 })
  expect((await run()).failures).toMatchObject([{ cause: 'failed', message: expect.stringContaining('too long') }])
  expect(model.requests).toHaveLength(1)
})

it("keeps a schema's retry word for word", async () => {
  const { run, model, turns } = await filling({})
  const replies = [READ, { json: { n: 1 } }, READ, tooLong, 'SO-FAR', { json: { n: 9 } }]
  model.script = (request) => [replies.shift()].map((one) => (typeof one === 'function' ? one(request) : one))[0]
  const schema = { type: 'object', properties: { n: { type: 'number', minimum: 5 } }, required: ['n'] }
  expect((await run({ schema })).result).toEqual({ n: 9 })
  const [text] = [turns().at(-1).userText]
  expect(text.startsWith(TASK) && text.includes('SO-FAR')).toBe(true)
  expect(text.endsWith(turns()[2].messages.at(-1).text)).toBe(true)
})

it('holds a cap that the summary reaches', async () => {
  const { run, model } = await filling({ summary: { text: 'SO-FAR', usage: { output: 5000 } } })
  expect((await run({}, { limits: { tokens: 5000 } })).error.code).toBe('token-limit')
  expect(asksSummary(model.requests.at(-1))).toBe(true)
})

it('takes a slow summary for no silence', async () => {
  const { run, summaries } = await filling({ reads: 6, summary: () => sleep(2500, 'SO-FAR') })
  expect([(await run({ stallMs: 1500 })).result, summaries().length]).toEqual(['done', 1])
})
