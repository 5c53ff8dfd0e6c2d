import { chmodSync } from 'node:fs'
import { expect, it } from 'vitest'
import { codexBackend } from '../../../src/backends/codex/index.js'
import { tempDir, writeFiles } from '../../support/cli.js'
import { codexEnvironment, toolPath } from '../../support/tools.js'
import { oneCall, openStage, triesOf } from '../contract/harness.js'
import { codex } from '../contract/harnesses.js'

const { setUp } = openStage(codex)

it('tries again when Codex times out on reading the account', async () => {
  const world = setUp(() => 'done')
  const home = tempDir()
  // Only a ChatGPT login can have this fault, so the real program's first answer on the account is replaced.
  const fault = '{"id":\\1,"error":{"code":-32603,"message":"workspace routing discovery timed out"}}'
  writeFiles(home, {
    'bin/codex': `#!/bin/sh
      if [ "$1" = --version ] || ! mkdir ${home}/failed 2>/dev/null; then exec ${toolPath('codex')} "$@"; fi
      ${toolPath('codex')} "$@" | sed -u 's/^{"id":\\([0-9]*\\),"result":{"account".*/${fault}/'`,
  })
  chmodSync(`${home}/bin/codex`, 0o755)
  const env = codexEnvironment(home, world.model.url)
  const run = await world.run(oneCall(), {
    backend: codexBackend({ env: { ...env, PATH: `${home}/bin:${env.PATH}` } }),
  })
  expect([run.result, triesOf(run)]).toEqual(['done', ['unreachable', 'ok']])
})

it('asks for a schema in words when the provider refuses its strict form', async () => {
  const message = "Invalid schema for response_format 'codex_output_schema': too many enum values."
  const world = setUp(({ schema }) => (schema ? { error: 'invalid', message } : '{"a":1}'))
  const schema = { type: 'object', properties: { a: { type: 'number' } } }
  expect((await world.run(oneCall({ schema }))).result).toEqual({ a: 1 })
  expect(world.last().userText).toMatch(/Do the task.*JSON Schema/s)
})
