// Guards against agents that outlive a host which is killed outright. One shell serves the whole host: it keeps a list
// of the live trees until its input closes, which the kernel does however the host dies, and then ends those listed.
import { type ChildProcess, spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import type { Socket } from 'node:net'
import { shortageError } from './shortage.js'

export const MARK = 'CORDON_AGENT_TREE'
/** How long the shell waits for another tree, so that agents which run one after another share it. */
const IDLE_MS = 1000

// Each line sets a slot to a leader and a folder, or clears it. Every mark that it looks for starts with $1.
const SCRIPT = String.raw`
id=$1
slots=0
while read -r slot leader folder; do
  eval "leader_$slot=\$leader folder_$slot=\$folder"
  [ "$slot" -lt $slots ] || slots=$((slot + 1))
done
leaders=
set --
while [ $slots -gt 0 ]; do
  slots=$((slots - 1))
  eval "leader=\$leader_$slots folder=\$folder_$slots"
  [ -z "$leader" ] || leaders="$leaders $leader"
  [ -z "$folder" ] || set -- "$@" "$folder"
done
[ -n "$leaders" ] || exit
# A trap, because the shell exits where it cannot fork.
trap 'for leader in $leaders; do [ $leader = unknown ] || kill -s KILL -- "-$leader"; done; [ $# = 0 ] || rm -rf -- "$@"' EXIT
table() {
  if [ -r /proc/self/environ ]; then
    # Twice, because a process shows no environment while it execs.
    grep -lsF "${MARK}=$id" /proc/[0-9]*/environ
    cat /proc/[0-9]*/stat
    grep -lsF "${MARK}=$id" /proc/[0-9]*/environ
  else
    ps -AEww -o pid= -o command= | awk -v id="$id" 'index($0, "${MARK}=" id) { print "/proc/" $1 }'
    ps -A -o pid= -o state= -o ppid= -o pgid=
  fi
}
tree() {
  table | awk -v leaders="$leaders " -v known="$pids" '
    BEGIN { count = split(known, list); for (at = 1; at <= count; at++) ours[list[at]] = 1 }
    /^\/proc/ { split($0, path, "/"); ours[path[3]] = 1; parent[path[3]] = 0; next }
    { sub(/ \(.*\) /, " "); if ($2 ~ /^Z/) next; parent[$1] = $3; if (index(leaders, " " $4 " ")) ours[$1] = 1 }
    END {
      do { grew = 0; for (pid in parent) if (!(pid in ours) && (parent[pid] in ours)) ours[pid] = grew = 1 } while (grew)
      for (pid in ours) if (pid in parent) printf "%s ", pid
    }'
}
pids=
round=0
while asked=$pids && pids=$(tree) && [ -n "$pids" ] && [ $round -lt 60 ]; do
  for pid in $pids; do case " $asked" in *" $pid "*) ;; *) kill -s TERM $pid ;; esac; done
  [ $round -lt 30 ] || kill -s KILL $pids
  round=$((round + 1))
  sleep 0.05
done
`

/** A tree's place on the supervisor's list. */
export interface Listing {
  /** The value of `MARK` for the program's environment. */
  mark: string
  setLeader(leader: number): void
  /** For when the tree is gone. */
  remove(): void
}

let hostId = ''
/** By slot, the rest of its line. */
const listed = new Map<number, string>()
let trees = 0
let supervisor: ChildProcess | undefined
let idleTimer: NodeJS.Timeout | undefined

function startShell(markPrefix: string): ChildProcess {
  const shell = spawn('/bin/sh', ['-c', SCRIPT, 'cordon-supervisor', markPrefix], {
    cwd: '/',
    env: { PATH: '/usr/bin:/bin:/run/current-system/sw/bin' },
    stdio: ['pipe', 'ignore', 'ignore'],
    // Out of the terminal's group, so that the signal that kills the host does not reach it.
    detached: true,
  }).on('error', () => {})
  shell.stdin?.on('error', () => {})
  if (shell.pid === undefined) throw shortageError('The supervisor of agent programs, /bin/sh,')
  return shell
}

function startSupervisor(): void {
  hostId ||= randomUUID()
  const shell = startShell(hostId)
  supervisor = shell
  shell.unref()
  ;(shell.stdin as Socket).unref?.()
  for (const [slot, line] of listed) shell.stdin?.write(`${slot} ${line}\n`)
  shell.once('exit', () => {
    if (supervisor !== shell) return
    supervisor = undefined
    try {
      if (listed.size > 0) startSupervisor()
    } catch {
      // The next program to start tries again.
    }
  })
}

function dismissSupervisor(): void {
  supervisor?.stdin?.end()
  supervisor = undefined
}

/** Lists a tree that is about to start. Throws when no supervisor can be had, so that nothing runs without one. */
export function listTree(privateFolder = ''): Listing {
  clearTimeout(idleTimer)
  if (!supervisor) startSupervisor()
  let slot = 0
  while (listed.has(slot)) slot++
  // Cut at a line break, the path would name another folder.
  const folder = privateFolder.includes('\n') ? '' : privateFolder
  const setLeader = (leader: number | 'unknown'): void => {
    listed.set(slot, `${leader} ${folder}`)
    supervisor?.stdin?.write(`${slot} ${leader} ${folder}\n`)
  }
  setLeader('unknown')
  return {
    mark: `${hostId}.${trees++}.`,
    setLeader,
    remove() {
      listed.delete(slot)
      supervisor?.stdin?.write(`${slot}\n`)
      if (listed.size === 0) idleTimer = setTimeout(dismissSupervisor, IDLE_MS).unref()
    },
  }
}

/** Ends one tree now, in a shell of its own, for a system with no /proc. */
export async function endTreeInShell(leader: number, mark: string): Promise<void> {
  const shell = startShell(mark)
  shell.stdin?.end(`0 ${leader}\n`)
  await new Promise((resolve) => shell.once('exit', resolve))
}
