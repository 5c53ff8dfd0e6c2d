import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { loadBackend } from '../../../src/backends/registry.js'
import { writeFiles } from '../../support/cli.js'
import { byTurn, inOrder, type ModelRequest } from '../../support/fake-model/index.js'
import { finishRun } from '../../support/run.js'
import { apiWorld, call, PROVIDERS } from './support.js'

const READ = { toolCalls: [call('Read', { file_path: 'a.txt' })] }
const SCHEMA = { type: 'object', properties: { a: { type: 'number' } }, required: ['a'] }

it.each([
  ['anthropic', 'Schema is too complex for compilation.'],
  [
    'anthropic',
    'output_config.format.schema: The compiled grammar is too large, which would cause performance issues.',
  ],
  ['openai', "Invalid schema for response_format 'answer': too many enum values."],
  ['compatible', 'Failed to initialize samplers: std::exception'],
  ['compatible', 'This response_format type is unavailable now'],
] as const)('asks %s for a schema in words after "%s", and from then on', async (provider, message) => {
  const { model, ask } = await apiWorld(provider, ({ schema }) => (schema ? { error: 'invalid', message } : '{"a":1}'))
  for (const _ of [1, 2]) expect((await ask({ schema: SCHEMA, tools: [] }).reply).text).toBe('{"a":1}')
  expect(model.requests.map(({ system }) => system.includes(JSON.stringify(SCHEMA)))).toEqual([false, true, true])
})

it("gives Gemini each tool call's thought signature back", async () => {
  const extra_content = { google: { thought_signature: 'SIGNED' } }
  const sign = (frames) => {
    frames[1].data.choices[0].delta.tool_calls[0].extra_content = extra_content
    return frames
  }
  const { model, ask } = await apiWorld('compatible', byTurn({ ...READ, edit: sign }, 'done'))
  await ask().reply
  expect(model.requests[1].body.messages.at(-2).tool_calls).toMatchObject([{ extra_content }])
})

it('goes on with a turn that Anthropic paused, and gives the whole text', async () => {
  const { ask } = await apiWorld('anthropic', inOrder({ text: 'PART-ONE ', reason: 'pause_turn' }, 'PART-TWO'))
  expect((await ask().reply).text).toBe('PART-ONE PART-TWO')
})

describe('pings', () => {
  const frame = (data) => ({ event: data.type, data })
  const thinking = { type: 'content_block_start', index: 9, content_block: { type: 'thinking', thinking: '' } }
  const pings = Array(15).fill(frame({ type: 'ping' }))

  it.each([
    [
      'in an open thinking block are no silence',
      [frame(thinking), ...pings, frame({ type: 'content_block_stop', index: 9 })],
      'slow',
    ],
    ['anywhere else are', [...pings, ...pings, ...pings, ...pings], 'restarted'],
  ])('%s', async (_, inserted, result) => {
    const slow = {
      text: 'slow',
      edit: ([start, ...rest]) => [start, ...inserted, ...rest],
      beforeFrame: (index) => index > 1 && index < inserted.length && sleep(150),
    }
    const { backend, cwd } = await apiWorld('anthropic', inOrder(slow, 'restarted'))
    expect((await finishRun("return agent('A', { stallMs: 1000 })", { backend, cwd })).result).toBe(result)
  })
})

describe('a server that drops what passes its context', () => {
  const words = (amount: number) => Array.from({ length: amount }, (_, n) => `word${n % 10 ? ' ' : '\n'}`).join('')
  const tokensOf = (text: string) => Math.ceil(text.length / 4)

  /** As Ollama does: the system's text and the last message always stay, and then as many earlier ones as fit. */
  function read({ system, messages, body }: ModelRequest, context: number) {
    let tokens = tokensOf(system + JSON.stringify(body.tools) + messages.at(-1).text)
    for (const { text } of messages.slice(0, -1).reverse()) {
      if (tokens + tokensOf(text) > context) break
      tokens += tokensOf(text)
    }
    return Math.min(tokens, context)
  }

  it.each([
    ['the prompt', 8000, 0],
    ['one large result', 10, 6000],
    ['a long task and a result', 2000, 1500],
    ['many small results', 10, 400],
  ])('fails the agent for %s, and not with room for it', async (_, promptWords, fileWords) => {
    for (const context of [4096, 1_000_000]) {
      const { ask, cwd } = await apiWorld('compatible', (request) => ({
        ...(fileWords > 0 && request.turn < 10 ? READ : { text: 'answer' }),
        usage: { input: read(request, context) },
      }))
      writeFiles(cwd, { 'a.txt': words(fileWords) })
      const ending = await ask({ prompt: words(promptWords) }).reply.catch((error) => error)
      expect(ending).toMatchObject(
        context > 4096 ? { text: 'answer' } : { message: expect.stringContaining('dropped') },
      )
    }
  })
})

describe.each(PROVIDERS)('a cap on cost, on %s,', (provider) => {
  const capped = async (model: string, written = `'${model}'`) => {
    const world = await apiWorld(provider)
    const options = { backend: world.backend, cwd: world.cwd, limits: { costUsd: 5 }, args: model }
    return { ...(await finishRun(`return agent('A', { model: ${written} })`, options)), sent: world.model.requests }
  }

  it('needs no prices for a well-known model', async () => {
    const run = await capped(provider === 'compatible' ? 'gpt-4o' : 'sonnet')
    expect([run.status, run.usage.costUsd > 0]).toEqual(['completed', true])
  })

  it.each([
    ['refused', "'my-model'"],
    ['stopped', 'args'],
  ])('is %s, with nothing spent, for a model with no price that is written %s', async (status, written) => {
    expect(await capped('my-model', written)).toMatchObject({
      status,
      error: { code: 'cap-unmeasurable', message: expect.stringContaining('my-model') },
      sent: [],
    })
  })
})

it.each([
  ['--model', { model: 'my-model' }, undefined, 'refused'],
  ['a name that is mapped to it', { models: { api: { opus: 'my-model' } } }, 'opus', 'refused'],
  ['a route to it', { routes: { fast: { backend: 'api', model: 'my-model' } } }, 'fast', 'refused'],
  ['a name that is mapped from it', { models: { api: { 'my-model': 'gpt-4o' } } }, 'my-model', 'completed'],
  ['a route from it', { routes: { 'my-*': { backend: 'api', model: 'gpt-4o' } } }, 'my-model', 'completed'],
  ['a --model that no call uses', { model: 'my-model' }, 'gpt-4o', 'completed'],
])('a cap on cost follows a model with no price through %s', async (_, config, model, status) => {
  const world = await apiWorld('compatible')
  vi.stubEnv('DUMMY_KEY', 'dummy-key')
  onTestFinished(() => void vi.unstubAllEnvs())
  const api = { provider: 'compatible', baseUrl: world.model.url, apiKeyEnv: 'DUMMY_KEY' }
  const backend = await loadBackend({ name: 'api', api, ...config })
  const options = { backend, cwd: world.cwd, limits: { costUsd: 5 } }
  expect((await finishRun(`return agent('A', ${JSON.stringify({ model })})`, options)).status).toBe(status)
  await backend.traits.close()
})
