// Guards against a command that forks, swells or fills the disk. The kernel's own limits do not serve: the one on
// processes does not bind root, the one on address space breaks Node.js, Go and the JVM, and an ordinary user may have
// no control group. So the host measures, and ends the command.

import { readdirSync, readFileSync, statfsSync } from 'node:fs'
import { totalmem } from 'node:os'
import { setTimeout } from 'node:timers/promises'
import { entriesOf, lstatOf, pacer } from '../common/files.js'
import { statOf, tried } from '../common/peek.js'
import { MAX_OUTPUT_BYTES } from './output.js'
import type { WallLimits } from './types.js'

const GIB = 1024 ** 3
const BLOCK = 4096
const TICK_MS = 40

export const LIMITS: WallLimits = {
  outputBytes: MAX_OUTPUT_BYTES,
  memoryBytes: Math.min(8 * GIB, Math.floor(totalmem() / 2)),
  processes: 2048,
  diskBytes: 4 * GIB,
  scratchBytes: GIB,
}

export function inUnits(bytes: number): string {
  const [unit, name] = bytes >= GIB ? [GIB, 'GiB'] : bytes >= 1 << 20 ? [1 << 20, 'MiB'] : [1024, 'KiB']
  return `${Number((bytes / unit).toFixed(1))} ${name}`
}

export const endedBy = (limit: string): string => `The command was ended at its limit of ${limit}.`

/** How much a folder holds, and when any of it last changed. */
export async function measure(top: string): Promise<{ bytes: number; changedAt: number; isWhole: boolean }> {
  const pace = pacer()
  const total = { bytes: 0, changedAt: lstatOf(top)?.ctimeMs ?? 0, isWhole: true }
  for (const folders = [top]; folders.length > 0; await pace()) {
    const folder = folders.pop() as string
    for (const { name } of entriesOf(folder)) {
      const path = `${folder}/${name}`
      const stats = lstatOf(path)
      total.bytes += Math.max(BLOCK, ((stats?.blocks ?? 0) * 512) / (stats?.isFile() ? stats.nlink : 1))
      total.changedAt = Math.max(total.changedAt, stats?.ctimeMs ?? 0)
      if (stats?.isDirectory()) folders.push(path)
      if (stats ? stats.isDirectory() && (stats.mode & 0o500) !== 0o500 : path.length > 3500 || name.includes('\uFFFD'))
        total.isWhole = false
    }
  }
  return total
}

/** Watches one folder's size. Walking it is dear, so that waits until its file system has lost enough room. */
export class DiskGauge {
  bytes = 0
  private free = Number.POSITIVE_INFINITY
  private measuredAt = 0

  constructor(readonly folder: string) {}

  private room(): number {
    const { bfree, bsize, ffree } = statfsSync(this.folder)
    return bfree * bsize + (ffree < 2 ** 40 ? ffree * BLOCK : 0)
  }

  /** Has the next check walk the folder. */
  reset(): void {
    this.measuredAt = 0
  }

  async exceeds(limit: number): Promise<boolean> {
    const free = this.room()
    if (this.bytes + this.free - free > limit || Date.now() - this.measuredAt > 10_000) {
      const { bytes, isWhole } = await measure(this.folder)
      // Where part of the folder cannot be read, all that the file system has lost counts.
      this.bytes = isWhole || this.measuredAt === 0 ? bytes : Math.max(bytes, this.bytes + this.free - free)
      this.measuredAt = Date.now()
      this.free = free
    }
    this.free = Math.max(this.free, free)
    return this.bytes > limit
  }
}

const read = (path: string): string => tried(() => readFileSync(path, 'latin1')) ?? ''

const field = (text: string, name: string): number =>
  Number(new RegExp(`^${name}:\\s*(\\d+)`, 'm').exec(text)?.[1] ?? 0)

/** The size of files that are open and have no name, which no walk of a folder finds. */
function namelessBytes(proc: string, pids: string[]): number {
  const sizes = new Map<string, number>()
  for (const pid of pids) {
    for (const { name } of entriesOf(`${proc}/${pid}/fd`)) {
      // It may have been closed by now.
      const stats = statOf(`${proc}/${pid}/fd/${name}`)
      if (stats?.nlink === 0) sizes.set(`${stats.dev} ${stats.ino}`, stats.blocks * 512)
    }
  }
  return [...sizes.values()].reduce((sum, size) => sum + size, 0)
}

/** The limit that the processes in the wall's own `proc` have passed, if any. */
function passedLimit(proc: string, limits: WallLimits, thorough: boolean): string | undefined {
  const pids = readdirSync(proc).filter((name) => /^\d/.test(name))
  const tooMany = `${limits.processes} processes and threads`
  if (pids.length > limits.processes) return tooMany
  if (!thorough && pids.length > 16) return undefined
  // A process whose first thread has exited shows its memory only in the others.
  const statuses = pids.map((pid) => {
    const status = read(`${proc}/${pid}/status`)
    const thread = /^State:\sZ/m.test(status) ? entriesOf(`${proc}/${pid}/task`).at(-1)?.name : undefined
    return thread ? read(`${proc}/${pid}/task/${thread}/status`) : status
  })
  const sum = (texts: string[], ...names: string[]): number =>
    texts.reduce((total, text) => names.reduce((more, name) => more + field(text, name), total), 0)
  if (sum(statuses, 'Threads') > limits.processes) return tooMany
  const room = (limits.memoryBytes - (thorough ? namelessBytes(proc, pids) : 0)) / 1024
  if (sum(statuses, 'RssAnon', 'RssShmem', 'VmSwap') <= room) return undefined
  // Forked processes share pages. The exact count is slow, so it only confirms.
  const exact = pids.map((pid, at) => read(`${proc}/${pid}/smaps_rollup`) || (statuses[at] as string))
  const used = sum(exact, 'Pss_Anon', 'Pss_Shmem', 'SwapPss', 'RssAnon', 'RssShmem')
  return used > room ? `${inUnits(limits.memoryBytes)} of memory` : undefined
}

/** Asks `check` until it names a limit, which goes to `end`, or until `signal` aborts. */
export async function poll(
  check: (tick: number) => Promise<string | undefined> | string | undefined,
  end: (note: string) => void,
  signal: AbortSignal,
): Promise<void> {
  for (let tick = 1; !signal.aborted; tick++) {
    try {
      await setTimeout(TICK_MS, undefined, { signal })
      const limit = await check(tick)
      if (limit !== undefined && !signal.aborted) return end(endedBy(limit))
    } catch {
      // What was being read has just gone. The next round sees what is left.
    }
  }
}

export const processCheck =
  (pid: number, limits: WallLimits) =>
  (tick: number): string | undefined =>
    passedLimit(`/proc/${pid}/root/proc`, limits, tick % 6 === 0)
