import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { liveOwner } from '../../../src/journal/lock.js'
import { SURVEY, worldOnHold, writeCall } from '../../support/agents-on-hold.js'
import { openTerminal } from '../../support/tmux.js'

const socketOf = (world, runId: string) => readFileSync(join(world.runsDir, runId, 'control'), 'utf8')

test('a background run is approved first, outlives its terminal, and is steered from other processes', async () => {
  const world = await worldOnHold({ 'survey.js': SURVEY })
  const stdoutTo = join(world.root, 'stdout')
  const terminal = openTerminal(world, ['run', 'survey.js', '--background'], { stdoutTo })
  await terminal.waitFor('Run it?')
  expect(world.model.requests).toEqual([])
  terminal.press('y')
  expect(await terminal.exitStatus()).toBe(0)
  terminal.close()
  const runId = readFileSync(stdoutTo, 'utf8').trim()
  world.stopAtEnd(runId)
  const socket = socketOf(world, runId)
  expect(statSync(dirname(socket)).mode & 0o777).toBe(0o700)
  const waiting = world.start(['wait', runId.slice(0, 6)])

  const north = await world.asked('Look north')
  expect((await world.run(['rerun', runId, 'north'])).status).toBe(0)
  await north.request.closed
  expect((await world.run(['pause', 'last'])).status).toBe(0)
  await world.answer('Look north', 'hills')
  expect((await world.run(['stop', runId, '1'])).status).toBe(0)
  expect(await world.run(['rerun', runId, 'summary'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('it is queued'),
  })
  expect(await world.run(['stop', runId, 'west'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('[unknown-agent]'),
  })
  expect((await world.run(['unpause', runId])).status).toBe(0)
  await world.answer('Sum up', 'done')

  const { status, stdout } = await waiting.done
  expect([status, JSON.parse(stdout)]).toEqual([0, { found: ['hills', null], sum: 'done' }])
  expect(await world.run(['wait', runId, '--fail-on-null'])).toMatchObject({ status: 1, stdout })
  expect(await world.run(['pause', runId])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('[run-not-live]'),
  })
  expect(existsSync(dirname(socket))).toBe(false)
})

test('a permission request goes to whoever is watching, and is denied when nobody is', async () => {
  const world = await worldOnHold({ 'survey.js': SURVEY })
  const runId = await world.background(['survey.js'])
  await world.answer('Look north', writeCall('unwatched'))
  await world.asked('Look north')

  const terminal = openTerminal(world, ['watch'])
  await terminal.waitFor(/north +Denied: Write unwatched/)
  await world.answer('Look north', writeCall('watched'))
  await terminal.waitFor('y allow')
  terminal.press('y')
  await world.answer('Look north', writeCall('abandoned'))
  await terminal.waitFor('abandoned')
  terminal.press('C-c')
  expect(await terminal.exitStatus()).toBe(0)
  await world.asked('Look north')
  expect(readdirSync(world.project)).toEqual(['survey.js', 'watched'])

  const again = openTerminal(world, ['watch', runId])
  await again.waitFor('2 running')
  again.press('x', 'y')
  await again.waitFor('2 unfinished')
  again.press('q')
  expect(await again.exitStatus()).toBe(130)
})

test('a foreground run can be watched without a terminal and stopped, even where paths are too long for a socket', async () => {
  const world = await worldOnHold({ 'survey.js': SURVEY })
  const deep = join(world.root, 'é'.repeat(60))
  mkdirSync(deep)
  Object.assign(world.env, { CORDON_HOME: deep, TMPDIR: deep })
  const running = world.start(['run', 'survey.js', '--yes'])
  await world.answer('Look north', 'hills')
  const watching = world.start(['watch'])
  await expect.poll(() => watching.output.stderr, { timeout: 90_000 }).toContain('north done')
  expect(await world.run(['stop', 'last'])).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('cordon resume'),
  })
  expect((await running.done).status).toBe(130)
  expect(await watching.done).toMatchObject({ status: 130, stdout: '' })
  expect(watching.output.stderr.match(/north done/g)).toHaveLength(1)
})

test('a killed run ends wait, can be looked through, and leaves no socket', async () => {
  const world = await worldOnHold({ 'survey.js': SURVEY })
  const runId = await world.background(['survey.js'])
  const socket = socketOf(world, runId)
  await world.answer('Look north', 'hills')
  let terminal = openTerminal(world, ['watch', runId])
  await terminal.waitFor('✓ #0 north')
  terminal.press('p')
  await terminal.waitFor('Paused')
  terminal.press('q')
  expect(await terminal.exitStatus()).toBe(0)
  expect(terminal.history()).toContain(`${runId} stays paused`)

  terminal = openTerminal(world, ['watch', runId])
  await terminal.waitFor('Paused')
  process.kill(liveOwner(join(world.runsDir, runId)).pid, 'SIGKILL')
  await terminal.waitFor(/no recorded end.*south +unfinished/s)
  terminal.press('Enter', 'Enter')
  await terminal.waitFor(/Result\n +hills/)

  const { status, stdout } = await world.run(['wait', runId, '--json'])
  expect([status, JSON.parse(stdout).error.code]).toEqual([3, 'interrupted'])
  expect(existsSync(dirname(socket))).toBe(false)
})

test('a script that is refused is refused here, and nothing is left running', async () => {
  const world = await worldOnHold({ 'bad.js': "await import('fs')", 'survey.js': SURVEY })
  const refused = await world.run(['run', 'bad.js', '--yes', '--background', '--json'])
  expect([refused.status, JSON.parse(refused.stdout).error.code]).toEqual([2, 'import-forbidden'])
  expect(await world.run(['run', 'survey.js', '--background'])).toMatchObject({ status: 2, stdout: '' })
  expect(await world.run(['watch'])).toMatchObject({ status: 2, stderr: expect.stringContaining('[unknown-run]') })
})
