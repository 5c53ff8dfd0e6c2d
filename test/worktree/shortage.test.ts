import { expect, test, vi } from 'vitest'
import { findProject } from '../../src/git/borrowed-repository.js'
import { makeRepository } from '../support/repository.js'

const faults = vi.hoisted(() => [] as string[])

vi.mock('node:child_process', async (original) => {
  const real = await original<typeof import('node:child_process')>()
  const execFile = (...args) => {
    const code = faults.shift()
    if (code === undefined) return real.execFile(...(args as [string]))
    const error = Object.assign(new Error(`spawn git ${code}`), { code, syscall: 'spawn git' })
    // Node.js throws this one, and reports the others later.
    if (code === 'ENOMEM') throw error
    setImmediate(args.at(-1), error, Buffer.alloc(0), Buffer.alloc(0))
    return {}
  }
  return { ...real, execFile }
})

test('git is started again after a shortage, and after no other fault', async () => {
  const { cwd } = makeRepository({ a: '' })
  faults.push('EAGAIN', 'ENOMEM', 'EMFILE')
  const project = await findProject(cwd)
  expect([project.root, faults]).toEqual([cwd, []])
  faults.push('EACCES')
  await expect(project.git(['version'])).rejects.toThrow('could not start: spawn git EACCES')
})
