// One bubblewrap for one command. An overlay goes stale when the folder below it changes, so no wall is kept.

import { type ChildProcess, spawn } from 'node:child_process'
import { chmodSync, closeSync, constants, openSync, readSync, writeFileSync } from 'node:fs'
import { Socket } from 'node:net'
import { dirname, join } from 'node:path'
import type { Duplex } from 'node:stream'
import { SYSTEM_PATH } from '../common/files.js'
import { tried } from '../common/peek.js'
import { findPrograms } from '../common/programs.js'
import { realPath } from '../policy/folders.js'
import { failedToBuild, unavailable } from './bubblewrap.js'
import { endedBy, inUnits, poll, processCheck } from './limits.js'
import { collectOutput } from './output.js'
import { seccompFilter } from './seccomp.js'
import type { Command, WallLimits } from './types.js'

/** Where a command finds the wall's own files. */
export const INSIDE = '/run/cordon'

const MAX_PIPE_BYTES = 1 << 20

const ISOLATION = [
  // Root would otherwise keep its capabilities, and anyone could gain them in a further user namespace.
  ...['--unshare-all', '--unshare-user', '--disable-userns', '--cap-drop', 'ALL'],
  // With bubblewrap as the first process, /proc/1/exe would lead to a file of the host's on a writable mount.
  ...['--die-with-parent', '--new-session', '--as-pid-1'],
]

// The first process. It says that the wall stands, and waits for the host's word, so a host that died while the wall
// was being built starts nothing. When it ends, the kernel ends every other process in the wall. Taking a wall down is
// slow, so where no other is left it reports the status first.
const FIRST_PROCESS = `
[ $$ = 1 ] || exit
[ -z "$3" ] || (cd / && exec "$3" -e "$4")
exec 7>&-
unset NODE_CHANNEL_FD NODE_CHANNEL_SERIALIZATION_MODE
echo >&6 && read -r _ <&6 || exit
exec </dev/null 2>/dev/null
(exec "$1" --norc -c "$2" bash 2>&1 6>&-)
status=$?
kill -s KILL -- -1 || echo $status >&6
exit $status`

/** The kernel's limits only bound what can happen between two measurements. */
const shellScript = ({ diskBytes, scratchBytes, processes }: WallLimits): string =>
  `{ ulimit -c 0; ulimit -f ${Math.ceil(Math.max(diskBytes, scratchBytes) / 512)}; ulimit -u ${2 * processes}; } 2>&-; ` +
  `. ${INSIDE}/prelude; eval "$(<${INSIDE}/command)"`

const found = new Map<string, string>()

/** By its full path, since the project's own programs come first on a command's PATH. */
function systemShell(name: 'sh' | 'bash'): string {
  const program = found.get(name) ?? findPrograms(name, '/', { PATH: `${SYSTEM_PATH}:/usr/local/bin` })[0]
  if (program === undefined) throw unavailable(`${name} is not installed. Install it.`)
  if (!found.has(name)) found.set(name, join(realPath(dirname(program)), name))
  return found.get(name) as string
}

export interface Launch {
  bubblewrap: string
  mounts: string[]
  env: Record<string, string>
  /** A named pipe. Node's own pipes are sockets, which `> /dev/stderr` cannot open. */
  pipe: string
  limits: WallLimits
  /** A Node.js program to run inside before the command, with a channel to the host. */
  helper?: { node: string; source: string; attach(child: ChildProcess): void }
  /** Called once the wall stands. Its files can be opened below `root`. */
  onReady(root: string): Promise<void>
  /** Names the limit on disk space that has been passed, if any. */
  checkDisk(): Promise<string | undefined>
}

interface Ending {
  output: string
  exitCode: number | null
  /** Says which limit ended it. */
  limit?: string
  /** Resolves when the wall has been taken down. Await it before trusting the files that the command wrote. */
  gone: Promise<void>
}

function openPipe(path: string): { fd: number; reader: Socket; writer: number } {
  chmodSync(path, 0o600)
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK)
  return { fd, writer: openSync(path, constants.O_WRONLY), reader: new Socket({ fd, readable: true, writable: false }) }
}

let rest: Buffer | undefined

/** What is still in the pipe when its writers have ended. */
function restOf(fd: number): Buffer {
  rest ??= Buffer.allocUnsafe(MAX_PIPE_BYTES)
  return rest.subarray(0, tried(() => readSync(fd, rest as Buffer)) ?? 0)
}

