// Guards against an agent's private files being read by other users, or left behind by a kill. A folder is its owner's
// alone, and is swept only once the process in its name has gone.

import { createHash } from 'node:crypto'
import { chmodSync, lstatSync, mkdtempSync, readdirSync, readlinkSync, rmSync } from 'node:fs'
import { mkdir, mkdtemp, readdir, realpath, rm } from 'node:fs/promises'
import { hostname, tmpdir } from 'node:os'
import { join } from 'node:path'
import { cacheHome } from '../common/locations.js'
import { messageOf } from '../common/text.js'
import { cordonError } from '../contract/errors.js'
import type { AgentProcess } from './start.js'

const SEPARATOR = Buffer.from('/')
const sweeps = new Map<string, Promise<void>>()

/**
 * A new private folder, named for this process so that a later one can sweep it after a kill. It is in the cache and
 * not the temporary folder, to which agents' own sandboxes commonly let them write.
 */
export async function makeScratch(): Promise<string> {
  const parent = join(cacheHome(), 'worktrees')
  try {
    await mkdir(parent, { recursive: true, mode: 0o700 })
    if (!sweeps.has(parent)) sweeps.set(parent, sweep(parent))
    await sweeps.get(parent)
    return await realpath(await mkdtemp(join(parent, `${processSpace()}-${process.pid}-`)))
  } catch (error) {
    const fix = 'Point XDG_CACHE_HOME at a folder that you can write to.'
    throw cordonError('worktree-failed', `Cannot make a folder in ${parent}: ${messageOf(error)}. ${fix}`)
  }
}

export async function removeScratch(folder: string): Promise<void> {
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true, maxRetries: 3 })
  // Some build tools leave read-only folders behind.
  await remove().catch(() => {
    makeWritable(folder)
    return remove()
  })
}

/** Opens a folder and all below it to their owner, so that they can be deleted. It follows no link. */
export function makeWritable(folder: string | Buffer): void {
  if (!lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) return
  chmodSync(folder, 0o700)
  for (const name of readdirSync(folder, 'buffer')) makeWritable(Buffer.concat([Buffer.from(folder), SEPARATOR, name]))
}

async function sweep(parent: string): Promise<void> {
  const ours = processSpace()
  const abandoned = (await readdir(parent)).filter((name) => {
    const [space, pid] = name.split('-')
    return space === ours && hasExited(Number(pid))
  })
  // Another process may be sweeping too, and what resists now is tried again by the next one.
  await Promise.allSettled(abandoned.map((name) => removeScratch(join(parent, name))))
}

/** Machines and containers can share a cache, and a process id means nothing outside its own. */
export function processSpace(): string {
  const namespace = process.platform === 'linux' ? readlinkSync('/proc/self/ns/pid') : ''
  return createHash('sha256').update(`${hostname()}\n${namespace}`).digest('hex').slice(0, 8)
}

export function hasExited(pid: number): boolean {
  try {
    process.kill(pid, 0)
    return false
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH'
  }
}

/** Lends a program an empty folder that only this user can open, and removes it when the program has gone. */
export function withPrivateFolder(start: (folder: string) => AgentProcess): AgentProcess {
  const folder = mkdtempSync(join(tmpdir(), 'cordon-agent-'))
  const remove = (): void => rmSync(folder, { recursive: true, force: true, maxRetries: 3 })
  try {
    const started = start(folder)
    const exited = started.exited.finally(remove).catch(() => started.exited)
    return { ...started, exited, end: () => started.end().then(() => exited) }
  } catch (error) {
    remove()
    throw error
  }
}
