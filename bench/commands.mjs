import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'

export const CLI = fileURLToPath(new URL('../dist/cordon.js', import.meta.url))

/** Starts a command. `done` gives its output and the time until it exited, and rejects if it failed. */
export function timeCommand([program, ...args], { folder, env }, input = '') {
  const start = performance.now()
  const child = spawn(program, args, { cwd: folder, env })
  child.stdin.on('error', () => {}).end(input)
  const exit = once(child, 'exit').then(([status]) => ({ status, ms: performance.now() - start }))
  const done = Promise.all([exit, text(child.stdout), text(child.stderr)]).then(([{ status, ms }, stdout, stderr]) => {
    if (status !== 0) throw new Error(`${program} ended with status ${status}: ${stderr}`)
    return { ms, stdout }
  })
  return { pid: child.pid, done }
}

/** The CPU time of Node.js with these arguments, less that of the programs that it starts. */
export async function cpuMsOfNode(args, place) {
  const report = "process.on('exit',()=>{const{user,system}=process.cpuUsage();console.log(user+system)})"
  const { stdout } = await timeCommand([process.execPath, '--import', `data:text/javascript,${report}`, ...args], place)
    .done
  return Number(stdout.trim().split('\n').at(-1)) / 1000
}

export function cordonRun(script, flags, place) {
  const file = join(place.folder, 'bench.js')
  writeFileSync(file, script)
  return timeCommand([process.execPath, CLI, 'run', file, '--yes', ...flags], place)
}
