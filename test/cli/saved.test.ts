import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { cliWorld, writeFiles } from '../support/cli.js'
import { openTerminal } from '../support/tmux.js'
import { workflowNamed } from '../support/workspace.js'

test("save keeps a run's script as it ran, and list shows it beside the examples", async () => {
  const source = workflowNamed('tidy', 'return 7')
  const world = cliWorld({ 'draft.js': source, 'bad.js': 'return (', '.claude/workflows/broken.js': 'import "fs"' })
  await world.run(['run', 'draft.js', '--backend', 'rehearsal'])
  writeFiles(world.project, { 'draft.js': workflowNamed('tidy', 'return 8') })

  const saved = join(world.project, '.claude/workflows/tidy.js')
  expect(await world.run(['save', 'last'])).toMatchObject({ status: 0, stdout: `${saved}\n` })
  expect(await world.run(['save', 'draft.js'])).toMatchObject({ status: 2, stderr: expect.stringContaining('--force') })
  expect(readFileSync(saved, 'utf8')).toBe(source)
  expect(await world.run(['save', 'bad.js'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('bad.js:1:9'),
  })
  expect(await world.run(['save', 'draft.js', '--personal'])).toMatchObject({
    stdout: `${world.home}/.claude/workflows/tidy.js\n`,
    stderr: expect.stringContaining(`here its name runs ${saved}`),
  })

  const { stdout } = await world.run(['list'])
  expect(stdout).toMatch(/^broken +project +\(broken\) broken.js:1:1.*\ntidy +project +For a test/)
  expect(stdout).toMatch(/^tidy +personal +\(hidden by .*tidy\.js\)\naudit +example/m)
})

test('in a terminal, save asks before it replaces a workflow', async () => {
  const saved = '.claude/workflows/tidy.js'
  const files = { 'draft.js': workflowNamed('tidy', 'return 8'), [saved]: workflowNamed('tidy', 'return 7') }
  const world = cliWorld(files)
  for (const [key, status, kept] of [
    ['n', 2, saved],
    ['y', 0, 'draft.js'],
  ] as const) {
    const terminal = openTerminal(world, ['save', 'draft.js'])
    await terminal.waitFor('Replace what is saved as tidy?')
    terminal.press(key)
    expect(await terminal.exitStatus()).toBe(status)
    expect(readFileSync(join(world.project, saved), 'utf8')).toBe(files[kept])
  }
})

test("config shows where each value came from, writes only Cordon's file, and can switch workflows off", async () => {
  const world = cliWorld({ '.claude/settings.json': '{"workflowSizeGuideline":"large"}' })
  const { status, stderr } = await world.run(['config', 'workflowSizeGuideline=small', 'disableWorkflows=true'])
  expect(status).toBe(0)
  expect(stderr).toMatch(/workflowSizeGuideline still comes from .*project\/\.claude\/settings\.json/)
  expect(existsSync(join(world.home, '.claude'))).toBe(false)

  const shown = await world.run(['config', '--json'], { env: { CORDON_BACKEND: 'codex' } })
  expect(JSON.parse(shown.stdout)).toMatchObject({
    disableWorkflows: { value: true, source: expect.stringMatching(/cordon.settings\.json$/) },
    backend: { value: 'codex', source: 'CORDON_BACKEND' },
    'limits.agents': { value: 1000, source: 'default' },
  })
  const refused = await world.run(['run', 'audit', '--backend', 'rehearsal'])
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining('"disableWorkflows": true in') })
  expect((await world.run(['config', 'disableWorkflows='])).stdout).toBe('disableWorkflows  false  default\n')
  expect(await world.run(['config', 'size=small'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('no setting "size"'),
  })
})
