import { readFileSync } from 'node:fs'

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

/** The CPU time of a process and all below it, or `undefined` where there is no /proc. */
export function cpuMsOf(root: number | undefined): number | undefined {
  return sumOverTree(root, (pid) => {
    const stat = readFileSync(`/proc/${pid}/stat`, 'latin1')
    const times = stat
      .slice(stat.lastIndexOf(')') + 2)
      .split(' ')
      .slice(11, 15)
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
