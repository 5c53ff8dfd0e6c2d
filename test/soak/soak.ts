import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { expect, onTestFinished } from 'vitest'
import { packagePath } from '../../src/common/locations.js'
import { cliWorld } from '../support/cli.js'
import { processesAt } from '../support/processes.js'

const PATIENCE = { timeout: 60_000, interval: 200 }
/** The host, esbuild, and the spare sandbox with its shell and bubblewrap's two. */
const MOST_IDLE_PROCESSES = 6
/** The engine's own caches and compiled code. One kept run's text is a quarter of this. */
const HEAP_SLACK_MB = 2

/** Runs host.mjs, and holds what it has after each round to what it had after the first. */
export async function soak({ rounds, perRound }) {
  const { root, home, project, env, runsDir } = cliWorld()
  // A sandbox has no environment to know it by, and an orphan no parent. Both name this copy on their command lines.
  const copy = join(root, 'cordon')
  for (const name of ['dist', 'package.json']) cpSync(packagePath(name), join(copy, name), { recursive: true })
  cpSync(packagePath('test/soak/host.mjs'), join(copy, 'host.mjs'))
  symlinkSync(packagePath('node_modules'), join(copy, 'node_modules'))
  const processes = () => {
    const lines = execFileSync('ps', ['-Aww', '-o', 'pid=,command='], { encoding: 'utf8' }).split('\n')
    const named = lines.filter((line) => line.includes(copy)).map((line) => Number.parseInt(line, 10))
    return new Set([...named, ...processesAt(home)]).size
  }

  const args = ['--expose-gc', join(copy, 'host.mjs'), `${rounds}`, `${perRound}`, runsDir]
  const host = spawn(process.execPath, args, { cwd: project, env, stdio: ['pipe', 'pipe', 'inherit'] })
  onTestFinished(() => void host.kill())
  const exited = once(host, 'exit')
  const table = []
  for await (const line of createInterface({ input: host.stdout })) {
    const { wrong, ...held } = JSON.parse(line)
    expect(wrong).toEqual([])
    expect(held.runsKept).toBe(0)
    await expect.poll(processes, PATIENCE).toBeLessThanOrEqual(MOST_IDLE_PROCESSES)
    table.push({ ...held, processes: processes() })
    expect(held.descriptors).toBeLessThanOrEqual(table[0].descriptors)
    expect(held.listeners).toBe(table[0].listeners)
    expect(held.heapMb).toBeLessThan(table[0].heapMb + HEAP_SLACK_MB)
    host.stdin.write('\n')
  }
  expect(await exited).toEqual([0, null])
  expect(table.at(-1).runs).toBe(rounds * perRound)
  await expect.poll(processes, PATIENCE).toBe(0)
  return table
}
