import { existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { previewRun } from '../../src/run/preview.js'
import { tempDir } from '../support/cli.js'
import { call, inputsWorld, together, write } from './inputs-world.js'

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
