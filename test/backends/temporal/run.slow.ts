import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { openGateway } from './gateway.js'
import { eventually, isAlive, openStage, type Stage } from './stage.js'

let stage: Stage

beforeAll(async () => {
  stage = await openStage()
  await Promise.all([0, 1].map(() => stage.addWorker(['--allow', 'write'])))
})
afterAll(() => stage.close())

const counts = (prefix: string) =>
  stage
    .starts(prefix)
    .map((start) => `${start.name}.${start.try}`)
    .sort()

test('a killed run collects what finished meanwhile, joins what still runs, and starts neither again', async () => {
  const operator = stage.operator(`
    const schema = { type: 'number' }
    const first = await call({ name: 'killed-a' })
    return [first, ...await parallel([
      () => call({ name: 'killed-b', gate: 'meanwhile' }),
      () => call({ name: 'killed-c', tries: [
        { error: { kind: 'rate-limit', message: 'Slow down.', retryAfterMs: 10 } },
        { text: 'no number', append: { 'notes.txt': 'try 2\\n' } },
        { text: '3', append: { 'notes.txt': 'try 3\\n' }, gate: 'later' },
      ] }, { schema, isolation: 'worktree' }),
    ])]`)
  const killed = operator.run('--allow', 'write')
  const all = ['killed-a.1', 'killed-b.1', 'killed-c.1', 'killed-c.2', 'killed-c.3']
  await eventually(() => expect(counts('killed')).toEqual(all))
  killed.child.kill('SIGKILL')
  await killed.done
  stage.open('meanwhile')
  await eventually(() => expect(stage.starts('killed-b').filter(({ pid }) => isAlive(pid))).toEqual([]))

  const resumed = operator.resume()
  await eventually(() => expect(operator.journal().split('run-started')[2]).toContain('"try":2'))
  stage.open('later')
  const { stdout, status } = await resumed.done
  expect(JSON.parse(stdout)).toMatchObject({ result: ['killed-a', 'killed-b', 3], agents: { reused: 1, failed: 0 } })
  expect(status).toBe(0)
  expect(counts('killed')).toEqual(all)
  expect(operator.journal().split('run-started')[2]).not.toContain('"status":"rate-limit"')

  expect(await operator.start('apply', 'last').done).toMatchObject({ status: 0 })
  expect(readFileSync(join(stage.project, 'notes.txt'), 'utf8')).toBe('notes\ntry 2\ntry 3\n')
})

test('a stop reaches the agent, and a resume runs it and a failed call afresh', async () => {
  const operator = stage.operator(`return [
    await call({ name: 'stopped-a', error: { kind: 'failed', message: 'No.' }, mendedBy: 'mended' }),
    await call({ name: 'stopped-b', gate: 'mended' }),
  ]`)
  const run = operator.run()
  await eventually(() => expect(counts('stopped')).toHaveLength(2))
  run.child.kill('SIGINT')
  expect(await run.done).toMatchObject({ status: 130 })
  await eventually(() => expect(stage.starts('stopped').filter(({ pid }) => isAlive(pid))).toEqual([]))

  stage.open('mended')
  const outcome = JSON.parse((await operator.resume().done).stdout)
  expect(outcome).toMatchObject({ result: ['stopped-a', 'stopped-b'], usage: { inputTokens: 20, outputTokens: 4 } })
  expect(counts('stopped')).toHaveLength(4)
})

test('a silent agent is ended and restarted, and a resume after a kill joins that second try', async () => {
  const operator = stage.operator(`
    const tries = [{ gate: 'never' }, { gate: 'spoken', chatter: true }]
    return call({ name: 'silent', tries }, { stallMs: 5000 })`)
  const killed = operator.run()
  await eventually(() => expect(counts('silent')).toEqual(['silent.1', 'silent.2']))
  await eventually(() => expect(isAlive(stage.starts('silent')[0]?.pid ?? 0)).toBe(false))
  expect(operator.journal()).toContain('"status":"stalled"')
  killed.child.kill('SIGKILL')
  await killed.done
  stage.open('spoken')
  expect(JSON.parse((await operator.resume().done).stdout)).toMatchObject({ result: 'silent' })
  expect(counts('silent')).toHaveLength(2)
})

test('a run and a worker take TLS, a client certificate, an API key and a namespace from the usual variables', async () => {
  const secure = { ...(await openGateway(stage.env().TEMPORAL_ADDRESS, 'dummy-key')), TEMPORAL_NAMESPACE: 'other' }
  const worker = await stage.addWorker([], secure)
  onTestFinished(async () => void (await worker.end('SIGKILL')))
  const operator = stage.operator(`return call({ name: 'secure' })`, secure)
  expect(JSON.parse((await operator.run().done).stdout)).toMatchObject({ result: 'secure' })
  expect(stage.starts('secure')).toMatchObject([{ worker: worker.name }])
  expect(operator.journal()).not.toContain('dummy-key')

  const refused = await stage.operator('return 1', { ...secure, TEMPORAL_API_KEY: 'another' }).run().done
  expect(refused).toMatchObject({ status: 2, stdout: expect.stringContaining('Wrong key') })
})
