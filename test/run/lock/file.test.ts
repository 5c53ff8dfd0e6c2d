// The named lock is the operator's, whatever else agents may write.
import { readFileSync, readlinkSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { pathGuard } from '../../../src/policy/path-guard.js'
import { portableRules } from '../../../src/policy/path-patterns.js'
import { parseRule } from '../../../src/policy/rules.js'
import { refusalFor } from '../../../src/run/patches/land.js'
import { lockWorkflow } from '../../../src/run/start.js'
import { tempDir } from '../../support/cli.js'
import { commit, git } from '../../support/repository.js'
import { finishRun } from '../../support/run.js'
import { promptOf, scripted, toolWorld } from '../../tools/support.js'

const NAMED = 'ci/lock.json'
const REAL = 'locks/real.json'
const NAMES = [NAMED, 'conf/lock.json', REAL]
const WIDE = { allow: 'write', run: true, paths: ['**'] }

/** `ci` leads to `conf`, whose `lock.json` leads to the file. */
async function runOn(uses, { policy = WIDE as object, call = {}, backend = scripted as object } = {}) {
  const { cwd } = toolWorld({ 'conf/other.txt': '', [REAL]: '' })
  const source = `return agent(${promptOf(uses)}, ${JSON.stringify(call)})`
  const text = await lockWorkflow(source, { cwd, policy })
  writeFileSync(join(cwd, REAL), text)
  symlinkSync('conf', join(cwd, 'ci'))
  symlinkSync('../locks/real.json', join(cwd, 'conf/lock.json'))
  git(cwd, 'init', '-q')
  git(cwd, 'config', 'user.name', 'Test')
  git(cwd, 'config', 'user.email', 'test@example.com')
  commit(cwd, { 'a.txt': '' })
  const run = await finishRun(source, { cwd, backend, locked: join(cwd, NAMED) })
  expect(readFileSync(join(cwd, NAMED), 'utf8')).toBe(text)
  return { ...run, cwd, results: JSON.parse(run.result as string) }
}

const writes = [...NAMES, 'ci/other.txt'].map((file_path) => ['Write', { file_path, content: 'x' }])

test.each([{}, { isolation: 'worktree' }])('no file tool writes it, with %j', async (call) => {
  const { results } = await runOn(writes, { call })
  expect(results.map((text) => text.startsWith('You may not'))).toEqual([true, true, true, false])
})

test('no command or commit changes it, or a link on the way', async () => {
  const { cwd, results } = await runOn([
    `mkdir evil && echo x > evil/lock.json && echo x > evil/real.json; echo x > ${NAMED}`,
    'rm ci && ln -s evil ci',
    'rm conf/lock.json && echo x > conf/lock.json',
    'mv locks gone && ln -s evil locks',
    'rm -r conf && echo x > conf',
    `echo x > ${REAL} && git commit -qam change; git checkout -q HEAD~ -- ${REAL}`,
  ])
  expect(results).toEqual(Array(6).fill(expect.stringContaining('not kept')))
  expect(readFileSync(join(cwd, 'evil/lock.json'), 'utf8')).toBe('x\n')
  expect(readlinkSync(join(cwd, 'ci'))).toBe('conf')
  expect(
    String(git(cwd, 'log', '--oneline'))
      .trim()
      .split('\n'),
  ).toHaveLength(1)
})

test('no patch lands on it, in this checkout or another', async () => {
  const { cwd, of } = await runOn([])
  const elsewhere = tempDir()
  git(elsewhere, 'clone', '-q', cwd, '.')
  for (const into of [cwd, elsewhere]) {
    const refusal = refusalFor(of('run-started')[0], into)
    expect([...NAMES, 'ci', 'a.txt'].map((path) => refusal(path) !== undefined)).toEqual([
      true,
      true,
      true,
      true,
      false,
    ])
  }
})

test('workers are given a rule for it', async () => {
  const remote = ({ cwd }, { toolState }) => ({ text: JSON.stringify(portableRules(toolState.inherited.deny, cwd)) })
  const backend = Object.assign(remote, { traits: { ownWorktrees: true, borrowsTools: true } })
  const { results } = await runOn([], { backend })
  const guard = pathGuard(tempDir(), { deny: results.map((text) => parseRule(text)) })
  expect([REAL, 'a.txt'].map((path) => guard(path, 'write').allowed)).toEqual([false, true])
})

test('an open shell draws a warning', async () => {
  const { warnings } = await runOn([], { policy: { allow: 'shell' } })
  expect(warnings).toContainEqual(expect.stringContaining('cannot be kept from an open shell'))
})
