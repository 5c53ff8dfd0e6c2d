// The api back end against a real llama.cpp server. Only the model's weights are made up.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { type AddressInfo, createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from 'vitest'
import { type ApiOptions, apiBackend } from '../../../src/backends/api/index.js'
import { totalTokens } from '../../../src/common/usage.js'
import { tempDir } from '../../support/cli.js'
import { finishRun } from '../../support/run.js'
import { oneCall, triesOf } from './harness.js'
import { tinyModel } from './tiny-model.js'

const CONTEXT = 16_384
const NO_TOOLS = { tools: [] }
const folder = mkdtempSync(join(tmpdir(), 'cordon-test-'))
let baseUrl: string
let stop: () => Promise<unknown>

beforeAll(async () => {
  writeFileSync(join(folder, 'tiny.gguf'), tinyModel())
  const spare = createServer().listen(0, '127.0.0.1')
  await once(spare, 'listening')
  const { port } = spare.address() as AddressInfo
  await once(spare.close(), 'close')
  const flags = `--model tiny.gguf --host 127.0.0.1 --port ${port} --ctx-size ${CONTEXT} --parallel 1 --threads 1`
  const more = '--seed 1 --chat-template chatml --api-key dummy-key --offline'
  const env = { PATH: process.env.PATH, HOME: folder }
  const server = spawn('llama-server', `${flags} ${more}`.split(' '), { cwd: folder, env, stdio: 'ignore' })
  const closed = once(server, 'close')
  stop = () => Promise.all([server.kill('SIGKILL'), closed])
  await once(server, 'spawn')
  baseUrl = `http://127.0.0.1:${port}`
  await vi.waitFor(async () => expect((await fetch(`${baseUrl}/health`)).status).toBe(200), 120_000)
})

afterAll(async () => {
  await stop()
  rmSync(folder, { recursive: true })
})

function run(source: string, settings: ApiOptions = {}, options = {}) {
  const backend = apiBackend({ baseUrl, apiKeyEnv: 'KEY', env: { KEY: 'dummy-key' }, ...settings })
  onTestFinished(() => backend.traits.close())
  return finishRun(source, { backend, cwd: tempDir(), ...options })
}

it('answers in text, with and without tools, and counts what was read from its cache', async () => {
  const { result, usage } = await run("return [await agent('A', { tools: [] }), await agent('B'), await agent('C')]")
  expect(result).toEqual(Array(3).fill(expect.stringMatching(/^[a-z"}]+$/)))
  expect(usage.cacheReadTokens).toBeGreaterThan(100)
  expect(usage).not.toHaveProperty('costUsd')
})

it("holds an answer to a schema with the server's grammar", async () => {
  const properties = { level: { enum: ['low', 'high'] }, ok: { type: 'boolean' } }
  const done = await run(oneCall({ ...NO_TOOLS, schema: { type: 'object', properties, required: ['level', 'ok'] } }))
  expect(done.failures).toEqual([])
  expect(done.result).toEqual({ level: expect.stringMatching(/^(low|high)$/), ok: expect.any(Boolean) })
  expect(triesOf(done)).toEqual(['ok'])
})

it('asks again in one conversation for a schema that is given in words, and takes no growth for a loss', async () => {
  const done = await run(oneCall({ schema: { type: 'array' } }), {}, { limits: { schemaTries: 3 } })
  expect(triesOf(done)).toEqual(['invalid', 'invalid', 'invalid'])
})

it('fails the one agent whose prompt overflows the context', async () => {
  const done = await run(`return [await agent('word '.repeat(${CONTEXT})), await agent('B')]`)
  expect(done.result).toEqual([null, expect.any(String)])
  expect(done.failures).toMatchObject([{ cause: 'failed', message: expect.stringContaining('context') }])
})

it('takes no answer that was cut at the limit on output', async () => {
  const done = await run(oneCall(NO_TOOLS), { maxOutputTokens: 1 })
  expect(done).toMatchObject({ result: null, failures: [{ message: expect.stringContaining('cut off') }] })
})

it('stops the run on a wrong key, and at a cap on tokens', async () => {
  expect((await run(oneCall(), { env: { KEY: 'wrong-key' } })).error.code).toBe('provider-auth')
  const capped = await run("for (;;) await agent('A', { tools: [] })", {}, { limits: { tokens: 3000 } })
  expect(capped.error.code).toBe('token-limit')
  expect(totalTokens(capped.usage)).toBeLessThan(4000)
})
