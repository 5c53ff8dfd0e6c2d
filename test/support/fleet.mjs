// A real Temporal server and real workers on loopback. It is plain JavaScript so that the benchmark can use it too.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createServer } from 'node:net'
import { delimiter, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import which from 'which'

const CLI = fileURLToPath(new URL('../../dist/cordon.js', import.meta.url))
const INSTALLED = fileURLToPath(new URL('../tools/programs/path/bin', import.meta.url))

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}

/** Starts a program and waits until it has printed `ready`. */
async function startUntil(ready, program, args, options) {
  const child = spawn(program, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] })
  const exited = once(child, 'exit').then(([status]) => status)
  let output = ''
  await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => {
        output += text
        if (ready.test(output)) resolve()
      })
    }
    child.on('close', () => reject(new Error(`${program} ended before it was ready:\n${output}`)))
  })
  const end = (signal = 'SIGTERM') => {
    child.kill(signal)
    return exited
  }
  return { pid: child.pid, output: () => output, end }
}

/** A development server that keeps its state in `folder`, so that one started there again on `port` goes on from it. */
export async function startServer(folder, port) {
  const program = which.sync('temporal', { path: [INSTALLED, process.env.PATH].join(delimiter), nothrow: true })
  if (!program) throw new Error('temporal is not installed for the tests. Run: node scripts/set-up-tests.mjs')
  port ??= await freePort()
  const flags = ['--headless', '--ip', '127.0.0.1', '--port', `${port}`, '--db-filename', join(folder, 'temporal.db')]
  const server = await startUntil(/Server: /, program, ['server', 'start-dev', '--namespace', 'other', ...flags], {
    env: { HOME: folder },
  })
  return { ...server, port, address: `127.0.0.1:${port}` }
}

/** `cordon worker`, once it is polling. */
export function startWorker(args, { cwd, env }) {
  return startUntil(/is polling/, process.execPath, [CLI, 'worker', ...args], { cwd, env })
}
