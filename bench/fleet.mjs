// How throughput grows from one worker to four when agents only wait, and how soon a lost worker's call moves on.
import { execFile } from 'node:child_process'
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { availableParallelism, cpus, homedir, loadavg, tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { startServer, startWorker } from '../test/support/fleet.mjs'

const CLI = fileURLToPath(new URL('../dist/cordon.js', import.meta.url))
const CALLS = 96
const SLOTS = 4
const WAIT_SECONDS = 3
const TARGETS = { speedUp: 3.5, takeoverSeconds: 15 }

const folder = mkdtempSync(join(tmpdir(), 'cordon-bench-'))
const load = loadavg()[0]
const server = await startServer(folder)
const workers = []

const environment = (taskQueue) => ({
  PATH: process.env.PATH,
  HOME: folder,
  XDG_CACHE_HOME: process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'),
  CORDON_NODE: process.env.CORDON_NODE,
  TEMPORAL_ADDRESS: server.address,
  TEMPORAL_TASK_QUEUE: taskQueue,
})

async function addWorker(taskQueue, command) {
  const flags = ['--backend', 'command', '--command', command, '--concurrency', `${SLOTS}`]
  workers.push(await startWorker(flags, { cwd: folder, env: environment(taskQueue) }))
  return workers.at(-1)
}

/** The seconds that a fan-out takes, by the run's own clock. */
async function fanOut(taskQueue, calls) {
  const script = join(folder, `${taskQueue}.js`)
  writeFileSync(script, `return parallel(Array.from({ length: ${calls} }, (_, at) => () => agent('Call ' + at)))`)
  const args = [CLI, 'run', script, '--backend', 'temporal', '--concurrency', '32', '--yes', '--json']
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: folder, env: environment(taskQueue) })
  const { result, durationMs } = JSON.parse(stdout)
  if (result.filter((text) => text === 'done').length !== calls) throw new Error(`Calls failed: ${stdout}`)
  return durationMs / 1000
}

async function throughput() {
  const rows = []
  for (const size of [1, 2, 4]) {
    while (workers.length < size) await addWorker('throughput', `sleep ${WAIT_SECONDS}; echo done`)
    console.error(`Timing ${CALLS} calls on ${size} of 4 workers`)
    rows.push({ size, seconds: await fanOut('throughput', CALLS) })
  }
  return rows.map((row) => ({ ...row, speedUp: rows[0].seconds / row.seconds }))
}

/**
 * From the loss of a worker with free slots to the start of its call on another. SIGKILL closes its connections, as
 * a crash does. SIGSTOP leaves them open, as a machine does that drops off the network.
 */
async function takeover(signal) {
  console.error(`Timing the takeover of a call after ${signal}`)
  const doomed = await addWorker(signal, `touch ${signal}-begun; sleep 600`)
  const run = fanOut(signal, 1)
  const appears = async (name) => {
    while (!existsSync(join(folder, name))) await Promise.race([run, sleep(50)])
  }
  await appears(`${signal}-begun`)
  await addWorker(signal, `touch ${signal}-moved; echo done`)
  process.kill(doomed.pid, signal)
  const lostAt = performance.now()
  await appears(`${signal}-moved`)
  const seconds = (performance.now() - lostAt) / 1000
  await run
  await doomed.end('SIGKILL')
  return seconds
}

try {
  const rows = await throughput()
  const [killed, frozen] = [await takeover('SIGKILL'), await takeover('SIGSTOP')]
  console.log('| Workers | Seconds | Calls a second | Against one worker |\n|--:|--:|--:|--:|')
  for (const { size, seconds, speedUp } of rows) {
    console.log(`| ${size} | ${seconds.toFixed(1)} | ${(CALLS / seconds).toFixed(2)} | ${speedUp.toFixed(2)}× |`)
  }
  console.log(
    `\nA worker's call began on another ${killed.toFixed(1)} s after it was killed, and ${frozen.toFixed(1)} s after it was frozen.`,
  )
  console.log(
    `\nMethod: \`npm run bench:fleet\`, one run a row. ${CALLS} calls in one fan-out, 32 at once, to agents that wait ${WAIT_SECONDS} s; ${SLOTS} agents to a worker.`,
    `The run, the workers and Temporal's development server (SQLite on disk) share one machine: ${availableParallelism()} cores of ${cpus()[0].model.trim()}, Node.js ${process.versions.node}, load ${load.toFixed(1)} at the start.`,
  )
  if (rows.at(-1).speedUp < TARGETS.speedUp || Math.max(killed, frozen) > TARGETS.takeoverSeconds) {
    console.error(
      `Missed a target: ${TARGETS.speedUp}× on four workers, and a takeover in ${TARGETS.takeoverSeconds} s.`,
    )
    process.exitCode = 1
  }
} finally {
  await Promise.all(workers.map((worker) => worker.end('SIGKILL')))
  await server.end()
  rmSync(folder, { recursive: true, force: true })
}
