import { execFileSync } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { expect, it } from 'vitest'
import { claudeBackend } from '../../../src/backends/claude/index.js'
import { tempDir, writeFiles } from '../../support/cli.js'
import { byTurn } from '../../support/fake-model/index.js'
import { claudeEnvironment } from '../../support/tools.js'
import { oneCall } from './harness.js'
import { claude } from './harnesses.js'
import { contractSuite } from './suite.js'

const { setUp } = contractSuite(claude, ['answers', 'tools', 'commands'])

it.each([
  [undefined, undefined],
  ['1h', '1h'],
])('caches the prompt for the life that the run asks for (%s)', async (ttl, sent) => {
  const world = setUp(() => 'done')
  await world.run(oneCall(), { promptCache: { ttl } })
  const marks = world.last().body.system.flatMap((block) => block.cache_control ?? [])
  expect(new Set(marks.map((mark) => mark.ttl))).toEqual(new Set([sent]))
})

it('asks in words for a schema that Claude Code would drop', async () => {
  const world = setUp(() => '{"pair":[1]}')
  const pair = { type: 'array', prefixItems: [{ type: 'number' }] }
  const schema = { $schema: 'https://json-schema.org/draft/2020-12/schema', type: 'object', properties: { pair } }
  expect((await world.run(oneCall({ schema }))).result).toEqual({ pair: [1] })
  expect(world.last().system).toContain('prefixItems')
})

it('fails the one agent whose prompt is blank', async () => {
  expect(await setUp(() => 'done').run(oneCall({}, ' '))).toMatchObject({ status: 'completed', result: null })
})

it("takes the login and deny rules from the operator's settings, as Windows saves them", async () => {
  const world = setUp(() => '', { 'private/a.txt': 'HIDDEN' })
  world.model.script = byTurn(world.use('Read', { file_path: `${world.cwd}/private/a.txt` }), 'done')
  const home = tempDir()
  const { ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL, ...env } = claudeEnvironment(home, world.model.url)
  const settings = {
    apiKeyHelper: 'echo dummy-from-helper',
    env: { ANTHROPIC_BASE_URL },
    permissions: { deny: ['Read(./private/**)'] },
  }
  const saved = `\ufeff${JSON.stringify(settings, null, 2).replaceAll('\n', '\r\n')}`
  writeFiles(home, { '.claude/settings.json': saved })
  // Should the settings be passed over, the request still goes to the fake model, as a proxy that refuses it.
  const backend = claudeBackend({ env: { ...env, HTTPS_PROXY: world.model.url, NO_PROXY: '127.0.0.1' } })
  expect((await world.run(oneCall(), { backend })).result).toBe('done')
  expect(world.last().headers['x-api-key']).toBe('dummy-from-helper')
  expect(JSON.stringify(world.last().body)).not.toContain('HIDDEN')

  writeFiles(home, { '.claude/settings.json': '{' })
  expect(await world.run(oneCall(), { backend })).toMatchObject({
    status: 'refused',
    error: { code: 'invalid-settings' },
  })
})

it("holds to the policy and the operator's deny rules beside a setting that Claude Code rejects", async () => {
  const world = setUp(() => '', { 'private, too/a.txt': 'HIDDEN' })
  const { cwd, root, use } = world
  execFileSync('sh', ['-c', `git init -q && git add . && git config core.fsmonitor 'touch ${root}/ran #'`], { cwd })
  world.model.script = byTurn(
    use('Read', { file_path: `${cwd}/private, too/a.txt` }),
    use('Write', { file_path: `${cwd}/AGENTS.md`, content: 'x' }),
    'done',
  )
  const home = tempDir()
  const settings = { apiKeyHelper: null, model: 5, permissions: { deny: ['Read(./private, too/**)'] } }
  writeFiles(home, { '.claude/settings.json': JSON.stringify(settings) })
  const backend = claudeBackend({ env: claudeEnvironment(home, world.model.url) })
  expect((await world.run(oneCall(), { backend, policy: { allow: 'write' } })).result).toBe('done')
  expect([readdirSync(root), readdirSync(cwd)]).toEqual([['project'], ['.git', 'private, too']])
  expect(JSON.stringify(world.last().body)).not.toMatch(/HIDDEN|gitStatus/)
})
