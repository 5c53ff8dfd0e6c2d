import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { loadAuthoringGuide } from '../../../src/authoring/guide.js'
import { extractScript } from '../../../src/cli/write/drafter.js'
import { worldOnHold } from '../../support/agents-on-hold.js'
import { inOrder } from '../../support/fake-model/index.js'
import { openTerminal } from '../../support/tmux.js'

const script = (body: string) => `export const meta = { name: 'drafted', description: 'A draft' }\n${body}\n`
const fenced = (body: string) => `Here it is:\n\n\`\`\`js\n${script(body)}\`\`\`\nGood luck.`

test('faults of the check and of the rehearsal go back to the author, and Tab at approval changes the task', async () => {
  const world = await worldOnHold()
  const terminal = openTerminal(world, ['write', 'count the cats', '--allow', 'shell'], { rows: 50 })
  const first = await world.answer('<task>', fenced("await import('fs')"))
  expect(first.userText).toContain(await loadAuthoringGuide())
  expect(first.userText).toContain('fewer than 10 agents')
  expect(first.tools.sort()).toEqual(['Glob', 'Grep', 'Read'])
  const second = await world.answer('<task>', fenced("return (await agent('Count')).nope.length"))
  expect(second.userText).toMatch(/<draft>.*import\('fs'\).*Line 2, column 7/s)
  const third = await world.answer('<task>', fenced("return agent('Count cats')"))
  expect(third.userText).toContain('A rehearsal with made-up answers failed at line 2')

  await terminal.waitFor('Tab change the task')
  terminal.press('Tab')
  await terminal.waitFor('Task: count the cats')
  terminal.press('C-w')
  terminal.type('dogs')
  terminal.press('Enter')
  await world.answer('<task>\ncount the dogs\n', script("return agent('Count dogs')"))
  await terminal.waitFor(/count the dogs.*Run it\?/s, terminal.history)
  terminal.press('y')
  await world.answer('Count dogs', 'seven dogs')
  expect(await terminal.exitStatus()).toBe(0)
  expect(terminal.history()).toContain('seven dogs')
})

test('a draft over the guideline is questioned once, and with nobody to approve it is printed and not run', async () => {
  const world = await worldOnHold()
  const large = "return parallel([1, 2, 3, 4, 5].map((n) => () => agent('Job ' + n)))"
  world.model.script = inOrder(fenced(large))
  await world.run(['config', 'workflowSizeGuideline=small'])
  expect(await world.run(['write', 'do', 'five', 'jobs'])).toMatchObject({ status: 0, stdout: script(large) })
  expect(world.model.requests).toHaveLength(2)
  expect(world.model.requests[1].userText).toContain('called 5 agents, and the guideline is fewer than 5')
})

test('drafting ends after four bad drafts and keeps the last, or sooner at a cap', async () => {
  const world = await worldOnHold()
  world.model.script = inOrder('I would rather chat.')
  const { status, stderr } = await world.run(['write', 'anything', '--yes'])
  expect([status, world.model.requests.length]).toEqual([2, 4])
  expect(readFileSync(/fix the last one: (\S+) \[draft-failed]/.exec(stderr)[1], 'utf8')).toBe('I would rather chat.\n')

  expect((await world.run(['write', 'anything', '--yes', '--max-tokens', '20'])).stderr).toContain('used up the cap')
  expect(world.model.requests).toHaveLength(6)
  expect(JSON.parse((await world.run(['usage', '--json'])).stdout).by.workflow).toMatchObject([
    { name: 'cordon-write', tries: 6, usage: { inputTokens: 60, outputTokens: 30 } },
  ])
  expect((await world.run(['usage'])).stdout).toMatch(/By workflow.*\n +cordon-write +6 +90 +100%/)
})

const HOLDS_A_FENCE = script('/*\n```\n*/\nreturn 1')

test.each([
  ['bare', script('return 1'), script('return 1')],
  ['bare, with a fence inside', HOLDS_A_FENCE, HOLDS_A_FENCE],
  ['fenced, with a fence inside', `\`\`\`js\n${HOLDS_A_FENCE}\`\`\``, HOLDS_A_FENCE],
  [
    'between other fences',
    `\`\`\`sh\nls\n\`\`\`\n${fenced('return 1')}\n\`\`\`sh\ncordon run\n\`\`\``,
    script('return 1'),
  ],
  ['with CRLF', fenced('return 1').replaceAll('\n', '\r\n'), script('return 1')],
  ['never closed', `\`\`\`javascript\n${script('return 1')}`, script('return 1')],
])('finds the script in a reply: %s', async (_, reply, source) => {
  expect(await extractScript(reply)).toBe(source)
})
