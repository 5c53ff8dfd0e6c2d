import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { cliWorld, writeFiles } from '../support/cli.js'
import { byTurn, startFakeModel } from '../support/fake-model/index.js'
import { commit, git, snapshot } from '../support/repository.js'

const bash = (command: string) => ({ toolCalls: [{ name: 'Bash', input: { command } }] })

async function withModel(files, script) {
  const world = cliWorld(files)
  const model = await startFakeModel(script)
  onTestFinished(() => model.close())
  const env = { ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: 'dummy-key' }
  return {
    ...world,
    model,
    runOnApi: (...args) => world.run([...args, '--backend', 'api', '--yes', '--json'], { env }),
  }
}

test("the shipped review reads the branch's diff, runs the tests and refutes its findings, with --allow-run alone", async () => {
  const files = {
    'package.json': '{ "scripts": { "test": "node --test" } }',
    'add.js': 'exports.add = (a, b) => a + b\n',
    'add.test.js': "require('node:assert').equal(require('./add.js').add(1, 2), 3)\n",
  }
  // Each answer is made from what its command really printed.
  const world = await withModel(files, ({ userText, turn, toolResults: [output] }) => {
    const asked = /`([^`]+)`/.exec(userText)?.[1]
    const step = (command, answer) => (turn === 0 ? bash(command) : { json: answer() })
    if (userText.includes('merge-base')) {
      const lines = () => output.split('\n')
      return step(`${asked}; git diff --name-only $(${asked})`, () => ({
        mergeBase: lines()[0],
        files: lines().slice(1),
      }))
    }
    if (userText.includes('Run the tests'))
      return step('npm test > log; echo $?', () => ({
        command: 'npm test',
        outcome: output === '1' ? 'failed' : 'passed',
        detail: '',
      }))
    const finding = (title) => ({ title, line: 1, severity: 'high', evidence: output.split('\n').at(-1) })
    if (asked) return step(asked, () => ({ findings: [finding('add(1, 2) !== 3'), finding('add(1, 0) !== 1')] }))
    const claim = /"(add\(.*)"/.exec(userText)[1]
    return step(`node -p "require('./add.js').${claim}"`, () => ({ refuted: output === 'false', reason: output }))
  })
  git(world.project, 'init', '-qb', 'main')
  commit(world.project)
  git(world.project, 'checkout', '-qb', 'work')
  commit(world.project, { 'add.js': 'exports.add = (a, b) => a - b\n' })
  const before = snapshot(world.project)
  const { status, stdout } = await world.runOnApi('run', 'review', '--allow-run')
  expect(JSON.parse(stdout)).toMatchObject({
    denials: [],
    warnings: [],
    result: {
      tests: { outcome: 'failed' },
      confirmed: [{ file: 'add.js', title: 'add(1, 2) !== 3', evidence: '+exports.add = (a, b) => a - b' }],
      refuted: [{ title: 'add(1, 0) !== 1' }],
    },
  })
  expect([status, snapshot(world.project)]).toEqual([0, before])
})

test("a project's settings add denials and no grant, and the operator's denials add up", async () => {
  const policy = { run: true, hosts: ['example.com'], outside: ['touch:*', 'ls'], paths: ['**'], deny: ['Glob'] }
  const world = await withModel(
    { 'flow.js': "return agent('A')", '.claude/settings.json': JSON.stringify({ cordon: { policy } }) },
    byTurn(bash('touch x'), 'done'),
  )
  writeFiles(world.home, { '.claude/settings.json': JSON.stringify({ cordon: { policy: { deny: ['Grep'] } } }) })
  const { stderr } = await world.runOnApi('run', 'flow.js', '--deny', 'Read(a, b)', '--allow-outside', 'ls')
  expect(JSON.parse((await world.run(['show', 'last', '--json'])).stdout).policy).toEqual({
    allow: 'read',
    network: false,
    outside: ['ls'],
    deny: ['Glob', 'Grep', 'Read(a, b)'],
  })
  for (const key of ['run', 'hosts', 'outside', 'paths'])
    expect(stderr).toMatch(new RegExp(`policy.${key} in .* is ignored`))
  expect(stderr).toContain('Bash was denied 1 time: --allow-run would allow it')
  expect(existsSync(join(world.project, 'x'))).toBe(false)
})

test.each([
  [['--deny', 'git push'], 'invalid-rule'],
  [['--deny', ''], 'empty'],
  [['--allow-host', 'https://example.com'], 'invalid-rule'],
  [['--allow-run', '--command', 'cat'], 'policy-unenforceable'],
])('%j is refused before the run', async (flags, words) => {
  const world = cliWorld({ 'flow.js': "return agent('A')" })
  const backend = flags.includes('--command') ? [] : ['--backend', 'rehearsal']
  expect(await world.run(['run', 'flow.js', '--yes', ...backend, ...flags])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(words),
  })
})