const firstPid = (info: Duplex): Promise<number> =>
  new Promise((resolve) => {
    let text = ''
    info.on('data', (chunk) => {
      text += chunk
      const pid = /"child-pid": (\d+)\D/.exec(text)?.[1]
      if (pid) resolve(Number(pid))
    })
  })

/** Resolves once every process of the command has ended. */
export async function launch(spec: Launch, { timeoutMs, signal }: Command): Promise<Ending> {
  const { bubblewrap, limits, helper } = spec
  const filter = seccompFilter()
  if (!filter) throw unavailable(`the wall is written for x64 and arm64, and this is ${process.arch}.`)
  signal.throwIfAborted()
  const { fd, reader, writer } = openPipe(spec.pipe)
  const shell = [systemShell('sh'), '-c', FIRST_PROCESS, 'sh', systemShell('bash'), shellScript(limits)]
  const child = spawn(bubblewrap, ['--args', '3', ...shell, ...(helper ? [helper.node, helper.source] : [])], {
    cwd: '/',
    env: {},
    stdio: ['ignore', writer, writer, 'pipe', 'pipe', 'pipe', 'pipe', ...(helper ? ['ipc' as const] : [])],
    detached: true,
  })
  closeSync(writer)
  const [args, info, seccomp, control] = child.stdio.slice(3) as [Duplex, Duplex, Duplex, Duplex]
  for (const stream of [control, args, info, seccomp]) stream.on('error', () => {})
  const variables = Object.entries(spec.env).flatMap(([name, value]) => ['--setenv', name, value])
  args.end(`${[...ISOLATION, '--info-fd', '4', '--seccomp', '5', ...variables, ...spec.mounts].join('\0')}\0`)
  seccomp.end(filter)

  const output = collectOutput(limits.outputBytes)
  const over = new AbortController()
  let pid: number | undefined
  let limit: string | undefined
  let fault: unknown
  let started = false

  function kill(): void {
    if (over.signal.aborted) return
    // bubblewrap outlives the first process, so its exit then means that all are gone.
    if (pid === undefined) return void child.kill('SIGKILL')
    try {
      process.kill(pid, 'SIGKILL')
    } catch {
      // It has just ended.
    }
  }
  function end(note: string): void {
    limit ??= note
    kill()
  }
  async function start(): Promise<void> {
    const ready = new Promise((resolve) => control.once('data', resolve))
    helper?.attach(child)
    pid = await firstPid(info)
    await ready
    await spec.onReady(`/proc/${pid}/root`)
    // If the machine runs out of memory all the same, the command goes first.
    // Some containers forbid this, and the limit on memory still holds.
    tried(() => writeFileSync(`/proc/${pid}/oom_score_adj`, '1000'))
    started = true
    control.end('\n')
    void poll(processCheck(pid, limits), end, over.signal)
    void poll(spec.checkDisk, end, over.signal)
  }

  reader.on('data', (chunk: Buffer) => output.add(chunk) || end(endedBy(`${inUnits(limits.outputBytes)} of output`)))
  reader.on('error', () => {})
  const reported = new Promise<number>((resolve) => control.on('data', (text) => started && resolve(Number(text))))
  const timer = setTimeout(end, Math.min(timeoutMs, 2 ** 31 - 1), endedBy(`${timeoutMs / 1000} s of time`))
  signal.addEventListener('abort', kill)
  start().catch((error: unknown) => {
    fault = error
    kill()
  })
  const exited = new Promise<number | null>((resolve) => {
    child.once('exit', resolve).on('error', (error) => {
      fault ??= error
      resolve(null)
    })
  })
  const exitCode = await Promise.race([exited, reported])
  over.abort()
  clearTimeout(timer)
  signal.removeEventListener('abort', kill)
  for (const stream of [control, args, info, seccomp]) stream.destroy()
  if (!reader.destroyed) output.add(restOf(fd))
  reader.destroy()
  const gone = exited.then(() => {})
  if (signal.aborted || !started) await gone
  signal.throwIfAborted()
  if (!started && limit === undefined) throw failedToBuild(bubblewrap, output.text() || String(fault ?? ''))
  return { output: output.text(), exitCode: limit === undefined ? exitCode : null, limit, gone }
}
