import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { join } from 'node:path'

const MARK = 'CORDON_AGENT_TREE'

// A tree is the leader's group, whatever inherited the mark in its environment, and every descendant of those.
// The script waits for its input to close, which the kernel also does for a host that is killed outright.
const SCRIPT = String.raw`
read -r leader && read -r _
id=$1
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
  table | awk -v leader="$leader" -v known="$pids" '
    BEGIN { count = split(known, list); for (at = 1; at <= count; at++) ours[list[at]] = 1 }
    /^\/proc/ { split($0, path, "/"); ours[path[3]] = 1; parent[path[3]] = 0; next }
    { sub(/ \(.*\) /, " "); if ($2 ~ /^Z/) next; parent[$1] = $3; if (leader != "" && $4 == leader) ours[$1] = 1 }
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
[ -z "$leader" ] || kill -s KILL -- "-$leader"
[ -z "$2" ] || rm -rf -- "$2"
`

/** Ends one program's whole process tree: when asked, and when this process dies. */
export interface Supervisor {
  /** To be added to the program's environment. */
  mark: Record<string, string>
  watch(leader: number): void
  /** Asks the tree to end, kills what is left after about two seconds, and resolves once it is gone. */
  endTree(): Promise<void>
}

function finished(program: ReturnType<typeof spawn>): Promise<void> {
  return new Promise((resolve) => program.once('exit', () => resolve()).once('error', () => resolve()))
}

function posixSupervisor(privateFolder: string): Supervisor {
  const id = randomUUID()
  const shell = spawn('/bin/sh', ['-c', SCRIPT, 'cordon-supervisor', id, privateFolder], {
    cwd: '/',
    env: { PATH: '/usr/bin:/bin:/run/current-system/sw/bin' },
    stdio: ['pipe', 'ignore', 'ignore'],
    // Out of the terminal's group, so that the signal that kills the host does not reach it.
    detached: true,
  })
  const done = finished(shell)
  shell.stdin?.on('error', () => {})
  return {
    mark: { [MARK]: id },
    watch: (leader) => void shell.stdin?.write(`${leader}\n`),
    endTree() {
      shell.stdin?.end()
      return done
    },
  }
}

function windowsSupervisor(): Supervisor {
  const taskkill = join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', 'taskkill.exe')
  let watched: number | undefined
  let done: Promise<void> | undefined
  return {
    mark: {},
    watch(leader) {
      watched = leader
    },
    async endTree() {
      if (watched === undefined) return
      done ??= finished(spawn(taskkill, ['/pid', String(watched), '/t', '/f'], { stdio: 'ignore', windowsHide: true }))
      await done
    },
  }
}

/** `privateFolder` is removed after the tree. */
export function startSupervisor(privateFolder = ''): Supervisor {
  return process.platform === 'win32' ? windowsSupervisor() : posixSupervisor(privateFolder)
}
