import { execFileSync } from 'node:child_process'
import { closeSync, openSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { tempDir } from '../../support/cli.js'
import { eventually, freshQueue, isAlive, openStage, type Stage } from './stage.js'

const TIMEOUT = 600_000

let stage: Stage
let workers: Awaited<ReturnType<Stage['addWorker']>>[]

beforeEach(async () => {
  stage = await openStage()
  workers = await Promise.all([0, 1].map(() => stage.addWorker()))
})
afterEach(() => stage.close())

/** Each wave is eight calls, which fill both workers and wait for the gate of that name. */
const waves = (...gates: string[]) => ({
  script: `
    const answers = []
    for (const gate of ${JSON.stringify(gates)}) {
      answers.push(...await parallel([0, 1, 2, 3, 4, 5, 6, 7].map((at) => () => call({ name: gate + at, gate }))))
    }
    return answers`,
  result: gates.flatMap((gate) => Array.from({ length: 8 }, (_, at) => gate + at)),
})

const underWay = (gate: string) => eventually(() => expect(stage.starts(gate)).toHaveLength(8))
const living = (gate: string) => stage.starts(gate).filter(({ pid }) => isAlive(pid))

test('no result is lost when a worker, the run and the server are killed in turn', { timeout: TIMEOUT }, async () => {
  const { script, result } = waves('worker', 'run', 'server')
  const operator = stage.operator(script)
  const first = operator.run()

  await underWay('worker')
  await workers[0]?.end('SIGKILL')
  await eventually(() => expect(living('worker')).toHaveLength(4))
  stage.open('worker')
  await eventually(() => expect(stage.starts('worker')).toHaveLength(12))
  expect(
    stage
      .starts('worker')
      .slice(8)
      .map(({ worker }) => worker),
  ).toEqual(Array(4).fill(workers[1]?.name))
  await stage.addWorker()

  await underWay('run')
  first.child.kill('SIGKILL')
  await first.done
  stage.open('run')
  const second = operator.resume()

  await underWay('server')
  await stage.killServer()
  await eventually(() => expect(operator.journal()).toContain('does not answer'))
  stage.open('server')
  await eventually(() => expect(living('server')).toEqual([]))
  await stage.restartServer()

  const { stdout, status } = await second.done
  expect(JSON.parse(stdout)).toMatchObject({ result, agents: { total: 24, reused: 8, failed: 0 } })
  expect(status).toBe(0)
  expect(stage.starts('run')).toHaveLength(8)
})

test('a worker that is told to stop ends its agents and hands their calls on', { timeout: TIMEOUT }, async () => {
  const { script, result } = waves('leave')
  const run = stage.operator(script).run()
  await underWay('leave')
  expect(await workers[0]?.end('SIGTERM')).toBe(0)
  expect(living('leave').map(({ worker }) => worker)).toEqual(Array(4).fill(workers[1]?.name))
  stage.open('leave')
  const warnings = [expect.stringContaining('A worker was lost or stopped')]
  expect(JSON.parse((await run.done).stdout)).toMatchObject({ result, warnings: expect.arrayContaining(warnings) })
})

test('a run that is stopped while the server is down says so, and can be resumed', { timeout: TIMEOUT }, async () => {
  const { script, result } = waves('down')
  const operator = stage.operator(script)
  const run = operator.run()
  await underWay('down')
  await stage.killServer()
  run.child.kill('SIGINT')
  expect(await run.done).toMatchObject({ status: 130, stdout: expect.stringContaining('agents may still run') })
  expect(await operator.resume().done).toMatchObject({ status: 2, stdout: expect.stringContaining('cannot be used') })
  await stage.restartServer()
  stage.open('down')
  expect(JSON.parse((await operator.resume().done).stdout)).toMatchObject({ result })
})

test('256 agents run at once', { timeout: TIMEOUT }, async () => {
  const queue = freshQueue()
  const folder = tempDir()
  // Each one waits on a pipe, which costs no CPU, until the test lets go of its other end.
  execFileSync('mkfifo', [join(folder, 'gate')])
  const gate = openSync(join(folder, 'gate'), 'r+')
  const agent = `cd "${folder}"; { : > started-$$; cat; } < gate; echo '{"text":"done"}'`
  await Promise.all([0, 1].map(() => stage.addWorker(['--command', agent, '--concurrency', '128'], queue)))
  const script = `return parallel(Array.from({ length: 256 }, (_, at) => () => agent('Call ' + at)))`
  const run = stage.operator(script, queue).run('--concurrency', '256')
  await vi.waitFor(() => expect(readdirSync(folder).length).toBeGreaterThan(256), { timeout: TIMEOUT, interval: 500 })
  rmSync(join(folder, 'gate'))
  writeFileSync(join(folder, 'gate'), '')
  closeSync(gate)
  expect(JSON.parse((await run.done).stdout).result).toEqual(Array(256).fill('done'))
})

test('a run may pass the default cap of 1,000 agents', { timeout: TIMEOUT }, async () => {
  const queue = freshQueue()
  await stage.addWorker(['--backend', 'rehearsal', '--concurrency', '256'], queue)
  const script = `return (await parallel(Array.from({ length: 1100 }, (_, at) => () => agent('Call ' + at)))).filter(Boolean).length`
  const { stdout } = await stage.operator(script, queue).run('--concurrency', '256', '--max-agents', '1100').done
  const warnings = expect.arrayContaining([expect.stringContaining('its answers are made up')])
  expect(JSON.parse(stdout)).toMatchObject({ result: 1100, warnings })
})
