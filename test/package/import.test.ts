import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { ENTRY_POINTS } from '../../scripts/entry-points.mjs'
import { packagePath } from '../../src/common/locations.js'
import { cliWorld } from '../support/cli.js'
import { nodeOf } from './install.js'

const FILES = Object.keys(ENTRY_POINTS).map((name) => packagePath('dist', `${name}.js`))

test('importing every entry point starts nothing, prints nothing and leaves the process as it was', () => {
  const probe = `
    const state = () => JSON.stringify({ ...process.env, listeners: process.eventNames().map((name) => [name, process.listenerCount(name)]) })
    const before = state()
    const started = new Set()
    require('node:async_hooks').createHook({ init: (_id, type) => started.add(type) }).enable()
    for (const file of process.argv.slice(1)) require(file)
    // Node makes these idle handles itself, when node:process and node:dns are imported.
    const IDLE = ['PROMISE', 'PIPEWRAP', 'DNSCHANNEL']
    const report = { started: [...started].filter((type) => !IDLE.includes(type)), same: state() === before }
    require('node:fs').writeSync(1, JSON.stringify(report))`
  // The permission model turns any write, child process, worker or native addon into an error.
  const args = ['--permission', '--allow-fs-read=*', '--eval', probe, ...FILES]
  const { env } = cliWorld()
  const printed = execFileSync('sh', ['-c', '"$@" 2>&1', 'sh', nodeOf(24), ...args], { env, encoding: 'utf8' })
  expect(printed).toBe('{"started":[],"same":true}')
})

/** The source files and packages that these files load, now or later. */
function reach(files) {
  const found = new Set(files)
  const names = new Set()
  for (const file of found) {
    const code = readFileSync(file, 'utf8')
    for (const [, source] of code.matchAll(/^\/\/ (src\/.*)/gm)) names.add(source)
    for (const [, path] of code.matchAll(/(?:from |import |import\()"([^"]+)"/g)) {
      if (path.startsWith('.')) found.add(join(dirname(file), path))
      else names.add(path)
    }
  }
  return [...names]
}

test('no entry point reaches a front end, and the main one reaches no back end or settings', () => {
  const FRONT_END = /^(src\/(cli|mcp|conformance)\/|(commander|@modelcontextprotocol)\b)/
  expect(reach(FILES)).toEqual(expect.arrayContaining(['src/backends/temporal/coordinator.ts', 'acorn']))
  expect(reach(FILES).filter((name) => FRONT_END.test(name))).toEqual([])
  expect(reach([packagePath('dist/index.js')]).filter((name) => /^src\/(backends|workspace)\//.test(name))).toEqual([])
})
