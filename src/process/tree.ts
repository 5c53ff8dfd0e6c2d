// Guards against processes that an agent leaves behind: it asks all that a program has started to end, and then kills
// them. The host does so itself while it lives, and supervisor.ts when it does not.

import { spawn } from 'node:child_process'
import { closeSync, openSync, readdirSync, readFileSync, readSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { endTreeInShell, listTree, MARK } from './supervisor.js'

const LOOK_MS = 50
/** Counted in looks and not by the clock, so that a busy machine lengthens the grace. */
const LOOKS = { beforeKill: 30, inAll: 60 }

/** One program's whole process tree. */
interface ProcessTree {
  /** To be added to the program's environment. */
  mark: Record<string, string>
  /** `exited` spares the wait for the next look. */
  watch(leader: number, exited: Promise<unknown>): void
  /** Asks the tree to end, kills what is left after about two seconds, and resolves once it is gone. Never rejects. */
  end(): Promise<void>
}

function attempt<Value>(action: () => Value): Value | undefined {
  try {
    return action()
  } catch {
    return undefined
  }
}

const send = (pid: number, signal: NodeJS.Signals): unknown => attempt(() => process.kill(pid, signal))

async function endTree(identity: TreeIdentity, exited: Promise<unknown>): Promise<void> {
  let asked = new Set<number>()
  let leaderLives = true
  const leaderGone = exited.then(() => {
    leaderLives = false
  })
  for (let look = 0; look < LOOKS.inAll; look++) {
    // With no descriptor free the table cannot be read, which does not mean that it is empty.
    const found = attempt(() => findTree(identity, asked))
    if (found?.size === 0) return
    for (const pid of found ?? []) {
      if (!asked.has(pid)) send(pid, 'SIGTERM')
      if (look >= LOOKS.beforeKill) send(pid, 'SIGKILL')
    }
    asked = found ?? asked
    await Promise.race(leaderLives ? [sleep(LOOK_MS), leaderGone] : [sleep(LOOK_MS)])
  }
}

function posixTree(privateFolder: string | undefined): ProcessTree {
  const { mark, setLeader, remove } = listTree(privateFolder)
  let endProcesses = async (): Promise<void> => {}
  let ended: Promise<void> | undefined
  async function end(): Promise<void> {
    await endProcesses()
    if (privateFolder) await rm(privateFolder, { recursive: true, force: true }).catch(() => {})
    remove()
  }
  return {
    mark: { [MARK]: mark },
    watch(leader, exited) {
      setLeader(leader)
      const since = attempt(() => processEntry(leader)?.startedAt ?? 'no /proc') ?? 0
      endProcesses = async () => {
        if (since === 'no /proc') await endTreeInShell(leader, mark).catch(() => {})
        else await endTree({ leader, since, mark: `${MARK}=${mark}` }, exited)
        send(-leader, 'SIGKILL')
      }
    },
    end: () => (ended ??= end()),
  }
}

function windowsTree(): ProcessTree {
  const taskkill = join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', 'taskkill.exe')
  let watched: number | undefined
  let ended: Promise<unknown> | undefined
  return {
    mark: {},
    watch(leader, exited) {
      watched = leader
      // Windows soon gives the id of a program that has ended to another.
      void exited.then(() => {
        watched = undefined
      })
    },
    async end() {
      ended ??= new Promise((resolve) => {
        if (watched === undefined) return resolve(undefined)
        const killer = spawn(taskkill, ['/pid', String(watched), '/t', '/f'], { stdio: 'ignore', windowsHide: true })
        killer.once('exit', resolve).once('error', resolve)
      })
      await ended.catch(() => {})
    },
  }
}

/** For a program that is about to start. `privateFolder` is removed after the tree. */
export function openTree(privateFolder?: string): ProcessTree {
  return process.platform === 'win32' ? windowsTree() : posixTree(privateFolder)
}

// Finds a program's process tree in Linux's /proc, to guard against a child that leaves its process group or its
// parent. It starts no process and holds one descriptor, so it still works when the machine has no process to spare.

/** A tree is the leader's group, whatever inherited the mark in its environment, and every descendant of those. */
interface TreeIdentity {
  leader: number
  /** In clock ticks since boot. No older process can belong. */
  since: number
  /** As `NAME=value`. */
  mark: string
}

interface Entry {
  parent: number
  group: number
  startedAt: number
  zombie: boolean
}

const statBuffer = Buffer.alloc(1024)

/** `undefined` for a process that has gone or is another user's. Any other fault throws, since it hides what is there. */
function unlessOutOfSight<Value>(read: () => Value): Value | undefined {
  try {
    return read()
  } catch (error) {
    if (['ENOENT', 'ESRCH', 'EACCES', 'EPERM'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined
    throw error
  }
}

function processEntry(pid: number): Entry | undefined {
  return unlessOutOfSight(() => {
    const file = openSync(`/proc/${pid}/stat`, 'r')
    try {
      const line = statBuffer.toString('latin1', 0, readSync(file, statBuffer))
      // The program's name comes before these, and may hold spaces and brackets.
      const fields = line.slice(line.lastIndexOf(') ') + 2).split(' ', 20)
      const [parent, group, startedAt] = [Number(fields[1]), Number(fields[2]), Number(fields[19])]
      return { parent, group, startedAt, zombie: fields[0] === 'Z' }
    } finally {
      closeSync(file)
    }
  })
}

/** The tree's live processes. `known` are those of an earlier look, which may since have lost their parent. */
function findTree({ leader, since, mark }: TreeIdentity, known: ReadonlySet<number>): Set<number> {
  const ours = new Set<number>()
  const parents = new Map<number, number>()
  const judged = new Set<number>()
  // Twice, because a process shows no environment while it execs, and one may fork and exit during a pass.
  for (let pass = 0; pass < 2; pass++) {
    for (const pid of readdirSync('/proc').map(Number)) {
      if (Number.isNaN(pid) || judged.has(pid)) continue
      judged.add(pid)
      const entry = processEntry(pid)
      if (!entry || entry.zombie || entry.startedAt < since) continue
      parents.set(pid, entry.parent)
      if (known.has(pid) || entry.group === leader) ours.add(pid)
      else {
        const environment = unlessOutOfSight(() => readFileSync(`/proc/${pid}/environ`))
        if (environment?.includes(mark)) ours.add(pid)
        else if (environment?.length === 0) judged.delete(pid)
      }
    }
  }
  // A set's iterator also visits what is added meanwhile.
  for (const pid of ours) for (const [child, parent] of parents) if (parent === pid) ours.add(child)
  return ours
}
