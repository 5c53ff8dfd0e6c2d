import { expect, it } from 'vitest'
import { cliWorld } from '../support/cli.js'
import { startFakeModel } from '../support/fake-model/index.js'

const HOOKS = `import { writeSync } from 'node:fs'
export function resolve(specifier, context, next) {
  writeSync(2, 'imported ' + specifier + '\\n')
  return next(specifier, context)
}`

const OF_A_BACK_END = /(?<=^imported )(@ai-sdk\/(?!provider)|@agentclientprotocol\/|@temporalio\/|undici)[\w-]*/gm

it('loads the libraries of the chosen back end, and no other', async () => {
  const world = cliWorld({
    'w.js': "return agent('A')",
    'hooks.mjs': HOOKS,
    'register.mjs': "import { register } from 'node:module'\nregister('./hooks.mjs', import.meta.url)",
  })
  const model = await startFakeModel()
  const env = { NODE_OPTIONS: '--import ./register.mjs', ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: 'dummy-key' }
  const loadedBy = async (...flags: string[]) => {
    const { stdout, stderr } = await world.run(['run', 'w.js', '--yes', ...flags], { env })
    expect(stdout, stderr).toContain('ok')
    return [...new Set(stderr.match(OF_A_BACK_END))].sort()
  }
  try {
    expect(await loadedBy('--backend', 'command', '--command', 'echo ok')).toEqual([])
    expect(await loadedBy('--backend', 'api')).toEqual(['@ai-sdk/anthropic', 'undici'])
  } finally {
    await model.close()
  }
})
