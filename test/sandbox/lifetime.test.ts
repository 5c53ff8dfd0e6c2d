import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { setTimeout } from 'node:timers/promises'
import { describe, expect, it } from 'vitest'
import { findRuntime } from '../../src/sandbox/runtime.js'
import { finishRun, heldBackend, watchRun } from '../support/run.js'
import { isRunning, sandboxPids } from './process-tree.js'

const patiently = { timeout: 30_000 }
const library = new URL('../../dist/index.js', import.meta.url).href

function host(code, env = process.env) {
  const source = `import { runWorkflow } from '${library}'\n${code}`
  return spawn(process.execPath, ['--input-type=module', '-e', source], { env, stdio: ['pipe', 'pipe', 'inherit'] })
}

/** The spare's supervisor, bubblewrap's two processes and Node.js, once the last run's have gone. */
async function onlySandbox(root?) {
  await setTimeout(200)
  await expect.poll(() => sandboxPids(root).length, patiently).toBe(4)
  return sandboxPids(root)
}

describe.each([
  ['with bubblewrap', process.env],
  ['without it', { ...process.env, PATH: '' }],
])('a sandbox %s', (_, env) => {
  it('dies with a host that is killed, however busy the script is', async () => {
    const child = host(
      `await runWorkflow("await agent('A'); for (;;) {}", {
        backend: () => ({ text: '' }),
        limits: { cpuSliceMs: 600000, cpuTotalMs: 600000 },
        onEvent: ({ type }) => type === 'agent-finished' && setTimeout(() => console.log('busy')),
        sandbox: { node: ${JSON.stringify(findRuntime({ cwd: process.cwd() }).node)} },
      })`,
      env,
    )
    await once(child.stdout, 'data')
    const pids = sandboxPids(child.pid)
    expect(pids.length).toBeGreaterThan(1)
    child.kill('SIGKILL')
    try {
      await expect.poll(() => pids.filter(isRunning), patiently).toEqual([])
    } finally {
      for (const pid of pids.filter(isRunning)) process.kill(pid, 'SIGKILL')
    }
  })
})

it('leaves no process when asked for no spare', async () => {
  await finishRun('return 1', { sandbox: { spare: false } })
  await expect.poll(() => sandboxPids(), patiently).toEqual([])
})

it.each([
  ['refused at approval', '1', { approve: () => false }],
  ['refused by the check', 'const = 1', {}],
  ['stopped before it starts', '1', { signal: AbortSignal.abort() }],
])('leaves no process after a run that is %s', async (_, source, options) => {
  await finishRun(source, { ...options, sandbox: { spare: false } })
  await expect.poll(() => sandboxPids(), { timeout: 20_000 }).toEqual([])
})

it('has a spare that serves one run, and carries nothing over', async () => {
  await finishRun('globalThis.mark = Array.prototype.mark = 1')
  const [spare] = await onlySandbox()
  const { backend, answer } = heldBackend()
  const run = watchRun("await agent('A'); return [typeof mark, typeof [].mark]", { backend })
  await run.until('try-started')
  expect(sandboxPids()[0]).toBe(spare)
  expect(readFileSync(`/proc/${spare}/environ`, 'utf8').split('\0')).toEqual(['TZ=UTC', 'LC_ALL=C', ''])
  answer('A')
  expect((await run.outcome).result).toEqual(['undefined', 'undefined'])
  await expect.poll(() => isRunning(spare), patiently).toBe(false)
})

it('passes over a spare that has died', async () => {
  await finishRun('return 1')
  const pids = await onlySandbox()
  process.kill(-pids[0], 'SIGKILL')
  await expect.poll(() => pids.filter(isRunning), patiently).toEqual([])
  await setTimeout(10)
  expect(await finishRun('return 2')).toMatchObject({ result: 2, containment: expect.arrayContaining(['bubblewrap']) })
})

it('lets a host with a spare exit, and takes the spare along', async () => {
  const child = host("await runWorkflow('return 1', { backend() {} }); console.log('done'); process.stdin.resume()")
  await once(child.stdout, 'data')
  const pids = await onlySandbox(child.pid)
  child.stdin.end()
  expect(await once(child, 'exit')).toEqual([0, null])
  await expect.poll(() => pids.filter(isRunning), patiently).toEqual([])
})
