import { execFileSync } from 'node:child_process'
import { readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import stringWidth from 'string-width'
import { expect, test } from 'vitest'
import { liveOwner } from '../../../src/journal/lock.js'
import { SURVEY, worldOnHold } from '../../support/agents-on-hold.js'
import { openTerminal } from '../../support/tmux.js'

function modesOf(terminal) {
  const [tty, ...flags] = terminal
    .tmux('display', '-p', '#{pane_tty} #{alternate_on} #{cursor_flag} #{wrap_flag}')
    .trim()
    .split(' ')
  return {
    flags: flags.join(''),
    raw: execFileSync('stty', ['-F', tty, '-a'], { encoding: 'utf8' }).includes('-icanon'),
  }
}

const AS_FOUND = { flags: '011', raw: false }

test.each(['Ctrl+C', 'SIGTERM'])('%s stops the run and restores the terminal', async (way) => {
  const world = await worldOnHold({ 'survey.js': SURVEY })
  const terminal = openTerminal(world, ['run', 'survey.js', '--yes'], { env: { CI: 'true' } })
  await terminal.waitFor('2 running')
  expect(modesOf(terminal)).toEqual({ flags: '100', raw: true })
  const { request } = await world.asked('Look north')
  if (way === 'Ctrl+C') terminal.press('C-c')
  else process.kill(liveOwner(join(world.runsDir, readdirSync(world.runsDir)[0])).pid, way)
  expect(await terminal.exitStatus()).toBe(130)
  await request.closed
  expect(modesOf(terminal)).toEqual(AS_FOUND)
})

test('Ctrl+Z gives the terminal back until fg, Ctrl+L redraws, and closing the terminal stops the run', async () => {
  const world = await worldOnHold({ 'survey.js': SURVEY })
  const terminal = openTerminal(world, ['run', 'survey.js', '--yes'], { asJob: true })
  await terminal.waitFor('2 running')
  terminal.press('C-z')
  await terminal.waitFor('suspended')
  expect(modesOf(terminal)).toEqual(AS_FOUND)
  terminal.press('Enter')
  await terminal.waitFor('2 running')

  writeFileSync(terminal.tmux('display', '-p', '#{pane_tty}').trim(), '\x1b[15;1Hstray output')
  await terminal.waitFor('stray output')
  terminal.press('C-l')
  await terminal.waitFor(/^(?!.*stray output).*2 running/s)
  terminal.close()
  expect(JSON.parse((await world.run(['wait', 'last', '--json'])).stdout).error.code).toBe('stopped')
})

test('1,000 agents with wide and hostile labels stay in their columns at every size', async () => {
  const script = `export const meta = { name: 'many\\x1b[2J', description: 'Wide' }
    log('a\\x1b]0;title\\x07b')
    return parallel(Array.from({ length: 1000 }, (_, n) => () => agent('Job ' + n, { label: 'a'.repeat(n % 2) + '注文🙂'.repeat(9) + '\\x1b[31m\\n' })))`
  const world = await worldOnHold({ 'many.js': script })
  const terminal = openTerminal(world, ['run', 'many.js', '--yes', '--concurrency', '2'])
  const first = await terminal.waitFor(/2 running.*pause/s)
  expect(first).toContain('many\\u001b[2J')
  expect(first).toContain('a\\u001b]0;title\\u0007b')
  expect(first).toContain('Large workflow')
  expect(terminal.tmux('capture-pane', '-pe')).toContain('\x1b[36m')
  terminal.press('Enter', 'End')
  await terminal.waitFor('❯ ○ #999')

  for (const [columns, rows] of [
    [80, 24],
    [160, 50],
    [50, 16],
  ]) {
    terminal.tmux('resize-window', '-x', `${columns}`, '-y', `${rows}`)
    const shown = await terminal.waitFor(new RegExp(`^(.*\\n){${rows - 3}} ─{${columns - 2}}\\n.*f filter.*\\n.*pause`))
    expect(shown.trimEnd().split('\n').slice(-2).join('')).not.toMatch(/…|restart/)
    const queued = shown.split('\n').filter((line) => line.includes('queued'))
    expect(queued.at(-1)).toContain('❯ ○ #999')
    expect(new Set(queued.map((line) => stringWidth(line.split(' queued')[0]))).size).toBe(1)
  }
  terminal.tmux('resize-window', '-x', '30', '-y', '8')
  await terminal.waitFor('Too small')
  terminal.press('C-c')
  expect(await terminal.exitStatus()).toBe(130)
  expect(terminal.history()).toContain('Large workflow')
})

test('NO_COLOR leaves no styling, and a back-off is shown', async () => {
  const world = await worldOnHold({ 'survey.js': SURVEY })
  const terminal = openTerminal(world, ['run', 'survey.js', '--yes'], { env: { NO_COLOR: '1' } })
  await world.answer('Look north', { error: 'rate-limit', headers: { 'retry-after': '200' } })
  await terminal.waitFor(/Backing off \(rate-limit\): the next try is in \dm/)
  expect(terminal.tmux('capture-pane', '-pe')).not.toContain('\x1b')
  terminal.press('C-c')
  expect(await terminal.exitStatus()).toBe(130)
})
