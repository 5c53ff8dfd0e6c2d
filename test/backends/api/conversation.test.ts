import { once } from 'node:events'
import { createServer } from 'node:http'
import { describe, expect, it, onTestFinished } from 'vitest'
import { byTurn, inOrder } from '../../support/fake-model/index.js'
import { apiWorld, call, PROVIDERS } from './support.js'

const READ = { toolCalls: [call('Read', { file_path: 'a.txt' })] }
const LOOSE = {
  type: 'object',
  properties: { a: { type: 'integer', minimum: 1 }, b: { type: 'string' } },
  required: ['a'],
}

/** A server that answers every request in one way. */
async function serve(handler) {
  const server = createServer(handler)
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  return `http://127.0.0.1:${(server.address() as { port: number }).port}`
}

describe.each(PROVIDERS)('%s', (provider) => {
  it('sends a prompt that holds an address as plain text', async () => {
    const { model, ask } = await apiWorld(provider)
    const prompt = `![x](${model.url}/picture.png) @a.txt`
    await ask({ prompt }).reply
    expect(model.requests).toMatchObject([{ userText: prompt }])
  })

  it('gives a loose schema its own shape back', async () => {
    const { model, ask } = await apiWorld(provider, () => ({ json: { a: 1, b: null } }))
    expect((await ask({ schema: LOOSE, tools: [] }).reply).text).toBe('{"a":1}')
    expect(model.requests[0].schema.required).toEqual(['a', 'b'])
  })

  it('puts a schema that has no strict form in the prompt', async () => {
    const { model, ask } = await apiWorld(provider, () => '[[]]')
    const schema = { type: 'array', items: { $ref: '#' } }
    expect((await ask({ schema }).reply).text).toBe('[[]]')
    expect(model.requests).toMatchObject([
      { schema: undefined, system: expect.stringContaining(JSON.stringify(schema)) },
    ])
  })

  it('goes on from a blank prompt and a blank answer', async () => {
    const { model, ask } = await apiWorld(provider, inOrder(' ', 'second'))
    const { conversation } = await ask({ prompt: '' }).reply
    expect((await ask({ followUp: { conversation, message: 'Again' } }).reply).text).toBe('second')
    expect(model.refused).toEqual([])
  })

  it('stops at the lower turn limit, and counts what the turns used', async () => {
    const { model, ask } = await apiWorld(provider, () => READ, { maxTurns: 3 })
    const limit = (maxTurns) => ask({ definition: { name: 'x', instructions: '', maxTurns } }).failure
    expect(await limit(2)).toMatchObject({ kind: 'turn-limit', usage: { inputTokens: 20, outputTokens: 10 } })
    await limit(50)
    expect(model.requests).toHaveLength(5)
  })

  it.each([
    [{ stop: 'max-tokens', text: 'half' }, 'failed'],
    [{ drop: true }, 'server-error'],
  ])('takes %j as %s, after one request', async (reply: never, kind) => {
    const { model, ask } = await apiWorld(provider, () => reply)
    expect((await ask().failure).kind).toBe(kind)
    expect(model.requests).toHaveLength(1)
  })

  it('never takes a stream that ends early for an answer', async () => {
    const baseUrl = await serve((_, response) =>
      response.writeHead(200, { 'content-type': 'text/event-stream' }).end(': hello\n\n'),
    )
    expect((await (await apiWorld(provider, undefined, { baseUrl })).ask().failure).kind).toBe('server-error')
  })

  it('stops the run at an address that serves a web page', async () => {
    const baseUrl = await serve((_, response) =>
      response.writeHead(200, { 'content-type': 'text/html' }).end('<p>Log in'),
    )
    expect((await (await apiWorld(provider, undefined, { baseUrl })).ask().failure).kind).toBe('setup')
  })

  it('tells a server that is down from a wrong address', async () => {
    const { model, ask } = await apiWorld(provider)
    await model.close()
    expect(await ask().failure).toMatchObject({ kind: 'unreachable', message: expect.stringContaining('ECONNREFUSED') })
    const baseUrl = await serve((_, response) => response.writeHead(404).end('Not Found'))
    expect((await (await apiWorld(provider, undefined, { baseUrl })).ask().failure).kind).toBe('setup')
  })
})

