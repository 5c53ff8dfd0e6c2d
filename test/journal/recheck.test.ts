import { existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it, vi } from 'vitest'
import { previewRun } from '../../src/run/preview.js'
import { tempDir } from '../support/cli.js'
import { bash, call, inputsWorld, together, write } from './inputs-world.js'

vi.mock('node:dns/promises', () => ({ lookup: () => Promise.reject(new Error('ENOTFOUND')) }))

it('does not make a write that was denied then and would be allowed now', async () => {
  const { run, cwd, options } = await inputsWorld({}, { policy: { allow: 'write' } })
  const source = together(call('writer', [write('out/new.txt', 'x')]))
  symlinkSync(tempDir(), join(cwd, 'out'))
  expect((await run(source)).denials).toMatchObject([{ tool: 'Write' }])
  rmSync(join(cwd, 'out'))
  mkdirSync(join(cwd, 'out'))
  expect((await previewRun(source, options)).rerun).toMatchObject([{ input: 'Write out/new.txt' }])
  expect(existsSync(join(cwd, 'out', 'new.txt'))).toBe(false)
})

it.runIf(process.platform === 'linux')('does not keep what a command made of a host that was not found', async () => {
  const { run } = await inputsWorld({}, { policy: { run: true, hosts: ['registry.invalid'] } })
  const source = together(
    call('offline', [bash('echo hello')]),
    call('tries', [bash('git ls-remote http://registry.invalid/p')]),
  )
  await run(source)
  expect(await run(source)).toMatchObject({ ran: ['tries'], why: ['a command tried to reach a host'] })
})
