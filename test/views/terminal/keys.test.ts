import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { SURVEY, worldOnHold, writeCall } from '../../support/agents-on-hold.js'
import { openTerminal } from '../../support/tmux.js'

async function survey(files = {}) {
  const world = await worldOnHold({ 'survey.js': SURVEY, ...files })
  const stdoutTo = join(world.root, 'stdout')
  const terminal = openTerminal(world, ['run', 'survey.js', '--yes'], { stdoutTo })
  await terminal.waitFor('2 running')
  return { world, terminal, stdout: () => readFileSync(stdoutTo, 'utf8') }
}

test('shows phases and agents, opens one, filters, pauses and logs, then leaves only the result on standard output', async () => {
  const { world, terminal, stdout } = await survey({ 'notes.txt': 'hello' })
  await world.answer('Look north', { toolCalls: [{ name: 'Read', input: { file_path: 'notes.txt' } }] })
  await terminal.waitFor(/north +Read .*notes\.txt/)
  const lines = Array.from({ length: 60 }, (_, line) => `finding ${line}`).join('\n')
  await world.answer('Look north', { text: lines, usage: { input: 2000, output: 485 } })
  await terminal.waitFor(/Find +1\/2 +1 running +2\.5k tok +<?\d+s/)

  terminal.press('Right', 'k', 'Enter')
  const opened = await terminal.waitFor(/Agent #0 north.*finding 0\n/s)
  expect(opened).toMatch(/Prompt\n +Look north\n\n Try 1 · answered.*\n +Read .*notes\.txt\n\n Result\n +finding 0\n/)
  terminal.press('End')
  await terminal.waitFor('finding 59')
  terminal.press('Home')
  await terminal.waitFor('Look north')
  terminal.press('PageDown')
  expect(await terminal.waitFor('finding 20')).not.toContain('Look north')
  terminal.press('PageUp')
  await terminal.waitFor('Look north')
  terminal.press('Escape')
  await terminal.waitFor('❯ ✓ #0 north')

  terminal.press('f')
  expect(await terminal.waitFor(/only running.*\n.*south.*\n\n/)).not.toContain('north')
  terminal.press('f')
  expect(await terminal.waitFor(/only done.*\n.*north.*\n\n/)).not.toContain('south')
  terminal.press('f')
  await terminal.waitFor(/north.*\n.*south/)

  terminal.press('l')
  await terminal.waitFor(/ Log ─+\n +starting to look\n\n/)
  terminal.press('l', 'Left', 'p')
  await terminal.waitFor('Paused')
  await world.answer('Look south', 'nothing')
  terminal.press('j')
  await terminal.waitFor(/summary +queued/)
  expect(world.model.requests).toHaveLength(3)
  terminal.press('p')
  await world.answer('Sum up', 'all well')

  expect(await terminal.exitStatus()).toBe(0)
  expect(JSON.parse(stdout())).toEqual({ found: [lines, 'nothing'], sum: 'all well' })
  expect(terminal.history()).toMatch(/Running survey on api.*\| starting to look\nCompleted in/s)
  expect(terminal.history()).not.toContain('Phases')
})

test('r restarts the selected agent, x stops it, and x on a phase stops the run after a question', async () => {
  const { world, terminal } = await survey()
  const first = await world.asked('Look north')
  terminal.press('r')
  await terminal.waitFor('select a running agent')
  terminal.press('Enter', 'Down', 'Up', 'r')
  await first.request.closed
  await terminal.waitFor(/north +try 2/)

  const south = await world.asked('Look south')
  terminal.press('Down', 'x')
  await south.request.closed
  await terminal.waitFor(/✗ #1 south +stopped/)
  terminal.press('r')
  await terminal.waitFor('Only a running agent can restart')

  terminal.press('Left', 'x')
  await terminal.waitFor('Stop the run?')
  terminal.press('n')
  await world.answer('Look north', 'second try')
  await terminal.waitFor('✓ #0 north')
  terminal.press('x', 'y')
  expect(await terminal.exitStatus()).toBe(130)
  expect(terminal.history()).toContain('cordon resume')
})

test('s saves the script, and replaces one only when told to', async () => {
  const { world, terminal } = await survey({ '.claude/workflows/survey.js': 'return 1' })
  const inProject = join(world.project, '.claude/workflows/survey.js')
  const personal = join(world.home, '.claude/workflows/survey.js')
  terminal.press('s', 'Enter')
  await terminal.waitFor('exists. Replace it?')
  terminal.press('n')
  await terminal.waitFor('Nothing was saved')
  expect(readFileSync(inProject, 'utf8')).toBe('return 1')

  terminal.press('s', 'Enter')
  await terminal.waitFor('exists. Replace it?')
  terminal.press('y')
  await terminal.waitFor('Saved ')
  expect(readFileSync(inProject, 'utf8')).toBe(SURVEY)
  expect(existsSync(personal)).toBe(false)

  terminal.press('s', 'Escape')
  await terminal.waitFor('Nothing was saved')
  terminal.press('s', 'Tab')
  await terminal.waitFor('as personal workflow /survey')
  terminal.press('Enter')
  await terminal.waitFor('Saved ')
  expect(readFileSync(personal, 'utf8')).toBe(SURVEY)
  terminal.press('C-c')
  expect(await terminal.exitStatus()).toBe(130)
})

test('a permission request takes y or n, but no pasted key, and no y before its end has been in sight', async () => {
  const { world, terminal } = await survey()
  await world.answer('Look north', writeCall('allowed'))
  expect(await terminal.waitFor('y allow')).toMatch(/#0 north.*Write.*allowed/s)
  terminal.tmux('set-buffer', 'n', ';', 'paste-buffer', '-p')
  terminal.press('y')
  await world.asked('Look north')
  expect(existsSync(join(world.project, 'allowed'))).toBe(true)

  await world.answer('Look south', writeCall(`${'deep/'.repeat(300)}hidden`))
  await terminal.waitFor('read to the end to allow')
  terminal.press('y', 'End')
  expect(await terminal.waitFor('y allow')).toContain('hidden')
  terminal.press('n')
  await terminal.waitFor(/south +Denied: Write/)
  expect(existsSync(join(world.project, 'deep'))).toBe(false)
  terminal.press('q', 'y')
  expect(await terminal.exitStatus()).toBe(130)
})
