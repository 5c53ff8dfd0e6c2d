// The fixture and the settings here were written by version 0.1.0. Never change them to make this pass.
import { execFileSync } from 'node:child_process'
import { chmodSync, lstatSync, mkdirSync, readFileSync, statSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { openLedger } from '../../../src/run/patches/applied.js'
import { keptRun } from '../../journal/kept-run.js'
import { cliWorld, writeFiles } from '../../support/cli.js'
import { git, snapshot } from '../../support/repository.js'

/** Three worktree agents. The third failed, a resume ran it again, and the first one's patch was applied in /project. */
const RUN = 'format-1-patches'

it('resumes, verifies and applies a run of 0.1.0', async () => {
  const world = cliWorld({ 'a.txt': 'one\ntwo\nthree\nfour\nfive\nsix\nseven\n' })
  git(world.project, 'init', '-q')
  git(world.project, 'add', '.')
  // With these, the commit has the id that the run recorded.
  const signature = { NAME: 'Test', EMAIL: 'test@example.invalid', DATE: '2026-01-01T00:00:00Z' }
  const env = Object.entries(signature).flatMap(([name, value]) =>
    ['AUTHOR', 'COMMITTER'].map((who) => [`GIT_${who}_${name}`, value]),
  )
  execFileSync('git', ['commit', '-qm', 'Change'], {
    cwd: world.project,
    env: { ...world.env, ...Object.fromEntries(env) },
  })
  keptRun(RUN, world.runsDir)
  const json = async (line) => JSON.parse((await world.run([...line.split(' '), '--json'])).stdout)

  expect(await json(`diff ${RUN} --attempt 1`)).toMatchObject({ patches: [{}, {}, { failure: 'failed' }] })
  expect(await json(`apply ${RUN} --into .`)).toMatchObject({
    attempt: 2,
    patches: Array(3).fill({ status: 'applied' }),
  })
  expect(snapshot(world.project)).toEqual({ 'a.txt': 'ONE\ntwo\nthree\nfour\nfive\nsix\nSEVEN\n', 'b.txt': 'new\n' })
  expect(await json(`resume ${RUN} --here --yes --command false`)).toMatchObject({
    result: ['first done', 'last done', 'new done'],
    agents: { reused: 3, live: 0 },
  })
  expect(await json(`verify ${RUN}`)).toMatchObject({ ok: true })
  expect(await json('apply last')).toMatchObject({ attempt: 3, patches: Array(3).fill({ status: 'present' }) })
})

it('knows what 0.1.0 has applied', () => {
  const entry = (id) => ({ mode: '100644', id })
  const before = entry('2019eda923040a79f52fe4bf49e0a106f4f658ae')
  const change = { path: 'a.txt', before, after: entry('5af3fa947ccc7d26eb2a809a9ec71edc3fa87a0d') }
  const ledger = openLedger(keptRun(RUN).runDir, false)
  expect([entry('edited since'), before].map((onDisk) => ledger.hasLanded('/project', change, onDisk))).toEqual([
    true,
    false,
  ])
})

it('reads settings of 0.1.0, and changes them through a link with their mode kept', async () => {
  const world = cliWorld()
  const settings = { limits: { agents: 40 }, reuse: 'independent', policy: { models: ['haiku', 'sonnet'] } }
  const [link, file] = [join(world.home, '.config/cordon/settings.json'), join(world.home, 'dotfiles/cordon.json')]
  writeFiles(world.home, { [file]: `${JSON.stringify(settings, null, 2)}\n` })
  chmodSync(file, 0o644)
  mkdirSync(join(link, '..'), { recursive: true })
  symlinkSync(file, link)
  expect(await world.run(['config', 'limits.agents=50'])).toMatchObject({ status: 0 })
  expect((await world.run(['config'])).stdout).toMatch(/reuse +independent/)
  expect(JSON.parse(readFileSync(file, 'utf8'))).toEqual({ ...settings, limits: { agents: 50 } })
  expect([lstatSync(link).isSymbolicLink(), statSync(file).mode & 0o777]).toEqual([true, 0o644])
})
