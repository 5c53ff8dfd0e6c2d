// Guards against a script that never yields. Some built-ins, such as a slow regular expression, ignore the isolate's
// own timeout, so the host watches the process's CPU and kills it. The cause is named, so that an author can tell an
// endless loop from a leak.

import { readdirSync, readFileSync } from 'node:fs'
import { printableLine } from '../common/text.js'
import type { Limits } from '../contract/limits.js'
import type { ContainmentLayer, RunError } from '../contract/outcome.js'

const TICK_MS = 100
/** A sandbox that sleeps while it owes an answer gets this many slices on the clock. */
const SLICES_OF_PATIENCE = 6
const LEAST_PATIENCE_MS = 20_000
/** One that is ready to run and gets no CPU, or has been suspended, is not at fault, and gets this many times as long. */
const STARVED_PATIENCE = 60
/** A script that grows for ever spends its time collecting garbage. Once it has grown by this share of its heap, memory is the cause. */
const NEARLY_FULL = 0.6

/** Counts in ticks, never by the clock, so that a laptop's sleep or a stall in the host is not held against the script. */
export class Watchdog {
  /** Whether the host is waiting for an answer. */
  waiting = false
  private progressed = false
  private lastCpuMs: number | undefined
  private sliceMs = 0
  private totalMs = 0
  private silentMs = 0
  private asleepMs = 0
  /** Over this slice. */
  private memoryMb: { least: number; most: number } | undefined
  private readonly timer: NodeJS.Timeout

  constructor(
    private readonly pid: number | undefined,
    private readonly limits: Pick<Limits, 'cpuSliceMs' | 'cpuTotalMs' | 'memoryMb'>,
    private readonly onBreach: (error: RunError) => void,
  ) {
    this.timer = setInterval(() => this.tick(), TICK_MS).unref()
  }

  /** The script has yielded. */
  progress(): void {
    this.progressed = true
  }

  stop(): void {
    clearInterval(this.timer)
  }

  private tick(): void {
    const { cpuSliceMs, cpuTotalMs } = this.limits
    const usedMs = this.usedSinceLastTick()
    const unbroken = this.waiting && !this.progressed
    this.progressed = false
    this.totalMs += usedMs
    this.sliceMs = unbroken ? this.sliceMs + usedMs : 0
    this.silentMs = unbroken ? this.silentMs + TICK_MS : 0
    this.memoryMb = unbroken ? this.sampleMemory() : undefined
    this.asleepMs = unbroken ? this.asleepMs + (isAsleep(this.pid) ? TICK_MS : 0) : 0
    const patienceMs = Math.max(LEAST_PATIENCE_MS, SLICES_OF_PATIENCE * cpuSliceMs)
    if (this.sliceMs >= cpuSliceMs) {
      this.onBreach(this.sliceFault())
    } else if (this.asleepMs >= patienceMs) {
      this.onBreach({
        code: 'cpu-limit',
        message: `The script neither computed nor waited for an agent for ${patienceMs / 1000} s. Look for a call that blocks.`,
      })
    } else if (this.silentMs >= STARVED_PATIENCE * patienceMs) {
      this.onBreach({
        code: 'sandbox-lost',
        message: `The sandbox got too little CPU to answer in ${this.silentMs / 1000} s. Resume when the machine is less busy.`,
      })
    } else if (this.totalMs >= cpuTotalMs) {
      this.onBreach({
        code: 'cpu-limit',
        message: `The script computed for ${cpuTotalMs / 1000} s in all. Leave heavy work to agents.`,
      })
    }
  }

  private sliceFault(): RunError {
    const { cpuSliceMs, memoryMb } = this.limits
    if (this.memoryMb && this.memoryMb.most - this.memoryMb.least >= NEARLY_FULL * memoryMb)
      return outOfMemory(memoryMb)
    // Without /proc, only the time that has passed is known.
    const did = this.lastCpuMs === undefined ? 'ran' : 'computed'
    const message = `The script, or a schema of its, ${did} for ${cpuSliceMs / 1000} s without waiting for an agent. Look for an endless loop or a slow pattern.`
    return { code: 'cpu-limit', message }
  }

  private sampleMemory(): Watchdog['memoryMb'] {
    const now = memoryMbOf(this.pid)
    if (now === undefined) return this.memoryMb
    const { least = now, most = now } = this.memoryMb ?? {}
    return { least: Math.min(least, now), most: Math.max(most, now) }
  }

  private usedSinceLastTick(): number {
    const cpuMs = cpuMsOf(this.pid)
    if (cpuMs === undefined) return this.waiting ? TICK_MS : 0
    const usedMs = Math.max(0, cpuMs - (this.lastCpuMs ?? cpuMs))
    this.lastCpuMs = cpuMs
    return usedMs
  }
}

const OUT_OF_MEMORY =
  /out of memory|\boom\b|is_heap_oom|allocation failed|bad_alloc|invalid (array |table )?(size|length)/i
/** How the supervising shell reports SIGSEGV. */
const CRASHED = /status was 139\.$/m

function outOfMemory(memoryMb: number): RunError {
  return {
    code: 'memory-limit',
    message: `The script used up its ${memoryMb} MB of memory. Look for something that grows without end, or keep less of each answer.`,
  }
}

/** Why a sandbox ended before its script did. */
export function causeOfDeath(stderr: string, layers: ContainmentLayer[], memoryMb: number): RunError {
  if (OUT_OF_MEMORY.test(stderr)) return outOfMemory(memoryMb)
  if (CRASHED.test(stderr) && layers.includes('memory-cap')) {
    return {
      code: 'memory-limit',
      message:
        'The sandbox crashed, as it does when Intl objects fill the memory of its process. If the script keeps few of those, treat it as hostile, and report this as SECURITY.md says.',
    }
  }
  const message = `The sandbox process ended. ${printableLine(stderr)}`.trim()
  return { code: 'sandbox-lost', message }
}

// Guards against a sandbox that lies about what it uses: its CPU time and memory are read from the kernel, over all its
// processes.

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
function isAsleep(root: number | undefined): boolean {
  const awake = (pid: number): number =>
    readdirSync(`/proc/${pid}/task`).filter((thread) => statOf(`/proc/${pid}/task/${thread}`)[0] !== 'S').length
  return sumOverTree(root, awake) === 0
}

/** The CPU time of a process and all below it, or `undefined` where there is no /proc. */
function cpuMsOf(root: number | undefined): number | undefined {
  return sumOverTree(root, (pid) => {
    const times = statOf(`/proc/${pid}`).slice(11, 15)
    return times.reduce((sum, jiffies) => sum + Number(jiffies) * JIFFY_MS, 0)
  })
}

/** Likewise, the memory that they hold beside their programs' code. */
function memoryMbOf(root: number | undefined): number | undefined {
  return sumOverTree(
    root,
    (pid) => Number(/RssAnon:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'latin1'))?.[1] ?? 0) / 1024,
  )
}
