import { onTestFinished } from 'vitest'
import { type ApiOptions, apiBackend } from '../../../src/backends/api/index.js'
import { attempt } from '../../support/attempt.js'
import { tempDir, writeFiles } from '../../support/cli.js'
import { byTurn, type Script, startFakeModel, type ToolCall } from '../../support/fake-model/index.js'

export const PROVIDERS = ['anthropic', 'openai', 'compatible'] as const

const MODELS = { anthropic: 'claude-sonnet-5-5', openai: 'gpt-6-luna', compatible: 'local' }

/** An `api` back end, its fake model, and a project beside a folder `outside`. */
export async function apiWorld(provider: (typeof PROVIDERS)[number], script?: Script, options: ApiOptions = {}) {
  const model = await startFakeModel(script)
  const backend = apiBackend({ provider, baseUrl: model.url, apiKeyEnv: 'KEY', env: { KEY: 'dummy-key' }, ...options })
  onTestFinished(async () => {
    await backend.traits.close()
    await model.close()
  })
  const top = tempDir()
  writeFiles(top, { 'outside/a.txt': 'OUTSIDE', 'project/a.txt': 'one\ntwo\n' })
  const cwd = `${top}/project`
  const ask = (request = {}, answer?) => attempt(backend, { cwd, model: MODELS[provider], ...request }, answer)

  /** Has the model make these calls in one turn, and gives what it was told. */
  async function use(toolCalls: ToolCall[], request = {}, answer?) {
    model.script = byTurn({ toolCalls }, 'done')
    const tried = ask(request, answer)
    await tried.reply
    return { ...tried, results: model.requests.at(-1).toolResults }
  }
  return { model, backend, top, cwd, ask, use }
}

export const call = (name: string, input: object): ToolCall => ({ name, input })