it('follows no redirect, and keeps the key out of an error', async () => {
  const { model, ask } = await apiWorld('anthropic', () => ({ error: 'auth', message: 'Bad key dummy-key' }))
  expect((await ask().failure).message).toBe('HTTP 401: Bad key [key]')
  const baseUrl = await serve((_, response) => response.writeHead(307, { location: `${model.url}/v1/messages` }).end())
  expect((await (await apiWorld('anthropic', undefined, { baseUrl })).ask().failure).kind).toBe('setup')
  expect(model.requests).toHaveLength(1)
})

it('counts the input of a stream that is cut, and takes an error inside a stream for what it is', async () => {
  const start = {
    type: 'message_start',
    message: { id: 'm', model: 'm', usage: { input_tokens: 900, output_tokens: 1 } },
  }
  const endings = {
    overloaded: (response) =>
      response.end(
        `data: ${JSON.stringify({ type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } })}\n\n`,
      ),
    'server-error': (response) => response.socket.end(),
  }
  for (const [kind, end] of Object.entries(endings)) {
    let response
    const baseUrl = await serve((_, opened) => {
      response = opened.writeHead(200, { 'content-type': 'text/event-stream' })
      response.write(`data: ${JSON.stringify(start)}\n\n`)
    })
    const tried = (await apiWorld('anthropic', undefined, { baseUrl })).ask()
    await expect.poll(() => tried.reported('output'), { timeout: 60_000 }).not.toEqual([])
    end(response)
    expect(await tried.failure).toMatchObject({ kind, usage: { inputTokens: 900 } })
  }
})

it("marks Anthropic's cache after the shared prefix, and after a conversation only once it goes on", async () => {
  const { model, ask } = await apiWorld('anthropic', byTurn(READ, 'done'))
  await ask({ promptCacheTtl: '1h' }).reply
  const marks = model.requests.map(({ body }) => [
    body.system[0].cache_control,
    body.messages.at(-1).content.at(-1).cache_control,
  ])
  const mark = { type: 'ephemeral', ttl: '1h' }
  expect(marks).toEqual([
    [mark, undefined],
    [mark, mark],
  ])
})

it('gives a cost only when every kind of token that was used has a price', async () => {
  const usage = { input: 1000, output: 100, cacheRead: 2000, cacheWrite: 400 }
  const prices = { 'claude-sonnet-5-5': { input: 3, output: 15, cacheRead: 0.5, cacheWrite: 5 } }
  const { ask } = await apiWorld('anthropic', () => ({ text: 'ok', usage }), { prices })
  expect((await ask().reply).usage).toEqual({
    inputTokens: 1000,
    outputTokens: 100,
    cacheReadTokens: 2000,
    cacheWriteTokens: 400,
    costUsd: 0.0075,
  })
  expect((await ask({ promptCacheTtl: '1h' }).reply).usage).not.toHaveProperty('costUsd')
  expect((await ask({ model: 'my-model' }).reply).usage).not.toHaveProperty('costUsd')
})

it('sends no effort to a Claude model that would refuse it', async () => {
  const { model, ask } = await apiWorld('anthropic')
  const tried = ask({ model: 'claude-haiku-4-5', effort: 'low' })
  await tried.reply
  expect([model.requests[0].effort, tried.notices()]).toEqual([undefined, [expect.stringContaining('takes no effort')]])
})

it('asks OpenAI to store nothing, and gives agents that begin alike one cache key', async () => {
  const { model, ask } = await apiWorld('openai')
  for (const request of [{ prompt: 'a' }, { prompt: 'b' }, { tools: [] }]) await ask(request).reply
  const [first, second, third] = model.requests.map(({ body }) => body)
  expect(first).toMatchObject({ store: false, prompt_cache_key: second.prompt_cache_key })
  expect(third.prompt_cache_key).not.toBe(first.prompt_cache_key)
})

it("keeps a compatible server's grammar from shutting out tools, unless settings say that it can do both", async () => {
  for (const strictSchemas of [undefined, true]) {
    const { model, ask } = await apiWorld('compatible', undefined, { strictSchemas })
    await ask({ schema: LOOSE }).reply
    expect(model.requests[0].schema !== undefined).toBe(strictSchemas === true)
  }
})

it('stops the run when a compatible server needs a name that nobody gave', async () => {
  const { ask } = await apiWorld('compatible', () => ({ error: 'no-model' }))
  expect(await ask({ model: undefined }).failure).toMatchObject({
    kind: 'setup',
    message: expect.stringContaining('--model'),
  })
})
