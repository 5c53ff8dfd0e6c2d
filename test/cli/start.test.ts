import { execFileSync } from 'node:child_process'
import { chmodSync, cpSync, mkdirSync, symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { packagePath } from '../../src/common/locations.js'
import { cliWorld, writeFiles } from '../support/cli.js'
import { openTerminal } from '../support/tmux.js'

/** A clone that counts as built, so that `npm start` leaves alone the build that other tests are using. */
function clone() {
  const world = cliWorld()
  for (const path of ['package.json', 'scripts', 'dist', 'fixtures/workflows', 'fixtures/sample-project'])
    cpSync(packagePath(path), join(world.project, path), { recursive: true })
  writeFiles(world.project, { 'dist/types/index.d.ts': '' })
  symlinkSync(packagePath('node_modules'), join(world.project, 'node_modules'))
  // A PATH with no agent CLI.
  const bin = join(world.root, 'bin')
  for (const folder of [bin, join(world.project, 'src')]) mkdirSync(folder)
  for (const name of ['node', 'npm', 'sh', 'cat', 'tmux'])
    symlinkSync(execFileSync('which', [name], { encoding: 'utf8' }).trim(), join(bin, name))
  Object.assign(world.env, { PATH: bin, npm_config_update_notifier: 'false' })
  const shell = (line: string, cwd: string) => world.run([line], { program: ['sh', '-c'], cwd })
  return { world, bin, shell }
}

const lastLine = (text: string) => text.trimEnd().split('\n').at(-1)

test('npm start shows a report, a rehearsal on real files and a readable result, and its next command works', async () => {
  const { world, shell } = clone()
  const cwd = join(world.project, 'scripts')
  const terminal = openTerminal(world, ['-s'], { program: ['npm', 'start'], cwd })
  expect(await terminal.exitStatus()).toBe(0)
  const shown = await terminal.waitFor('npm start -s --', terminal.history)
  expect(shown).toMatch(/audit\.js: ok.*review src\/auth\.js.*Result \(made up\):\n {2}\| confirmed:.*src\/notes\.js/s)
  expect(shown).not.toContain('made-up-files')
  const lines = shown.trimEnd().split('\n')
  expect(lines.filter((line) => line.length > 80)).toEqual([])
  expect(lines.length).toBeLessThan(66)
  expect(await shell(lastLine(shown), cwd)).toMatchObject({ status: 0, stdout: expect.stringContaining('Agent #0') })
})

test('in a log it is as readable, and with an agent CLI on PATH it offers a real run', async () => {
  const { world, bin, shell } = clone()
  writeFiles(bin, { codex: '#!/bin/sh\nexit 1\n' })
  chmodSync(join(bin, 'codex'), 0o755)
  const { stdout } = await shell('npm --prefix project start -s', dirname(world.project))
  expect(stdout).toContain('Result (made up):')
  expect(lastLine(stdout)).toBe('  cd project/fixtures/sample-project && npm start -s -- run audit --backend codex')
  const next = await shell(lastLine(stdout).replace('codex', 'rehearsal'), dirname(world.project))
  expect(JSON.parse(next.stdout)).toHaveProperty('confirmed')
})
