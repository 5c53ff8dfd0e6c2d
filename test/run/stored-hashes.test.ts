// Keys and fingerprints are stored. These are the ones that the first release gives: never change them to make this pass.
import { expect, it } from 'vitest'
import { finishRun } from '../support/run.js'

const agentTypes = [
  { name: 'part', instructions: 'Look.', tools: ['Read', 'Bash(git diff:*)'], maxTurns: 3 },
  { name: 'ban', instructions: '', disallowedTools: ['Bash(rm:*)', 'Read(x)'] },
]
const SOURCE =
  "await agent('A'); await agent('A', { agentType: 'part' }); await agent('A', { agentType: 'ban', model: 'm', tools: ['Bash(ls)', 'Grep'] }); await agent('A', { agentType: 'Explore' })"

async function hashes(policy, source = SOURCE) {
  const plans = []
  const approve = (plan) => plans.push(plan) > 0
  const backend = Object.assign(() => ({ text: '' }), { traits: { borrowsTools: true } })
  const run = await finishRun(source, { backend, cwd: '/', policy, agentTypes, approve })
  return [plans[0].fingerprint.slice(0, 16), run.of('agent-queued').map(({ key }) => key.slice(0, 12))]
}

it.each([
  [{}, 'f6ff0196cfb89af2', ['5XrxLRx7MWOX', 'PFcPsPStajMB', 'OfOkNquMR7FP', 'sE3fyAfLRqup']],
  [
    { allow: 'write', models: ['z', 'm'] },
    '056b941b01bb2243',
    ['CI9YsyEuC634', 'et3e7APk_fuj', 'qyaZzUUCvtEi', '5-575cx3ogpq'],
  ],
  [
    { allow: 'shell', network: true },
    'e725b8bc53ae3a62',
    ['7xd92OnJiML-', 'pOR4-mBxHcrr', '9bx7xUgNXCDk', 'ukqAvBUol3db'],
  ],
])('keeps those of the policy %j, also when the later keys are there and empty', async (policy, ...released) => {
  expect(await hashes(policy)).toEqual(released)
  expect(await hashes({ ...policy, run: false, hosts: [], outside: [], paths: [], deny: [] })).toEqual(released)
})

it('tells apart calls that differ only in what they may run', async () => {
  const lists = [['Read'], ['Read', 'Bash'], ['Read', 'Bash(ls)'], ['Read', 'Bash(rm)']]
  const [, keys] = await hashes(
    { run: true },
    `for (const tools of ${JSON.stringify(lists)}) await agent('A', { tools })`,
  )
  expect(new Set(keys).size).toBe(4)
})
