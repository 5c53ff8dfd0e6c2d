import { expect, test } from 'vitest'
import { cliWorld } from '../support/cli.js'
import { agentFlags, connect, eventually, requestsOf } from './support.js'

const script = "export const meta = { name: 'ask', description: 'Asks' }\nreturn agent('say \u202e something')"
const REFUSED = { isError: true, status: 'refused', error: { code: 'not-approved' } }

test('a script runs only on a clear yes, and "always" holds for a client that cannot ask', async () => {
  const world = cliWorld()
  const asked = []
  let answer
  const elicit = ({ message }) => {
    asked.push(message)
    return answer
  }
  const mute = await connect(world, agentFlags(world))
  const refused = await mute.run({ script, background: true })
  expect(refused).toMatchObject(REFUSED)
  expect(refused.error.message).toContain('--yes')

  const { run } = await connect(world, agentFlags(world), { elicit })
  for (answer of [
    { action: 'decline' },
    { action: 'accept', content: {} },
    { action: 'accept', content: { run: 'no' } },
  ])
    expect(await run({ script })).toMatchObject(REFUSED)
  expect(requestsOf(world)).toEqual([])
  for (const shown of ['Workflow ask: Asks', 'say \\u202e something', '1 agent on made-up', 'may read the project'])
    expect(asked[0]).toContain(shown)

  answer = { action: 'accept', content: { run: 'once' } }
  const once = await run({ script })
  expect(once.result).toBe('the whole answer')
  expect(await mute.run({ resumeFromRunId: once.runId })).toMatchObject(REFUSED)

  answer = { action: 'accept', content: { run: 'always' } }
  await run({ script })
  expect(asked).toHaveLength(5)
  expect((await mute.run({ script })).status).toBe('completed')
  expect(await mute.run({ script: `${script} ` })).toMatchObject(REFUSED)
})

test('a call returns in time while the user decides, and wait_workflow tells what came of it', async () => {
  const world = cliWorld()
  const questions = []
  const { run, call } = await connect(world, ['--wait', '0', ...agentFlags(world)], {
    elicit: () => new Promise((answer) => questions.push(answer)),
  })
  const ends = { once: { status: 'completed' }, no: REFUSED, never: { status: 'stopped' } }
  for (const [answer, end] of Object.entries(ends)) {
    const { runId, ...waiting } = await run({ script })
    expect(waiting).toMatchObject({ status: 'running', progress: expect.stringContaining('approve') })
    const reply = await eventually(() => questions.pop())
    if (answer === 'never') await call('stop_workflow', { runId })
    else reply({ action: 'accept', content: { run: answer } })
    await eventually(async () => (await call('wait_workflow', { runId })).status !== 'running')
    expect(await call('wait_workflow', { runId })).toMatchObject(end)
  }
  expect(requestsOf(world)).toHaveLength(1)
})

test('a yes that comes after the call was cancelled starts nothing', async () => {
  const world = cliWorld()
  const cancel = new AbortController()
  let answered = false
  const { run, client } = await connect(world, ['--max-runs', '1', ...agentFlags(world)], {
    async elicit() {
      cancel.abort()
      await client.ping()
      answered = true
      return { action: 'accept', content: { run: 'always' } }
    },
  })
  await expect(run({ script }, { signal: cancel.signal })).rejects.toThrow()
  await eventually(() => answered)
  // The one place for a run comes free.
  await eventually(async () => (await run({ script: 'const = 1' })).error.code === 'syntax-error')
  expect(requestsOf(world)).toEqual([])
})
