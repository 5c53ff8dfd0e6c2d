import { chmodSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, expect, it, onTestFinished, vi } from 'vitest'
import { backendConfigSchema } from '../../src/backends/config.js'
import { detectBackends, loadBackend } from '../../src/backends/registry.js'
import { attempt } from '../support/attempt.js'
import { tempDir, writeFiles } from '../support/cli.js'
import { startFakeModel } from '../support/fake-model/index.js'
import { finishRun } from '../support/run.js'

afterEach(() => vi.unstubAllEnvs())

it('runs one script on three back ends, and keeps a schema retry on its own', async () => {
  const model = await startFakeModel(({ protocol, turn }) =>
    protocol === 'anthropic' ? 'a claim' : { json: turn === 0 ? {} : { refuted: true, why: null } },
  )
  onTestFinished(() => model.close())
  vi.stubEnv('TEST_KEY', 'dummy-key')
  const at = { baseUrl: model.url, apiKeyEnv: 'TEST_KEY' }
  const backend = await loadBackend({
    name: 'api',
    api: { provider: 'anthropic', ...at },
    models: { api: { opus: 'only-for-anthropic' } },
    routes: {
      opus: { backend: 'api', api: { provider: 'openai', ...at } },
      'local-*': { backend: 'command', command: 'echo local' },
    },
  })
  onTestFinished(() => backend.traits.close())
  const outcome = await finishRun(
    `const claim = await agent('Find', { model: 'haiku' })
     const schema = { type: 'object', properties: { refuted: { type: 'boolean' }, why: { type: 'string' } }, required: ['refuted'] }
     return [claim, await agent('Refute ' + claim, { model: 'opus', schema }), await agent('x', { model: 'local-1' })]`,
    { backend, cwd: tempDir() },
  )
  expect(outcome.result).toEqual(['a claim', { refuted: true }, 'local'])
  expect(model.requests.map(({ protocol, model, turn }) => [protocol, model, turn])).toEqual([
    ['anthropic', 'claude-haiku-5-5', 0],
    ['responses', 'gpt-6.1-sol', 0],
    ['responses', 'gpt-6.1-sol', 1],
  ])
})

it('routes the default model too, and never out of a rehearsal', async () => {
  const config = {
    command: 'echo main',
    model: 'x',
    routes: { x: { backend: 'command', command: 'echo routed' } },
  } as const
  const answer = async (name) => (await attempt(await loadBackend({ name, ...config }), { cwd: tempDir() }).reply).text
  expect(await answer('command')).toBe('routed')
  expect(await answer('rehearsal')).not.toBe('routed')
})

it('names the choices when there is no such back end', async () => {
  await expect(loadBackend({ name: 'constructor' as never })).rejects.toMatchObject({
    code: 'unknown-backend',
    message: expect.stringContaining('claude, codex'),
  })
})

it.each([
  { api: { apiKey: 'sk-1' } },
  { api: { apiKeyEnv: 'sk-1' } },
  { api: { baseUrl: 'http://user:secret@localhost' } },
  { routes: { opus: 'rehearsal' } },
  { models: { opus: 'big' } },
])('refuses the settings %j', (settings) => {
  expect(backendConfigSchema.safeParse({ name: 'api', ...settings }).success).toBe(false)
})

it("finds programs outside the project, and names a key's variable but not its value", () => {
  const top = tempDir()
  writeFiles(top, { 'bin/codex': '', 'project/bin/claude': '' })
  for (const program of ['bin/codex', 'project/bin/claude']) chmodSync(join(top, program), 0o755)
  const found = detectBackends(join(top, 'project'), { PATH: `${top}/project/bin:${top}/bin`, OPENAI_API_KEY: 'sk-1' })
  expect(found.filter(({ available }) => available).map(({ name }) => name)).toEqual(['codex', 'api', 'rehearsal'])
  expect(JSON.stringify(found)).not.toContain('sk-1')
})
