// One bubblewrap for one command. An overlay goes stale when the folder below it changes, so no wall is kept.
import { type ChildProcess, spawn } from 'node:child_process'
import { chmodSync, closeSync, constants, openSync, writeFileSync } from 'node:fs'
import { Socket } from 'node:net'
import type { Duplex } from 'node:stream'
import { failedToBuild, unavailable } from './bubblewrap.js'
import type { Command, WallLimits } from './contract.js'
import { endedBy, inUnits, poll, processCheck } from './limits.js'
import { collectOutput } from './output.js'
import { seccompFilter } from './seccomp.js'

/** Where a command finds the wall's own files. */
export const INSIDE = '/run/cordon'

const ISOLATION = [
  // Root would otherwise keep its capabilities, and anyone could gain them in a further user namespace.
  ...['--unshare-all', '--unshare-user', '--disable-userns', '--cap-drop', 'ALL'],
  // With bubblewrap as the first process, /proc/1/exe would lead to a file of the host's on a writable mount.
  ...['--die-with-parent', '--new-session', '--as-pid-1'],
]

// The first process. It says that the wall stands, and waits for the host's word, so a host that died while the wall
// was being built starts nothing. When it ends, the kernel ends every other process in the wall.
const FIRST_PROCESS = `
[ -z "$3" ] || (cd / && exec "$3" -e "$4") || exit
exec 7>&-
unset NODE_CHANNEL_FD NODE_CHANNEL_SERIALIZATION_MODE
echo >&6 && read -r _ <&6 || exit
exec </dev/null 2>/dev/null 6>&-
ulimit -c 0 -f "$1"
ulimit -u "$2"
"$BASH" --norc -c '. ${INSIDE}/prelude; eval "$(<${INSIDE}/command)"' bash 2>&1
exit`

export interface Launch {
  bubblewrap: string
  mounts: string[]
  env: Record<string, string>
  /** A named pipe. Node's own pipes are sockets, which `> /dev/stderr` cannot open. */
  pipe: string
  limits: WallLimits
  /** A Node.js program to run inside before the command, with a channel to the host. */
  helper?: { node: string; source: string; attach(child: ChildProcess): Promise<void> }
  /** Called once the wall stands. Its files can be opened below `root`. */
  onReady(root: string): Promise<void>
  /** Names the limit on disk space that has been passed, if any. */
  checkDisk(): Promise<string | undefined>
}

export interface Ending {
  output: string
  exitCode: number | null
  /** Says which limit ended it. */
  limit?: string
}

function openPipe(path: string): { reader: Socket; writer: number } {
  chmodSync(path, 0o600)
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK)
  return { writer: openSync(path, constants.O_WRONLY), reader: new Socket({ fd, readable: true, writable: false }) }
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

/** Resolves once every process of the command is gone. */
export async function launch(spec: Launch, { timeoutMs, signal }: Command): Promise<Ending> {
  const { bubblewrap, limits, helper } = spec
  const filter = seccompFilter()
  if (!filter) throw unavailable(`the wall is written for x64 and arm64, and this is ${process.arch}.`)
  signal.throwIfAborted()
  const { reader, writer } = openPipe(spec.pipe)
  // These two only bound what can happen between two measurements.
  const backstops = [Math.ceil((2 * Math.max(limits.diskBytes, limits.scratchBytes)) / 1024), 2 * limits.processes]
  const shell = ['bash', '--norc', '-c', FIRST_PROCESS, 'bash', ...backstops.map(String)]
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
    const attached = helper?.attach(child)
    pid = await firstPid(info)
    await Promise.all([ready, attached])
    await spec.onReady(`/proc/${pid}/root`)
    // If the machine runs out of memory all the same, the command goes first.
    writeFileSync(`/proc/${pid}/oom_score_adj`, '1000')
    started = true
    control.end('\n')
    void poll(processCheck(pid, limits), end, over.signal)
    void poll(spec.checkDisk, end, over.signal)
  }

  reader.on('data', (chunk: Buffer) => output.add(chunk) || end(endedBy(`${inUnits(limits.outputBytes)} of output`)))
  const drained = new Promise((resolve) => reader.on('error', () => {}).once('close', resolve))
  const timer = setTimeout(end, Math.min(timeoutMs, 2 ** 31 - 1), endedBy(`${timeoutMs / 1000} s of time`))
  signal.addEventListener('abort', kill)
  start().catch((error: unknown) => {
    fault = error
    kill()
  })
  const exitCode = await new Promise<number | null>((resolve) => {
    child.once('exit', resolve).on('error', (error) => {
      fault ??= error
      resolve(null)
    })
  })
  over.abort()
  clearTimeout(timer)
  signal.removeEventListener('abort', kill)
  for (const stream of [control, args, info, seccomp]) stream.destroy()
  // The pipe stays open only if the command has handed it to another agent's, over a socket in the scratch folder.
  const patience = setTimeout(() => reader.destroy(), 2000)
  await drained
  clearTimeout(patience)
  signal.throwIfAborted()
  if (!started && limit === undefined) throw failedToBuild(bubblewrap, output.text() || String(fault ?? ''))
  return { output: output.text(), exitCode: limit === undefined ? exitCode : null, limit }
}
