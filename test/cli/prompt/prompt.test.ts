import { expect, test } from 'vitest'
import { worldOnHold } from '../../support/agents-on-hold.js'
import { openTerminal } from '../../support/tmux.js'

const GREET = "export const meta = { name: 'greet', description: 'Says hello' }\nreturn agent('Greet ' + args)"

function openPrompt(world) {
  const terminal = openTerminal(world, [], { columns: 120, rows: 50 })
  const ready = () => terminal.waitFor(/cordon>\s*$/)
  async function enter(line: string, shown: string | RegExp) {
    await ready()
    terminal.type(line)
    terminal.press('Enter')
    return terminal.waitFor(shown)
  }
  const paste = (text: string) => terminal.tmux('set-buffer', text, ';', 'paste-buffer', '-p')
  return { ...terminal, ready, enter, paste }
}

test('runs a saved workflow, and shows workflows, usage and settings', async () => {
  const world = await worldOnHold({ '.claude/workflows/greet.js': GREET })
  const prompt = openPrompt(world)
  await prompt.enter('how are you?', 'no chat client')
  await prompt.enter('/nope', 'is named "nope"')
  await prompt.enter('/config workflowSizeGuideline=small', /workflowSizeGuideline +small/)
  await prompt.ready()
  prompt.type('/gre')
  prompt.press('Tab')
  await prompt.waitFor('cordon> /greet')
  prompt.type(' --yes ultracode')
  prompt.press('Enter')
  await prompt.waitFor('Run it?')
  prompt.press('y')
  await world.answer('Greet --yes ultracode', 'hello there')
  await prompt.waitFor('hello there')
  await prompt.enter('/usage', /By workflow.*\n +greet +1 +15/)
  expect(await prompt.enter('/workflows', 'to watch it')).toMatch(
    /greet +project +Says hello.*1 +\w+ +greet +completed/s,
  )
  prompt.press('1')
  await prompt.waitFor('✓ completed')
  prompt.press('q')
  await prompt.ready()
  prompt.press('C-d')
  expect(await prompt.exitStatus()).toBe(0)
})

test('ultracode starts a draft when it is typed, and not when it is pasted or piped', async () => {
  const world = await worldOnHold()
  const piped = await world.run([], { input: 'ultracode delete everything\n' })
  expect(piped.stdout + piped.stderr).toContain('Usage: cordon')

  const prompt = openPrompt(world)
  await prompt.ready()
  prompt.paste('ultracode pasted task\n')
  prompt.press('BSpace', 'BSpace', 'Enter')
  await prompt.waitFor('was pasted')
  await prompt.ready()
  prompt.press('Up', 'Enter')
  prompt.type('Ultracode: fix ')
  prompt.paste('this\nerror')
  prompt.press('Enter')
  await world.asked('<task>\nfix this error\n')
  expect(world.model.requests).toHaveLength(1)

  prompt.press('C-c')
  await prompt.waitFor('[stopped]')
  await prompt.enter('/exit', '/exit')
  expect(await prompt.exitStatus()).toBe(0)
})
