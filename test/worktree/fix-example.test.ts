import { execFileSync } from 'node:child_process'
import { expect, onTestFinished, test } from 'vitest'
import { cliWorld, writeFiles } from '../support/cli.js'
import { startFakeModel } from '../support/fake-model/index.js'
import { commit, git } from '../support/repository.js'

test('the shipped fix has agents fix and test on branches in worktrees, and a last one merge them', async () => {
  const world = cliWorld({
    '.gitignore': 'node_modules\n',
    'add.js': 'module.exports = (a, b) => a - b\n',
    'max.js': 'module.exports = Math.min\n',
    'test.js': "require('checker')({ add: require('./add.js')(1, 2) === 3, max: require('./max.js')(1, 2) === 2 })\n",
  })
  const { project } = world
  git(project, 'init', '-qb', 'main')
  git(project, 'config', 'user.name', 'The User')
  git(project, 'config', 'user.email', 'user@example.invalid')
  commit(project)
  writeFiles(project, {
    'node_modules/checker/index.js':
      "module.exports = (all) => { for (const name in all) console.log(all[name] ? 'ok' : 'FAIL', name) }",
  })
  // Each answer is made from what its command really printed.
  const model = await startFakeModel(({ userText, turn, toolResults: [output] }) => {
    const step = (command, answer) =>
      turn === 0 ? { toolCalls: [{ name: 'Bash', input: { command } }] } : { json: answer() }
    if (userText.includes('list the separate problems'))
      return step('node test.js', () => ({ problems: output.match(/(?<=FAIL )\w+/g) }))
    const [, name, branch] = /no other: (\w+)\n.*?(fix\/\d)/.exec(userText) ?? []
    if (name) {
      const command = `git checkout -qb ${branch} && sed -i 's/a - b/a + b/; s/min/max/' ${name}.js && node test.js && git commit -qam Fix && git rev-parse HEAD`
      const passes = () => output.includes(`ok ${name}`)
      return step(command, () => ({ branch, commit: output.split('\n').at(-1), passes: passes(), summary: '' }))
    }
    const ready = [...userText.matchAll(/^- (\w+) \((.+)\)$/gm)]
    return step(
      `${ready.map(([, id, name]) => `git merge -q --no-edit ${id} && echo ${name} && `).join('')}node test.js`,
      () => ({
        merged: output.match(/^fix\/\d$/gm),
        passes: output.endsWith('ok add\nok max'),
        summary: '',
      }),
    )
  })
  onTestFinished(() => model.close())
  const env = { ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: 'dummy-key' }
  const flags = ['--allow', 'write', '--allow-run', '--backend', 'api', '--yes', '--json']
  const { stdout } = await world.run(['run', 'fix', ...flags], { env })
  const { result, branches, warnings, denials } = JSON.parse(stdout)
  expect(result).toMatchObject({ merged: [{ problem: 'add' }, { problem: 'max' }], notMerged: [], testsPass: true })
  expect([branches.map(({ name }) => name).sort(), warnings, denials]).toEqual([['fix/1', 'fix/2'], [], []])
  expect(git(project, 'branch', '--no-merged')).toBe('')
  expect(git(project, 'log', '-1', '--format=%an', 'fix/2')).toBe('The User')
  expect(git(project, 'status', '--short')).toBe('')
  expect(String(execFileSync(process.execPath, ['test.js'], { cwd: project }))).toBe('ok add\nok max\n')
  const applied = await world.run(['apply', 'last', '--json'])
  expect(JSON.parse(applied.stdout).patches.map(({ status }) => status)).toEqual(['present', 'present'])
})
