import { execFileSync } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { readdirSync } from 'node:fs'
import { expect, test } from 'vitest'
import { collectOutput } from '../../src/wall/output.js'
import { tempDir } from '../support/cli.js'
import { wallAt } from './support.js'

const MIB = 1 << 20
const SMALL = { outputBytes: MIB, memoryBytes: 100 * MIB, processes: 30, diskBytes: 4 * MIB, scratchBytes: 2 * MIB }
const fill = (folder: string) => `for i in {1..5}; do head -c 1M /dev/zero > ${folder}/$i; done; sleep 20`

test.each([
  ['1 MiB of output', 'head -c 20M /dev/zero; sleep 20'],
  ['100 MiB of memory', 'node -e "kept = Buffer.alloc(150 << 20, 1); setTimeout(() => {}, 20000)"'],
  ['30 processes and threads', 'for i in {1..40}; do sleep 20 & done; wait'],
  ['4 MiB of disk space', fill('.')],
  ['4 MiB of disk space', fill('/tmp')],
  ['4 MiB of disk space', fill('/dev/shm')],
  ['4 MiB of disk space', 'touch ~/{1..1500}; sleep 20'],
  ['2 MiB in the shared scratch folder', fill('SCRATCH')],
])('a command ends at %s: %s', async (limit, line) => {
  const cwd = tempDir()
  const { run, ok, scratch } = wallAt(cwd, { limits: SMALL })
  const { exitCode, notes, output } = await run(`touch a; ${line.replace('SCRATCH', scratch)}; echo survived`)
  expect([exitCode, notes[0], readdirSync(cwd)]).toEqual([null, `The command was ended at its limit of ${limit}.`, []])
  expect(output).not.toContain('survived')
  expect(output.length).toBeLessThan(30_100)
  expect(await ok(`rm -f ${scratch}/*; echo next`)).toBe('next')
})

test('a file with holes cannot fill the real disk', async () => {
  const cwd = tempDir()
  const { notes } = await wallAt(cwd, { limits: SMALL }).run('truncate -s 3M a b')
  expect([notes, readdirSync(cwd)]).toEqual([[expect.stringContaining('4 MiB of disk space')], []])
})

test('nothing outlives a command, whether it ends, runs out of time or is closed', async () => {
  const mark = randomUUID()
  const daemon = `setsid bash -c 'trap "" TERM HUP; exec -a ${mark} sleep 60' &`
  const isAlive = () => execFileSync('ps', ['-eo', 'args'], { encoding: 'utf8' }).includes(mark)
  const { run, wall } = wallAt(tempDir())
  expect(await run(`${daemon} sleep 0.1; echo done`)).toMatchObject({ exitCode: 0, output: 'done\n' })
  expect(isAlive()).toBe(false)
  expect(await run(`${daemon} sleep 60`, 300)).toMatchObject({
    exitCode: null,
    notes: [expect.stringContaining('0.3 s of time'), expect.any(String)],
  })
  expect(isAlive()).toBe(false)
  const running = expect(run(`${daemon} sleep 60`)).rejects.toThrow()
  await expect.poll(isAlive, { timeout: 30_000 }).toBe(true)
  await Promise.all([wall.close(), running])
  expect(isAlive()).toBe(false)
})

test('output keeps its head and tail, in whole characters', () => {
  const output = collectOutput(100_000)
  const bytes = Buffer.from(`<${'😀'.repeat(20_000)}>`)
  for (let at = 0; at < bytes.length; at += 1001) expect(output.add(bytes.subarray(at, at + 1001))).toBe(true)
  expect(output.text()).toMatch(/^<😀{7499}\n\[\.\.\. 10,002 characters left out \.\.\.\]\n😀{7499}>$/u)
  expect(output.add(bytes)).toBe(false)
})
