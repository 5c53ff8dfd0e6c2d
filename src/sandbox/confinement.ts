// Guards against a script that breaks out of V8 or isolated-vm. Its process has no environment, no JIT, Node's
// permission model, a cap on memory and, where bubblewrap works, no network or files. The layers are independent, so
// that one flaw is not enough.

import { dirname, join } from 'node:path'
import { packagePath } from '../common/locations.js'
import type { ContainmentLayer } from '../contract/outcome.js'
import type { Runtime } from './runtime.js'

/** What decides how a sandbox is started. */
export interface SandboxSpec extends Runtime {
  memoryMb: number
  /** Where bubblewrap is, if it is installed. */
  bubblewrap?: string
}

export interface Confinement {
  command: string[]
  env: Record<string, string>
  layers: ContainmentLayer[]
}

// Room for Node itself, the validator's isolate, and messages on their way.
const PROCESS_OVERHEAD_MB = 256

// The shell stays as the sandbox's parent. It kills the sandbox when descriptor 3 closes, which happens when the host
// asks or dies, however busy the script is. Its own copies of the pipes are closed, so that they end with the sandbox.
// Last it kills its whole group: bubblewrap's child, if that was still starting, and whatever a lost sandbox began.
const SUPERVISOR = `
ulimit -c 0
[ "$0" = none ] || ulimit -d "$0" || [ "$(ulimit -d)" -le "$0" ] || exit
unset PWD OLDPWD
exec 4<&0
"$@" <&4 3<&- 4<&- &
exec <&- >&- 4<&-
trap : HUP INT TERM PIPE
read -r _ <&3
kill -KILL $! 2>&-
wait $!
echo " Its status was $?." >&2
kill -s KILL -- -$$`

function nodeCommand({ node, isolatedVm, memoryMb }: SandboxSpec, programs: string): string[] {
  return [
    node,
    ...['--no-node-snapshot', '--no-warnings', '--v8-pool-size=1'],
    ...['--jitless', '--disallow-code-generation-from-strings'],
    ...['--permission', '--allow-addons', `--allow-fs-read=${programs}`, `--allow-fs-read=${isolatedVm}`],
    ...[join(programs, 'process.cjs'), isolatedVm, String(memoryMb)],
  ]
}

function bubblewrapCommand(bubblewrap: string, { node, isolatedVm }: Runtime, programs: string): string[] {
  // Without /proc the loader cannot follow a relative library path, which conda's Node.js has.
  const nodeLibraries = join(dirname(node), '../lib')
  const readable = [
    '/lib',
    '/lib64',
    '/usr/lib',
    '/usr/lib64',
    '/etc/ld.so.cache',
    nodeLibraries,
    node,
    isolatedVm,
    programs,
  ]
  return [
    ...[bubblewrap, '--unshare-all', '--die-with-parent', '--new-session', '--cap-drop', 'ALL'],
    ...readable.flatMap((path) => ['--ro-bind-try', path, path]),
    ...['--remount-ro', '/', '--chdir', '/', '--setenv', 'LD_LIBRARY_PATH', nodeLibraries, '--'],
  ]
}

/** The command that starts a sandbox inside every layer that `spec` and the platform allow. */
export function confine(spec: SandboxSpec): Confinement {
  const programs = packagePath('dist', 'sandbox')
  const layers: ContainmentLayer[] = ['isolate', 'process']
  const env = { TZ: 'UTC', LC_ALL: 'C' }
  let command = nodeCommand(spec, programs)
  // On Windows a child is in a job that ends with its parent.
  if (process.platform === 'win32') return { command, env, layers }

  // Only Linux counts mapped memory against the data limit.
  const capped = process.platform === 'linux'
  if (capped) layers.push('memory-cap')
  if (spec.bubblewrap) {
    layers.push('bubblewrap')
    command = [...bubblewrapCommand(spec.bubblewrap, spec, programs), ...command]
  }
  const capKb = capped ? String((2 * spec.memoryMb + PROCESS_OVERHEAD_MB) * 1024) : 'none'
  return { command: ['/bin/sh', '-c', SUPERVISOR, capKb, ...command], env, layers }
}
