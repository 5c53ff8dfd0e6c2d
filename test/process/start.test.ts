import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { Readable } from 'node:stream'
import { build } from 'esbuild'
import { expect, it, onTestFinished } from 'vitest'
import { jsonLines } from '../../src/process/output.js'
import { startProcess } from '../../src/process/start.js'
import { tempDir } from '../support/cli.js'
import { processesAt } from '../support/processes.js'

/** Starts a shell that has said `ready` once, and leaves `count` processes running. */
async function started(command: string, count: number, signal?: AbortSignal) {
  const home = tempDir()
  const env = { HOME: home, PATH: '/usr/bin:/bin' }
  const program = startProcess(command, [], { cwd: home, env, shell: true, signal })
  await once(program.stdout, 'data')
  const left = () => processesAt(home)
  await expect.poll(() => left().length, { timeout: 60_000 }).toBeGreaterThanOrEqual(count)
  return { ...program, left }
}

const detached = (command: string) =>
  `"${process.execPath}" -e "child_process.spawn('sh', ['-c', '${command}'], { detached: true, stdio: 'inherit' }).unref()"`

it.each([
  ['in the background', 'sleep 600 &'],
  ['in a session of its own, with no parent', `${detached('sleep 600')};`],
  ['with a cleared environment', 'env -i HOME="$HOME" sleep 600 &'],
  ['that ignores SIGTERM', `trap '' TERM; sleep 600 &`],
])('ends a grandchild %s when the program exits', async (_, command) => {
  const program = await started(`${command} echo ready; read line`, 2)
  program.stdin.end('go\n')
  expect((await program.exited).code).toBe(0)
  expect(program.left()).toEqual([])
})

it('ends the tree on a signal, asking first, and leaves other trees alone', async () => {
  const controller = new AbortController()
  const other = await started('echo ready; sleep 600', 1)
  const program = await started(
    `trap 'echo asked >&2; exit 7' TERM; sleep 600 & echo ready; read line`,
    2,
    controller.signal,
  )
  controller.abort()
  expect((await program.exited).summary).toBe('exited with status 7: asked')
  expect(program.left()).toEqual([])
  expect(other.left()).not.toEqual([])
  await other.end()
  expect(other.left()).toEqual([])
})

it('ends every tree of a host that is killed, and removes their folders, through one supervisor', async () => {
  const [home, gone, kept] = [tempDir(), join(tempDir(), "it's a $folder"), tempDir()]
  mkdirSync(gone)
  const program = join(tempDir(), 'host.mjs')
  const contents = `
    import { startProcess } from './src/process/start.js'
    const start = (command, privateFolder) =>
      startProcess(command, [], { cwd: '/', env: { HOME: process.argv[2], PATH: '/usr/bin:/bin' }, shell: true, privateFolder })
    start(${JSON.stringify(`${detached('sleep 600')}; echo; read line`)}).stdout.once('data', async () => {
      await start('true').exited
      start('env -i HOME="$HOME" sleep 600 & read line', process.argv[3])
      start('read line', process.argv[4] + '\\nmore')
      console.log('ready')
    })`
  await build({ stdin: { contents, resolveDir: '.' }, bundle: true, platform: 'node', format: 'esm', outfile: program })
  const host = spawn(process.execPath, [program, home, gone, kept])
  onTestFinished(() => void host.kill('SIGKILL'))
  await once(host.stdout, 'data')
  await expect.poll(() => processesAt(home).length, { timeout: 60_000 }).toBeGreaterThanOrEqual(5)
  const children = execFileSync('ps', ['-A', '-o', 'ppid='], { encoding: 'utf8' }).split(/\s+/)
  expect(children.filter((parent) => Number(parent) === host.pid)).toHaveLength(4)
  host.kill('SIGKILL')
  await expect.poll(() => [processesAt(home), existsSync(gone)], { timeout: 60_000 }).toEqual([[], false])
  expect(existsSync(kept)).toBe(true)
})

it('says why a program could not be started', async () => {
  const exit = await startProcess('/no/such/program', [], { cwd: '/', env: {} }).exited
  expect(exit).toMatchObject({ started: false, summary: expect.stringContaining('ENOENT') })
})

it("reads lines of JSON across chunks, and passes over a launcher's own lines", async () => {
  const bytes = Buffer.from('\ufeff{"first":1}\nUsing node 20\n{"a":"é"}\r\n\n{"b":2}')
  const lines = []
  const oneByOne = Readable.from(
    [...bytes].map((byte) => Buffer.of(byte)),
    { objectMode: false },
  )
  for await (const line of jsonLines(oneByOne)) lines.push(line)
  expect(lines).toEqual([{ first: 1 }, { a: 'é' }, { b: 2 }])
})

it('gives up on a line that never ends', async () => {
  const chunks = Array(5).fill(Buffer.alloc(8 * 1024 * 1024, 'x'))
  await expect(jsonLines(Readable.from(chunks, { objectMode: false })).next()).rejects.toThrow('a line of more than')
})
