// What the code decides on Windows, with Node's own rules for its paths. Nothing here has run on Windows itself.
import { spawn } from 'node:child_process'
import { EventEmitter } from 'node:events'
import { afterAll, expect, test, vi } from 'vitest'
import { programFinder } from '../../src/backends/shared/program.js'
import { ruleMatcher } from '../../src/policy/path-patterns.js'
import { agentEnvironment } from '../../src/process/environment.js'
import { openTree } from '../../src/process/tree.js'

vi.mock('node:path', async (original) => (await original()).win32)
vi.mock('node:child_process', () => ({ spawn: vi.fn() }))
vi.mock('which', () => ({ default: { sync: (name) => [`C:\\npm\\${name}.CMD`] } }))

const { platform } = process
Object.defineProperty(process, 'platform', { value: 'win32' })
afterAll(() => void Object.defineProperty(process, 'platform', { value: platform }))

const PROJECT = 'C:\\work\\project'

test('an agent gets the PATH of an environment that spells it Path', () => {
  const env = { Path: `C:\\npm;${PROJECT}\\bin;C:\\Windows` }
  expect(agentEnvironment(PROJECT, [], env)).toEqual({ PATH: 'C:\\npm;C:\\Windows' })
})

test("npm's batch file for an agent CLI is refused with the reason", async () => {
  const find = programFinder({ name: 'codex', oldest: '1.0.0', npmPackage: 'codex' }, { env: { Path: 'C:\\npm' } })
  await expect(find(PROJECT)).rejects.toMatchObject({
    code: 'backend-unavailable',
    message: expect.stringMatching(/codex\.CMD is a batch file.*codex\.exe/),
  })
})

test.each(['//d/keys/**', 'D:/keys/**', 'd:\\keys\\*.txt', '//d/**/a.txt'])(
  'the rule Read(%s) names a drive',
  (specifier) => {
    const matches = ruleMatcher({ specifier }, PROJECT)
    expect(['D:\\Keys\\a.txt', 'C:\\keys\\a.txt', 'D:\\other\\b.txt'].map(matches)).toEqual([true, false, false])
  },
)

test('a live tree is ended, but not the id of a program that has gone', async () => {
  spawn.mockImplementation(() => {
    const killer = new EventEmitter()
    setImmediate(() => killer.emit('exit'))
    return killer
  })
  const [live, gone] = [openTree(), openTree()]
  const exited = Promise.resolve()
  live.watch(11, new Promise(() => {}))
  gone.watch(22, exited)
  await exited.then(() => Promise.all([live.end(), gone.end()]))
  expect(spawn.mock.calls.map(([, args]) => args)).toEqual([['/pid', '11', '/t', '/f']])
})
