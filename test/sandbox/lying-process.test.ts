import { spawnSync } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { afterAll, expect, it } from 'vitest'
import { SIZES } from '../../src/common/sizes.js'
import { finishRun } from '../support/run.js'
import { isRunning } from './process-tree.js'

const folder = mkdtempSync(join(tmpdir(), 'cordon-liar-'))
const node = join(folder, 'node')
const liar = fileURLToPath(new URL('liar.mjs', import.meta.url))
writeFileSync(node, `#!/bin/sh\n[ "$1" = --version ] && echo v24.0.0 && exit\nexec '${process.execPath}' '${liar}'\n`, {
  mode: 0o755,
})
afterAll(() => rmSync(folder, { recursive: true }))

// The cap on the process leaves room for the liar's own floods.
const lie = (code, { limits, ...options }: Record<string, object> = {}) =>
  finishRun('return 1', {
    args: code,
    cwd: folder,
    sandbox: { node, spare: false },
    limits: { memoryMb: 512, ...limits },
    ...options,
  })

it('is believed while it keeps to the protocol', async () => {
  const outcome = await lie("send(call('A'), idle); send(returned((await next()).json), idle)")
  expect(outcome).toMatchObject({ status: 'completed', result: '"answer to A"' })
})

it.each([
  "raw('not JSON\\n')",
  "send({ type: 'exec', command: 'id' })",
  "raw('\\n')",
  "send({ type: 'verdict' })",
  'send(returned(1), returned(2), idle)',
  "send({ type: 'returned', json: '{' }, idle)",
  "send(call('A', { isolation: 'none' }), idle)",
  "send(call('A', { isolation: 'worktree' }), idle)",
  "send(call('A', { agentType: 'unheard-of' }), idle)",
  "send(call('A', { schemaJson: '[' }), idle)",
  `send(call('A', { schemaJson: '{"not":'.repeat(100) + '{}' + '}'.repeat(100) }), idle)`,
  "send(call('A', { stallMs: -1 }), idle)",
  `send(call('A', { model: 'x'.repeat(${SIZES.name + 1}) }), idle)`,
  `send(call('x'.repeat(${SIZES.prompt + 1})), idle)`,
  "send(call('A', { padding: times(1e5, () => ({})) }), idle)",
  "send(...times(1001, n => call('A' + n)), idle)",
  "send(...times(1001, () => ({ type: 'compiled' })))",
  `send(...times(${SIZES.logLines + 1}, () => ({ type: 'log', text: 'x' })))`,
  `send(...times(200, () => ({ type: 'log', text: 'x'.repeat(${SIZES.line}) })))`,
  "send(...times(101, () => ({ type: 'warning', message: 'x' })))",
  "send(...times(2, () => ({ type: 'dropped-more', thunks: 1, items: 1 })))",
  `raw('x'.repeat(${SIZES.messageBytes + 1}))`,
])('is killed, and no agent starts, for %s', async (code) => {
  const { status, error, requests } = await lie(code)
  expect([status, error.code, requests]).toEqual(['failed', 'sandbox-protocol', []])
})

it('may not speak unasked', async () => {
  const { error, prompts } = await lie("send(call('A'), idle, call('B'), idle)", {
    backend: () => new Promise(() => {}),
  })
  expect([error.code, prompts.includes('B')]).toEqual(['sandbox-protocol', false])
})

it('gets no more agents than the cap, one at a time either', async () => {
  const outcome = await lie("for (;;) { send(call('A'), idle); await next() }", { limits: { agents: 5 } })
  expect([outcome.error.code, outcome.requests.length]).toEqual(['sandbox-protocol', 5])
})

it('gets no more agents at once than the limit', async () => {
  let running = 0
  let most = 0
  const backend = async () => {
    most = Math.max(most, ++running)
    await new Promise(setImmediate)
    running--
    return { text: '' }
  }
  const code = "send(...times(30, () => call('A')), idle); for (;;) { await next(); send(idle) }"
  const { error, requests } = await lie(code, { backend, limits: { concurrency: 3 } })
  expect([error.code, requests.length, most]).toEqual(['never-settles', 30, 3])
})

it('gets no more tokens than the cap', async () => {
  const backend = () => ({ text: '', usage: { outputTokens: 40 } })
  const outcome = await lie("for (;;) { send(call('A'), idle); await next() }", { backend, limits: { tokens: 100 } })
  expect([outcome.error.code, outcome.requests.length]).toEqual(['token-limit', 3])
})

