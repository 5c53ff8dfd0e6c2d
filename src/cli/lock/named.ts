// The lock that `--locked` names, or that a resumed run was held to.
import { resolve } from 'node:path'
import type { RunStarted } from '../../contract/events.js'
import type { LockTerms } from '../../contract/lock.js'
import { type LockSource, parseLock, readLockFile } from '../../run/lock/format.js'
import { isNewLock } from '../../run/lock/hold.js'

/** A process reads a lock once. The client of a server is an agent too, and may be able to edit the file. */
const sources = new Map<string, Promise<LockSource>>()

export interface NamedLock {
  terms: LockTerms
  source?: LockSource
  /** The earlier attempt ran under other terms, so its policy and limits give way. */
  isNew: boolean
}

export async function findLock(path: string | undefined, cwd: string, earlier?: RunStarted): Promise<NamedLock> {
  if (path === undefined) return { terms: earlier?.lock as LockTerms, isNew: false }
  if (!sources.has(path)) sources.set(path, readLockFile(path))
  const { text, file } = await (sources.get(path) as Promise<LockSource>)
  const terms = await parseLock({ text, file: path }, cwd)
  return { terms, source: { text, file: file && resolve(file) }, isNew: !earlier || isNewLock(terms, earlier) }
}
