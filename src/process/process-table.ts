// Finds a program's process tree in Linux's /proc, to guard against a child that leaves its process group or its
// parent. It starts no process and holds one descriptor, so it still works when the machine has no process to spare.

import { closeSync, openSync, readdirSync, readFileSync, readSync } from 'node:fs'

/** A tree is the leader's group, whatever inherited the mark in its environment, and every descendant of those. */
export interface TreeIdentity {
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

export function processEntry(pid: number): Entry | undefined {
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
export function findTree({ leader, since, mark }: TreeIdentity, known: ReadonlySet<number>): Set<number> {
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
