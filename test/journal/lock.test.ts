import { spawnSync } from 'node:child_process'
import { cpSync, readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { liveOwner, lockRun } from '../../src/journal/lock.js'
import { removeRun } from '../../src/journal/runs.js'
import { tempDir } from '../support/cli.js'

const BUSY = expect.objectContaining({ code: 'run-busy' })

/** A run whose lock is this process's, but for `changes`. */
function lockedBy(changes) {
  const runDir = tempDir()
  const file = join(runDir, 'locks', '1')
  const unlock = lockRun(runDir)
  const owner = JSON.parse(readFileSync(file, 'utf8'))
  unlock()
  writeFileSync(file, typeof changes === 'string' ? changes : JSON.stringify({ ...owner, ...changes }))
  return { runDir, file }
}

it('has one owner at a time, whose run cannot be deleted', () => {
  const runDir = tempDir()
  const unlock = lockRun(runDir)
  expect(() => lockRun(runDir)).toThrow(`process ${process.pid}`)
  expect(() => removeRun(runDir)).toThrow(BUSY)
  unlock()
  expect(liveOwner(runDir)).toBeUndefined()
  lockRun(runDir)()
  expect(readdirSync(join(runDir, 'locks'))).toEqual(['1', '2'])
})

it('is held by a live owner, also where the platform gives no time of birth', () => {
  expect(() => lockRun(lockedBy({}).runDir)).toThrow(BUSY)
  expect(() => lockRun(lockedBy({ born: undefined }).runDir)).toThrow(BUSY)
})

const deadPid = spawnSync('true').pid

it.for([
  ['a dead owner', { pid: deadPid }],
  ['a dead owner with no time of birth', { pid: deadPid, born: undefined }],
  ['an owner whose pid another process now has', { born: 'an earlier boot 17' }],
  ['a pid that means a whole group', { pid: 0, born: undefined }],
  ['half a lock', '{"pid":'],
  ['a lock that is no object', 'null'],
])('is not held by %s', ([, changes]) => {
  const { runDir } = lockedBy(changes)
  expect(liveOwner(runDir)).toBeUndefined()
  const unlock = lockRun(runDir)
  expect(liveOwner(runDir).pid).toBe(process.pid)
  unlock()
})

it.for([{ host: 'elsewhere' }, { namespace: 'pid:[1]' }])('is held from afar (%o) until it falls silent', (changes) => {
  const { runDir, file } = lockedBy({ ...changes, pid: deadPid })
  expect(() => lockRun(runDir)).toThrow('If that has died, try again')
  utimesSync(file, 0, 0)
  expect(liveOwner(runDir)).toBeUndefined()
})

it('does not hold a copy of a live run', () => {
  const copy = tempDir()
  cpSync(lockedBy({}).runDir, copy, { recursive: true })
  expect(liveOwner(copy)).toBeUndefined()
})
