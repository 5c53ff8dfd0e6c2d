// What code could do after escaping the isolate: each probe runs in the sandbox's own command, in place of its program.
import { spawn } from 'node:child_process'
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { afterAll, beforeAll, describe, expect, it } from 'vitest'
import { findPrograms } from '../../src/common/programs.js'
import { confine } from '../../src/sandbox/confinement.js'
import { findRuntime } from '../../src/sandbox/runtime.js'
import { finishRun } from '../support/run.js'

const cwd = process.cwd()
const [bubblewrap] = findPrograms('bwrap', cwd)
const folder = mkdtempSync(join(tmpdir(), 'cordon-confined-'))
const secret = join(folder, 'secret')
const server = createServer((socket) => socket.destroy())

beforeAll(async () => {
  writeFileSync(secret, 'private')
  await new Promise((resolve) => server.listen(0, '127.0.0.1', () => resolve(null)))
})
afterAll(() => {
  server.close()
  rmSync(folder, { recursive: true })
})

/** Each expression's value, or the code or name of what it throws. */
async function escaped(probes, { wrapped = false, without = [] } = {}) {
  const spec = { ...findRuntime({ cwd }), memoryMb: 16, bubblewrap: wrapped ? bubblewrap : undefined }
  const { command, env } = confine(spec)
  const tries = Object.entries(probes).map(
    ([name, probe]) => `${name}: await (async () => ${probe})().catch(error => error.code ?? error.name)`,
  )
  const code = `(async () => { console.log(JSON.stringify({ ${tries} })); process.exit() })()`
  const [program, ...args] = command.slice(0, -3).filter((word) => !without.some((flag) => word.startsWith(flag)))
  const child = spawn(program, [...args, '-e', code], {
    env,
    detached: true,
    stdio: ['pipe', 'pipe', 'ignore', 'pipe'],
  })
  const seen = await text(child.stdout)
  child.stdio[3].destroy()
  return JSON.parse(seen)
}

const connect = () => `new Promise((resolve, reject) =>
  require('net').connect(${server.address().port}, '127.0.0.1', () => resolve('connected')).on('error', reject))`
const read = `require('fs').readFileSync(${JSON.stringify(secret)}, 'utf8')`
const write = `require('fs').writeFileSync(${JSON.stringify(join(folder, 'planted'))}, '')`

describe('the process layer', () => {
  let seen
  beforeAll(async () => {
    seen = await escaped({
      read,
      write,
      spawn: "require('child_process').execFileSync('/bin/true')",
      worker: "new (require('worker_threads').Worker)('', { eval: true })",
      environment: "Object.keys(process.env).filter(name => !['_', 'SHLVL'].includes(name)).sort()",
      wasm: 'typeof WebAssembly',
      generate: "new Function('return 1')()",
      allocate: 'Buffer.alloc(400 << 20, 1).length',
      core: 'process.report.getReport().userLimits.core_file_size_blocks.hard',
      connect: connect(),
    })
  })

  it.each(['read', 'write', 'spawn', 'worker'])('denies %s', (probe) => expect(seen[probe]).toBe('ERR_ACCESS_DENIED'))
  it('has none of the host’s environment', () => expect(seen.environment).toEqual(['LC_ALL', 'TZ']))
  it('compiles no machine code', () => expect(seen.wasm).toBe('undefined'))
  it('makes no code from strings', () => expect(seen.generate).toBe('EvalError'))
  it('has a hard cap on memory', () => expect(seen.allocate).toMatch(/RangeError|ALLOCATION_FAILED/))
  it('leaves no core dump', () => expect(seen.core).toBe(0))
  it('does not stop the network by itself', () => expect(seen.connect).toBe('connected'))
})

describe('bubblewrap, with Node’s permissions gone too', () => {
  let seen
  beforeAll(async () => {
    seen = await escaped(
      {
        read,
        write,
        root: "require('fs').writeFileSync('/planted', '')",
        connect: connect(),
        signal: `process.kill(${process.pid}, 0)`,
      },
      { wrapped: true, without: ['--permission', '--allow-'] },
    )
  })

  it('shows no file beyond the runtime', () => expect(seen.read).toBe('ENOENT'))
  it('lets nothing be written', () =>
    expect([seen.write, seen.root, readdirSync(folder)]).toEqual(['ENOENT', 'EROFS', ['secret']]))
  it('has no network', () => expect(seen.connect).toBe('ECONNREFUSED'))
  it('reaches no process of the host’s', () => expect(seen.signal).toBe('ESRCH'))
})

it('names the layers that were on, and runs when all are required', async () => {
  const { containment, status } = await finishRun('return 1', { sandbox: { requireAllLayers: true } })
  expect([status, containment]).toEqual(['completed', ['isolate', 'process', 'memory-cap', 'bubblewrap']])
})
