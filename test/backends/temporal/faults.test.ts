import { afterAll, beforeAll, expect, test } from 'vitest'
import { type FakeModel, startFakeModel } from '../../support/fake-model/index.js'
import { openStage, type Stage } from './stage.js'

const READ = { toolCalls: [{ name: 'Read', input: { file_path: 'notes.txt' } }] }
let stage: Stage
let model: FakeModel

beforeAll(async () => {
  model = await startFakeModel()
  stage = await openStage()
  await stage.addWorker(['--backend', 'api'], { ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: 'dummy-key' })
})
afterAll(() => Promise.all([stage.close(), model.close()]))

const TWO = "return [await agent('short'), await agent('long')]"

test('a worker stops its agent at the cap, and a resume under a higher one runs only that agent again', async () => {
  model.requests = []
  model.script = ({ userText, turn }) => ({
    ...(userText === 'long' && turn < 9 ? READ : { text: 'ok' }),
    usage: { input: 995 },
  })
  const operator = stage.operator(TWO)
  const capped = await operator.run('--max-tokens', '3500').done
  expect([capped.status, JSON.parse(capped.stdout).error.code, model.requests.length]).toEqual([3, 'token-limit', 4])
  const resumed = await operator.start('resume', 'last', '--yes', '--json', '--max-tokens', '1M').done
  expect(JSON.parse(resumed.stdout)).toMatchObject({ result: ['ok', 'ok'], agents: { reused: 1 } })
})

test("a worker goes on through passing faults, and the run waits for a quota's reset", async () => {
  model.requests = []
  model.script = ({ userText, turn }) => {
    const { length } = model.requests
    if (length === 1) return { error: 'quota', headers: { 'retry-after': '1' } }
    if (userText === 'short') return 'ok'
    return length % 3 === 0 && turn > 0 ? { error: 'server-error' } : turn < 9 ? READ : 'ok'
  }
  const { stdout } = await stage.operator(TWO).run('--wait-for-quota').done
  expect(JSON.parse(stdout)).toMatchObject({ result: ['ok', 'ok'], usage: { outputTokens: 55 } })
})
