import { execFileSync } from 'node:child_process'
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { afterAll, expect, it } from 'vitest'
import manifest from '../../package.json'
import { NODE_PINS } from '../../src/sandbox/pins.js'
import { findRuntime, PREBUILT, RUNTIME } from '../../src/sandbox/runtime.js'
import { finishRun } from '../support/run.js'

const { node, isolatedVm } = findRuntime({ cwd: '.' })
const folder = mkdtempSync(join(tmpdir(), 'cordon-runtime-'))
afterAll(() => rmSync(folder, { recursive: true }))

/** Runs a script in a copy of the package whose only isolated-vm claims to be `version`, and holds no build. */
function runBeside(version) {
  const root = join(folder, version)
  const isolatedVm = join(root, 'node_modules/isolated-vm')
  mkdirSync(isolatedVm, { recursive: true })
  writeFileSync(join(isolatedVm, 'package.json'), JSON.stringify({ version }))
  for (const path of ['dist', 'package.json']) cpSync(path, join(root, path), { recursive: true })
  for (const name of Object.keys(manifest.dependencies).filter((each) => !each.startsWith('@')))
    symlinkSync(resolve('node_modules', name), join(root, 'node_modules', name))
  const code =
    "import { runWorkflow } from 'cordon'; console.log(JSON.stringify(await runWorkflow('return 1', { backend() {} })))"
  const env = { CORDON_NODE: node, XDG_CACHE_HOME: root }
  return JSON.parse(String(execFileSync(process.execPath, ['--input-type=module', '-e', code], { cwd: root, env })))
}

it.each(['5.0.4', '7.0.0'])('refuses isolated-vm %s, which has a known escape', (version) => {
  const { status, error } = runBeside(version)
  expect([status, error.code]).toEqual(['refused', 'runtime-missing'])
  expect(error.message).toMatch(/known escape.*cordon setup.*setUpRuntime/)
})

it('says why a later isolated-vm does not start, and falls back to nothing', () => {
  const { status, error } = runBeside('7.10.0')
  expect([status, error.code]).toEqual(['refused', 'sandbox-unavailable'])
  expect(error.message).toContain('has no build')
})

it('pins the version that it checks for', () => {
  expect(manifest.optionalDependencies).toEqual({ 'isolated-vm': RUNTIME.isolatedVmVersion })
})

it('knows the platforms for which isolated-vm comes built, and has a Node.js for each', () => {
  expect(readdirSync(join(isolatedVm, 'prebuilds')).sort()).toEqual(PREBUILT)
  expect(Object.keys(NODE_PINS).sort()).toEqual(PREBUILT)
})

it('refuses a named Node.js that is not one', async () => {
  const { error } = await finishRun('return 1', { sandbox: { node: '/bin/true' } })
  expect(error).toMatchObject({ code: 'runtime-missing', message: expect.stringContaining('/bin/true') })
})