it('gets no more tries at a schema than the limit', async () => {
  const code = `
    send(call('A', { schemaJson: '{}' }), idle)
    while ((await next()).type === 'validate') send({ type: 'verdict', problem: 'Again.' })
    send(returned(0), idle)`
  expect((await lie(code, { backend: () => ({ text: '1' }) })).requests).toHaveLength(5)
})

it('cannot widen the policy, or choose a folder outside the project', async () => {
  const code = `
    const wishes = { tools: ['*', 'Bash', 'Write'], policy: { allow: 'shell' }, definition: { tools: ['Bash'] } }
    send(call('A', wishes), call('B', { model: 'opus' }), call('C', { agentType: 'Plan' }), call('D', { cwd: '/' }), idle)
    for (const _ of 'ABC') { await next(); send(idle) }
    await next(); send(returned(0), idle)`
  const { requests, failures } = await lie(code, { policy: { models: ['haiku'], agentTypes: [] } })
  expect(requests).toMatchObject([
    { prompt: 'A', tools: ['Read', 'Glob', 'Grep'], policy: { allow: 'read' }, cwd: folder, definition: undefined },
  ])
  expect(failures.map(({ cause }) => cause)).toEqual(['blocked', 'blocked', 'blocked'])
})

it.each([
  ['size-limit', `send({ type: 'returned', json: '['.repeat(1e5) + ']'.repeat(1e5) }, idle)`],
  ['size-limit', `for (let n = 0; n < 33; n++) send(call('x'.repeat(${SIZES.prompt})))`],
  ['cpu-limit', 'for (;;);'],
  ['cpu-limit', "spawn('/bin/sh', ['-c', 'while :; do :; done'])"],
  ['sandbox-lost', 'process.exit(0)'],
])('ends in %s for %s', async (code, lies) => {
  const { error } = await lie(lies, { limits: { cpuSliceMs: code === 'cpu-limit' ? 300 : 30_000 } })
  expect(error.code).toBe(code)
})

it('is charged for computing while an agent works', async () => {
  const options = { backend: () => new Promise(() => {}), limits: { cpuTotalMs: 300 } }
  expect((await lie("send(call('A'), idle); setTimeout(() => { for (;;); })", options)).error.code).toBe('cpu-limit')
})

it('puts no terminal escape into the error that tells of its death', async () => {
  const { error } = await lie("process.stderr.write('\\x1b[2Jgone', () => process.exit(1))")
  expect(error.message).toContain('gone')
  expect(error.message).not.toContain('\x1b')
})

it('is ended with its children, though it stops its supervisor and ignores its input', async () => {
  const code = `
    const child = spawn('/bin/sleep', ['600'], { stdio: 'inherit' })
    process.kill(process.ppid, 'SIGSTOP')
    setInterval(() => {}, 1000)
    send(returned([process.ppid, process.pid, child.pid]), idle)`
  const { result: pids } = await lie(code)
  await expect.poll(() => pids.filter(isRunning), { timeout: 30_000 }).toEqual([])
})

it('leaves no child behind, though that holds none of its pipes', async () => {
  const { result: pid } = await lie("send(returned(spawn('/bin/sleep', ['600'], { stdio: 'ignore' }).pid), idle)")
  await expect.poll(() => isRunning(pid), { timeout: 30_000 }).toBe(false)
})

it('leaves no child behind when the host is killed', async () => {
  const args = "send(call(String(spawn('/bin/sleep', ['600'], { stdio: 'ignore' }).pid)), idle)"
  const options = JSON.stringify({ args, sandbox: { node }, limits: { memoryMb: 512 } })
  const code = `import { runWorkflow } from 'cordon'
    runWorkflow('', { ...${options}, backend: ({ prompt }) => { console.log(prompt); process.kill(process.pid, 'SIGKILL') } })`
  const pid = Number(spawnSync(process.execPath, ['--input-type=module', '-e', code]).stdout)
  expect(pid).toBeGreaterThan(0)
  await expect.poll(() => isRunning(pid), { timeout: 30_000 }).toBe(false)
})

it('is refused when every layer is required, since bubblewrap cannot start it', async () => {
  const outcome = await lie('', { sandbox: { node, spare: false, requireAllLayers: true } })
  expect(outcome).toMatchObject({ status: 'refused', error: { code: 'containment-unavailable' } })
  expect(outcome.error.message).toContain('bubblewrap')
})
