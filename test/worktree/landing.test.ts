import * as fs from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { statInside } from '../../src/git/paths.js'
import { land, settleLanding, stampOfStats } from '../../src/worktree/landing.js'
import { tempDir, writeFiles } from '../support/cli.js'
import { snapshot } from '../support/repository.js'

// Each call that changes the disk passes through `before`, so that a test can fail any of them.
const disk = vi.hoisted(() => ({ before: (_name) => {} }))
vi.mock('node:fs', async (original) => {
  const real = await original<typeof fs>()
  const names = ['openSync', 'renameSync', 'linkSync', 'symlinkSync', 'mkdirSync', 'unlinkSync', 'rmSync', 'rmdirSync']
  const watched =
    (name) =>
    (...args) => {
      disk.before(name)
      return real[name](...args)
    }
  return { ...real, ...Object.fromEntries(names.map((name) => [name, watched(name)])) }
})

const OLD = { edited: 'old', 'gone/file': 'old', becomesFolder: 'old', 'becomesFile/inner': 'old', last: 'old' }
const NEW = { edited: 'new', 'made/deep/file': 'new', 'becomesFolder/inner': 'new', becomesFile: 'new', last: 'new' }

/** Lands with `fault` before each change of the disk or of the record. */
function landWith(fault) {
  const [root, from] = [tempDir(), tempDir()]
  writeFiles(root, OLD)
  writeFiles(from, NEW)
  const changes = Object.keys({ ...OLD, ...NEW }).map((path) => ({
    path,
    expected: path in OLD ? stampOfStats(statInside(root, path)) : undefined,
    source: path in NEW ? Buffer.from(join(from, path)) : undefined,
  }))
  const record = {
    kept: undefined,
    note(landing) {
      disk.before('note')
      record.kept = structuredClone(landing)
    },
    forget() {
      disk.before('forget')
      record.kept = undefined
    },
  }
  let error
  disk.before = (name) => fault(name, root)
  try {
    land(root, changes, record)
  } catch (thrown) {
    error = thrown
  }
  disk.before = () => {}
  return { root, record, error }
}

/** Fails the call with this number, and with `forGood` every later one, which leaves what a kill would. */
function failAt(point, forGood) {
  let calls = 0
  return () => {
    if (++calls === point || (forGood && calls > point)) throw new Error('It broke')
  }
}

test.for([false, true])('lands all or nothing, wherever it fails (for good: %s)', (forGood) => {
  let points = 0
  expect(snapshot(landWith(() => points++).root)).toEqual(NEW)
  expect(points).toBeGreaterThan(20)
  for (let point = 1; point <= points; point++) {
    const { root, record, error } = landWith(failAt(point, forGood))
    if (error && !forGood) expect(snapshot(root)).toEqual(OLD)
    expect(['old', 'new']).toContain(snapshot(root).edited)
    if (record.kept) settleLanding(record.kept, record)
    expect(snapshot(root)).toEqual(error ? OLD : NEW)
    if (error) expect(fs.existsSync(join(root, 'made'))).toBe(false)
  }
})

test('lands without hard links', () => {
  const noLinks = (name) => {
    if (name === 'linkSync') throw new Error('EPERM')
  }
  expect(snapshot(landWith(noLinks).root)).toEqual(NEW)
})

test('writes over no edit that the user makes meanwhile', () => {
  let edited = false
  const { root, error } = landWith((name, folder) => {
    if (name !== 'renameSync' || edited) return
    edited = true
    fs.writeFileSync(join(folder, 'last'), 'just saved')
  })
  expect(error.message).toContain('last cannot be written: it changed')
  expect(snapshot(root)).toEqual({ ...OLD, last: 'just saved' })
})

test('undoes no edit that the user makes after a kill', () => {
  let notes = 0
  const { root, record } = landWith((name) => {
    if (name === 'note') notes++
    if (notes === 3) throw new Error('Killed')
  })
  const since = { edited: 'edited since', 'made/deep/file': 'edited since' }
  writeFiles(root, since)
  settleLanding(record.kept, record)
  expect(snapshot(root)).toEqual({ ...OLD, ...since })
})
