// Guards against a sandbox that lies about what it uses: its CPU time and memory are read from the kernel, over all its
// processes.

import { readdirSync, readFileSync } from 'node:fs'

/** Linux reports CPU time in hundredths of a second. */
const JIFFY_MS = 10

function tree(pid: number): number[] {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'latin1').split(' ').filter(Boolean)
  return [pid, ...children.flatMap((child) => tree(Number(child)))]
}

function sumOverTree(root: number | undefined, read: (pid: number) => number): number | undefined {
  try {
    return tree(root as number).reduce((sum, pid) => sum + read(pid), 0)
  } catch {
    return undefined
  }
}

/** The fields that follow a process's or thread's name, from its state on. */
function statOf(folder: string): string[] {
  const stat = readFileSync(`${folder}/stat`, 'latin1')
  return stat.slice(stat.lastIndexOf(')') + 2).split(' ')
}

/** Whether every thread of a process and all below it waits of its own accord, and none for a CPU or the disk. */
export function isAsleep(root: number | undefined): boolean {
  const awake = (pid: number): number =>
    readdirSync(`/proc/${pid}/task`).filter((thread) => statOf(`/proc/${pid}/task/${thread}`)[0] !== 'S').length
  return sumOverTree(root, awake) === 0
}

/** The CPU time of a process and all below it, or `undefined` where there is no /proc. */
export function cpuMsOf(root: number | undefined): number | undefined {
  return sumOverTree(root, (pid) => {
    const times = statOf(`/proc/${pid}`).slice(11, 15)
    return times.reduce((sum, jiffies) => sum + Number(jiffies) * JIFFY_MS, 0)
  })
}

/** Likewise, the memory that they hold beside their programs' code. */
export function memoryMbOf(root: number | undefined): number | undefined {
  return sumOverTree(
    root,
    (pid) => Number(/RssAnon:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'latin1'))?.[1] ?? 0) / 1024,
  )
}
