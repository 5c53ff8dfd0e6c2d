// One process drives a run at a time. Each driver takes the next number in `locks/`, which only one can create, so two
// that both find the last owner dead cannot both go on.
import { randomUUID } from 'node:crypto'
import {
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  truncateSync,
  utimes,
  writeFileSync,
} from 'node:fs'
import { hostname } from 'node:os'
import { join } from 'node:path'
import { type CordonError, cordonError } from '../contract/errors.js'
import { PRIVATE_FILE, PRIVATE_FOLDER } from './folder.js'

interface Owner {
  pid: number
  host: string
  /** Where `pid` has its meaning: two containers can share a host name and a folder. */
  namespace?: string
  /** Tells the process from a later one with the same pid, where the platform says. */
  born?: string
  /** Of the run's folder, so that a copy of a live run has no owner. */
  inode: string
}

/** An owner touches its lock this often. One on another machine is dead when it has missed several turns. */
const HEARTBEAT_MS = 3000
const SILENCE_MS = 5 * HEARTBEAT_MS

const inodeOf = (runDir: string): string => String(statSync(runDir, { bigint: true }).ino)

function pidNamespace(): string | undefined {
  try {
    return readlinkSync('/proc/self/ns/pid')
  } catch {
    return undefined
  }
}

const isLocal = ({ host, namespace }: Owner): boolean => host === hostname() && namespace === pidNamespace()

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

function isAlive(owner: Owner, runDir: string, file: string): boolean {
  const { pid, born, inode } = owner
  if (!(pid > 0) || inode !== inodeOf(runDir)) return false
  if (!isLocal(owner)) return Math.abs(Date.now() - statSync(file).mtimeMs) < SILENCE_MS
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
    const file = join(runDir, 'locks', String(number))
    const owner = JSON.parse(readFileSync(file, 'utf8')) as Owner
    return isAlive(owner, runDir, file) ? { number, owner } : { number }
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
    const { pid } = process
    const self: Owner = { pid, host: hostname(), namespace: pidNamespace(), born: birthOf(pid), inode: inodeOf(runDir) }
    writeFileSync(draft, JSON.stringify(self), { mode: PRIVATE_FILE })
    linkSync(draft, file)
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === 'EEXIST' ? busy(liveOwner(runDir)) : error
  } finally {
    rmSync(draft, { force: true })
  }
  const heartbeat = setInterval(() => utimes(file, new Date(), new Date(), () => {}), HEARTBEAT_MS).unref()
  return () => {
    clearInterval(heartbeat)
    try {
      truncateSync(file)
    } catch {
      // The run's folder has been deleted, and the lock with it.
    }
  }
}

export function busy(owner: Owner | undefined): CordonError {
  const who = owner ? `process ${owner.pid}` : 'another process'
  const message =
    !owner || isLocal(owner)
      ? `The run is already running, in ${who}. Wait for it, or stop it first.`
      : `The run is already running, in ${who} on ${owner.host}. If that has died, try again in ${SILENCE_MS / 1000} s.`
  return cordonError('run-busy', message)
}
