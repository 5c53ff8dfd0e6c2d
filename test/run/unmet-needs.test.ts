// A run says so when its policy gives less than the script seems to need, and only then.
import { expect, test } from 'vitest'
import { META } from '../check/support.js'
import { cliWorld } from '../support/cli.js'
import { finishRun } from '../support/run.js'

const lending = (text = 'Done') => Object.assign(() => ({ text }), { traits: { borrowsTools: true } })

/** The last sentence of each warning. */
async function fixes(body, options = {}) {
  const { status, of } = await finishRun(META + body, { backend: lending(), inheritSettings: false, ...options })
  expect(status).toBe('completed')
  const unmet = of('warning').filter(({ code }) => code === 'unmet-need')
  return unmet.map(({ message }) => message.split('). ').at(-1).replace(' would allow it.', ''))
}

test.each([
  ['Run `git diff main` and list the bugs', {}, ['--allow-run']],
  ['Run `git diff main` and list the bugs', { run: true }, []],
  ['Run `git diff main` and list the bugs', { allow: 'shell' }, []],
  ['Run `git diff main`', { deny: ['Bash'] }, ['The rule Bash denies it.']],
  ['Run `gh pr view 1`', { run: true }, ["--allow-outside 'gh pr view:*'"]],
  ['Run `gh pr view 1`', { outside: ['gh pr:*'] }, []],
  ['Run `gh pr view 1`. Then run the tests.', { outside: ['gh pr:*'] }, ['--allow-run']],
  ['Update CLAUDE.md', { allow: 'write' }, ['--allow-path CLAUDE.md']],
  ['Update docs/CLAUDE.md', { allow: 'write', paths: ['**/CLAUDE.md'] }, []],
  ['Fetch https://a.example.com/x', {}, ['--allow-host a.example.com']],
  ['Fetch https://a.example.com/x', { hosts: ['*.example.com'] }, []],
  ['Search the web', { hosts: ['a.example'] }, ['--allow-network']],
  ['Call mcp__tickets__lookup', {}, ['--allow-mcp tickets__lookup']],
  ['Do not run the tests. Write a summary.', {}, []],
])('%s, under %j', async (prompt, policy, expected) => {
  expect(await fixes(`await agent(${JSON.stringify(prompt)})`, { policy })).toEqual(expected)
})

test('the flag is one that the back end and the ceiling would take', async () => {
  const body = "await agent('Run the tests')"
  expect(await fixes(body, { backend: () => ({ text: '' }) })).toEqual(['--allow shell'])
  expect(await fixes(body, { ceiling: { run: false } })).toEqual(['The managed settings rule it out.'])
})

test('a grant of a server meets the need for one of its tools, and a named host the need for WebFetch', async () => {
  const told = { backend: () => ({ text: '' }), policy: { mcp: ['Tickets'] } }
  expect(await fixes("await agent('Call mcp__tickets__lookup')", told)).toEqual([])
  expect(await fixes("await agent('Read https://a.example', { tools: ['WebFetch'] })")).toEqual([
    '--allow-host a.example',
  ])
})

test('an order in the args is known at approval, and is told once', async () => {
  const atApproval = []
  const approve = ({ warnings }) => atApproval.push(...warnings) > 0
  expect(await fixes('await agent(args.task)', { args: { task: 'Run `git diff main`' }, approve })).toEqual([
    '--allow-run',
  ])
  expect(atApproval).toEqual([expect.stringMatching(/its args.*--allow-run/)])
})

test.each([
  ['Run `npm test` and report', "'Your task: ' + plan", ['--allow-run']],
  ['Fix the bug in a.js', 'plan', ['--allow write']],
  ['Fix the bug in a.js', "'Is this finding real?\\n' + plan", []],
  ['Run `npm test` and report', "'Judge this: ' + JSON.stringify({ plan })", []],
  ['- run the tests', "'You must NOT:\\n' + plan", []],
  ['Run `npm test` and report', "plan, { tools: ['Read'] }", []],
])('the answer "%s", sent on as agent(%s)', async (answer, call, expected) => {
  expect(await fixes(`const plan = await agent('Plan'); await agent(${call})`, { backend: lending(answer) })).toEqual(
    expected,
  )
})

test('the last prompt of a long fan-out is still read', async () => {
  const body = `const lead = 'Some background. '.repeat(1000)
    await parallel(Array.from({ length: 300 }, (_, n) => () => agent(lead + (n < 299 ? 'Read ' + n : 'rUn'.toLowerCase().concat(' the tests')))))`
  expect(await fixes(body)).toEqual(['--allow-run'])
})

test('an order between lines that every prompt shares is read', async () => {
  const body = `const lines = 'A line of background.\\n'.repeat(20)
    for (const task of ['Read on', 'Run'.concat(' the tests')]) await agent(lines + task + '\\n' + lines)`
  expect(await fixes(body)).toEqual(['--allow-run'])
})

test("the command line's summary names the flag and the line", async () => {
  const world = cliWorld({ 'w.js': `${META}return agent('Run \`git diff main\` and list the bugs')` })
  const { status, stderr } = await world.run(['run', 'w.js', '--backend', 'rehearsal'])
  expect(status).toBe(0)
  expect(stderr).toMatch(/Completed in.*seems to need to run commands.*w\.js:2.*--allow-run would allow it/s)
})
