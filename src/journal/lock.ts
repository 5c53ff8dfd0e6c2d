// One process drives a run at a time. Each driver takes the next number in `locks/`, which only one can create, so two
// that both find the last owner dead cannot both go on.
import { randomUUID } from 'node:crypto'
import { linkSync, mkdirSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs'
import { hostname } from 'node:os'
import { join } from 'node:path'
import { CordonError } from '../contract/errors.js'
import { PRIVATE_FILE, PRIVATE_FOLDER } from './folder.js'

export interface Owner {
  pid: number
  host: string
  /** Tells the process from a later one with the same pid, where the platform says. */
  born?: string
}

/** `undefined` where there is no /proc, or no such process. */
function birthOf(pid: number): string | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'latin1')
    const [state, ...fields] = stat.slice(stat.lastIndexOf(')') + 2).split(' ')
    return state === 'Z' ? 'dead' : `${readFileSync('/proc/sys/kernel/random/boot_id', 'latin1').trim()} ${fields[18]}`
  } catch {
    return undefined
  }
}

// A run folder that was copied from another machine has no owner here.
function isAlive({ pid, host, born }: Owner): boolean {
  if (host !== hostname() || !(pid > 0)) return false
  if (born !== undefined) return birthOf(pid) === born
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}

function lastLock(runDir: string): { number: number; owner?: Owner } {
  let number = 0
  try {
    number = Math.max(0, ...readdirSync(join(runDir, 'locks')).map(Number).filter(Number.isInteger))
    const owner = JSON.parse(readFileSync(join(runDir, 'locks', String(number)), 'utf8')) as Owner
    return isAlive(owner) ? { number, owner } : { number }
  } catch {
    // There is none, or it was released, which empties it.
    return { number }
  }
}

/** The process that is driving a run, if any. */
export function liveOwner(runDir: string): Owner | undefined {
  return lastLock(runDir).owner
}

/** Makes this process the run's owner, and returns how to let go. Throws `run-busy`. */
export function lockRun(runDir: string): () => void {
  const { number, owner } = lastLock(runDir)
  if (owner) throw busy(owner)
  const folder = join(runDir, 'locks')
  const file = join(folder, String(number + 1))
  const draft = join(folder, `draft-${randomUUID()}`)
  mkdirSync(folder, { recursive: true, mode: PRIVATE_FOLDER })
  try {
    const self: Owner = { pid: process.pid, host: hostname(), born: birthOf(process.pid) }
    writeFileSync(draft, JSON.stringify(self), { mode: PRIVATE_FILE })
    linkSync(draft, file)
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === 'EEXIST' ? busy(liveOwner(runDir)) : error
  } finally {
    rmSync(draft, { force: true })
  }
  return () => {
    try {
      truncateSync(file)
    } catch {
      // The run's folder has been deleted, and the lock with it.
    }
  }
}

function busy(owner: Owner | undefined): CordonError {
  const who = owner ? `process ${owner.pid}` : 'another process'
  return new CordonError('run-busy', `The run is being driven by ${who}. Wait for it, or stop it first.`)
}
