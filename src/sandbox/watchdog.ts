// Some built-ins ignore the isolate's own timeout, so the script's CPU is watched from the host.
import { readFileSync } from 'node:fs'
import type { Limits } from '../contract/limits.js'

const TICK_MS = 100
/** Linux reports CPU time in hundredths of a second. */
const JIFFY_MS = 10
/** A sandbox that neither answers nor computes gets this many slices on the clock, to allow for a busy machine. */
const SLICES_OF_PATIENCE = 6
const LEAST_PATIENCE_MS = 20_000

/** The CPU time of a process and all below it. Throws where there is no /proc. */
function treeCpuMs(pid: number): number {
  const stat = readFileSync(`/proc/${pid}/stat`, 'latin1')
  const times = stat
    .slice(stat.lastIndexOf(')') + 2)
    .split(' ')
    .slice(11, 15)
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'latin1').split(' ').filter(Boolean)
  const own = times.reduce((sum, jiffies) => sum + Number(jiffies) * JIFFY_MS, 0)
  return children.reduce((sum, child) => sum + treeCpuMs(Number(child)), own)
}

/** Counts in ticks, never by the clock, so that a laptop's sleep or a stall in the host is not held against the script. */
export class Watchdog {
  /** Whether the host is waiting for an answer. */
  waiting = false
  private progressed = false
  private lastCpuMs: number | undefined
  private sliceMs = 0
  private totalMs = 0
  private silentMs = 0
  private readonly timer: NodeJS.Timeout

  constructor(
    private readonly pid: number | undefined,
    private readonly limits: Pick<Limits, 'cpuSliceMs' | 'cpuTotalMs'>,
    private readonly bite: (message: string) => void,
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
    if (this.sliceMs >= cpuSliceMs || this.silentMs >= Math.max(LEAST_PATIENCE_MS, SLICES_OF_PATIENCE * cpuSliceMs)) {
      this.bite(
        `The script, or a schema of its, computed for ${cpuSliceMs / 1000} s without waiting for an agent. Look for an endless loop or a slow pattern.`,
      )
    } else if (this.totalMs >= cpuTotalMs) {
      this.bite(`The script computed for ${cpuTotalMs / 1000} s in all. Leave heavy work to agents.`)
    }
  }

  private usedSinceLastTick(): number {
    try {
      const cpuMs = treeCpuMs(this.pid as number)
      const usedMs = Math.max(0, cpuMs - (this.lastCpuMs ?? cpuMs))
      this.lastCpuMs = cpuMs
      return usedMs
    } catch {
      return this.waiting ? TICK_MS : 0
    }
  }
}
