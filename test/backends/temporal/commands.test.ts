import { afterAll, beforeAll, expect, test } from 'vitest'
import { writeFiles } from '../../support/cli.js'
import { byTurn, type FakeModel, startFakeModel } from '../../support/fake-model/index.js'
import { freshQueue, openStage, type Stage } from './stage.js'

let stage: Stage
let model: FakeModel

beforeAll(async () => {
  ;[stage, model] = await Promise.all([openStage(), startFakeModel()])
})
afterAll(() => Promise.all([stage.close(), model.close()]))

test("a worker runs commands in a wall of its own, under its own denials and the run's", async () => {
  const queue = freshQueue()
  const variables = { ...queue, ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: 'dummy-key' }
  const worker = await stage.addWorker(['--allow-run', '--deny', 'Bash(date)'], variables, ['--backend', 'api'])
  writeFiles(worker.cwd, { '.env': 'HIDDEN', 'private/a': 'HIDDEN', 'flagged/a': 'HIDDEN' })
  writeFiles(stage.project, { '.claude/settings.json': '{ "permissions": { "deny": ["Read(/private/**)"] } }' })
  const commands = ['git log --format=%s; cat notes.txt .env private/a flagged/a; env', 'date', 'printenv']
  model.script = byTurn(...commands.map((command) => ({ toolCalls: [{ name: 'Bash', input: { command } }] })), 'done')
  const operator = stage.operator("return agent('Look.')", queue)
  const { stdout } = await operator.run(
    '--allow',
    'shell',
    '--deny',
    'Read(./flagged/**)',
    '--allow-outside',
    'printenv',
  ).done
  expect(JSON.parse(stdout)).toMatchObject({ result: 'done', denials: [{ tool: 'Bash', count: 1 }] })
  const { toolResults } = model.requests.at(-1)
  expect(toolResults).toEqual(
    ['Change\nnotes', 'Bash(date)', 'CORDON_AGENT'].map((words) => expect.stringContaining(words)),
  )
  expect(toolResults.join()).not.toMatch(/HIDDEN|dummy-key/)
  expect(operator.journal().match(/"ran":"\w+"/g)).toEqual(['"ran":"wall"', '"ran":"wall"'])
})

test('a worker whose back end is only told the policy refuses a denial', async () => {
  const queue = freshQueue()
  await stage.addWorker([], queue)
  const { stdout } = await stage.operator("return call({ name: 'told' })", queue).run('--deny', 'Read(x)').done
  expect(JSON.parse(stdout)).toMatchObject({ status: 'stopped', error: { message: expect.stringContaining('--deny') } })
  expect(stage.starts('told')).toEqual([])
})
