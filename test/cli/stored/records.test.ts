import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { findRun, listStoredRuns } from '../../../src/journal/runs.js'
import { summariseRun } from '../../../src/run/stored-run.js'
import { FORMAT_1, keptRun } from '../../journal/kept-run.js'
import { flowWorld } from './world.js'

const DAY_S = 24 * 3600

/** Copies of the kept run, each last written so many days ago. */
function worldWith(ages) {
  const world = flowWorld('')
  const runs = {}
  for (const [runId, days] of Object.entries(ages)) {
    runs[runId] = keptRun(FORMAT_1, world.runsDir, runId)
    const at = Date.now() / 1000 - days * DAY_S
    utimesSync(runs[runId].file, at, at)
  }
  return { ...world, runs }
}

it('lists runs newest first, and lets no damaged run or stray file hide another', async () => {
  const { runs, runsDir, json, run } = worldWith({ old: 9, newer: 2, broken: 5 })
  runs.broken.rewrite((text) => `garbage\n${text}`)
  writeFileSync(join(runsDir, '.DS_Store'), '')
  mkdirSync(join(runsDir, 'empty'))
  expect(await json(['runs'])).toMatchObject([
    { runId: 'broken', status: 'damaged', error: { code: 'journal-damaged' } },
    { runId: 'newer', status: 'interrupted', name: 'tidy', attempts: 2, agents: { total: 5, reused: 2, failed: 1 } },
    { runId: 'old', status: 'interrupted' },
  ])
  expect((await run(['runs', '-n', '2'])).stdout).toMatch(
    /^RUN .*\nbroken +damaged +journal-damaged\nnewer +\d{4}-\d\d-\d\d \d\d:\d\d +interrupted +tidy +example +5 +1 failed, 1\.3k tokens, \$0\.0040\n$/,
  )
})

it('lists from a summary, which it trusts only while the journal is unchanged', async () => {
  const { runs, runsDir } = worldWith({ one: 1 })
  const summarise = () => summariseRun(listStoredRuns(runsDir)[0])
  const kept = join(runs.one.runDir, 'summary.json')
  await summarise()
  writeFileSync(kept, readFileSync(kept, 'utf8').replace('"tidy"', '"from the summary"'))
  expect((await summarise()).name).toBe('from the summary')
  runs.one.rewrite((text) => text.replaceAll('"tidy"', '"ydit"'))
  expect((await summarise()).name).toBe('ydit')
  writeFileSync(kept, '{"stamp":')
  expect((await summarise()).name).toBe('ydit')
})

it('finds a run by its id, by the start of only one id, or as last', () => {
  const { runsDir } = worldWith({ ab: 3, abc: 2, abd: 4 })
  expect(['ab', ' ABD ', 'last'].map((name) => findRun(runsDir, name).runId)).toEqual(['ab', 'abd', 'abc'])
  expect(() => findRun(runsDir, 'a')).toThrow('3 runs begin with "a"')
  for (const name of ['', 'x', '../runs/ab']) expect(() => findRun(runsDir, name)).toThrow('There is no run')
})

it('has an empty list and no last run before the first', async () => {
  const { json, run } = worldWith({})
  expect(await json(['runs'])).toEqual([])
  expect(await run(['resume', 'last'])).toMatchObject({ status: 2, stderr: expect.stringContaining('[unknown-run]') })
})

it('shows an attempt, an agent and a page, with untrusted text as text', async () => {
  const { runs, run, json, project } = worldWith({ one: 1 })
  runs.one.rewrite((text) => text.replaceAll(/List the|Fine\./g, '\\u001b[2J$&'))
  const [latest, first, agent, asJson, missing] = await Promise.all([
    run(['show', 'one']),
    run(['show', 'one', '--attempt', '1']),
    run(['show', 'one', '--attempt', '1', '--agent', '#0']),
    json(['show', 'one']),
    run(['show', 'one', '--agent', '5']),
    run(['show', 'one', '--html', 'run.html']),
  ])
  expect(latest.stdout).toMatch(/Status +interrupted.*#1 +reused +List +Mend a\.js.*#3 +failed.*cordon resume one/s)
  expect(first.stdout).toMatch(/Status +completed.*Result:.*Mended: naïve ✓/s)
  expect(agent.stdout).toMatch(/\| \\u001b\[2JList the files.*Try 1: rate-limit.*Try 2: .*\| \{\}.*Try 3: answered/s)
  expect(latest.stdout + first.stdout + agent.stdout).not.toContain('\x1b')
  expect(asJson).toMatchObject({ runId: 'one', status: 'interrupted', attempt: 2, args: { dir: 'src' } })
  expect(asJson.calls.map(({ status }) => status)).toEqual(['reused', 'reused', 'done', 'failed', 'done'])
  expect(missing).toMatchObject({ status: 2, stderr: expect.stringContaining('has 5 agents') })
  expect(readFileSync(join(project, 'run.html'), 'utf8')).toContain('<title>tidy')
  expect(statSync(join(project, 'run.html')).mode & 0o777).toBe(0o600)
})

it('verifies a run, and exits with 1 for one that was changed', async () => {
  const { runs, run } = worldWith({ true: 1, forged: 1 })
  runs.forged.rewrite((text) => text.split('\n\n')[0].replace('"summary":"Fine."', '"summary":"Great."'))
  expect(await run(['verify', 'true'])).toMatchObject({ status: 0, stdout: expect.stringContaining('is verified') })
  const { status, stdout } = await run(['verify', 'forged', '--json'])
  expect([status, JSON.parse(stdout).ok]).toEqual([1, false])
})

it('prunes only what it was asked to, and only with consent', async () => {
  const { runs, runsDir, run, json } = worldWith({ a: 0, b: 2, c: 8, d: 20, e: 40 })
  for (const runId of 'acde') rmSync(join(runs[runId].runDir, 'patches'), { recursive: true })
  const left = () => readdirSync(runsDir).sort().join('')
  const [unasked, dry, badAge, halfKnown] = await Promise.all([
    run(['prune']),
    json(['prune', '--older-than', '1w', '--keep', '3', '--dry-run']),
    run(['prune', '--older-than', '3m', '--yes']),
    run(['prune', 'a', 'nope', '--yes']),
  ])
  expect([unasked.status, badAge.status, halfKnown.status, left()]).toEqual([2, 2, 2, 'abcde'])
  expect(dry.map(({ runId }) => runId)).toEqual(['d', 'e'])

  mkdirSync(join(runsDir, 'killed.removed'))
  await run(['prune', '--yes'])
  expect(left()).toBe('abcd')
  await run(['prune', 'b', 'b', '--yes'])
  expect(left()).toBe('acd')
  await run(['prune', '--keep', '1', '--yes'])
  expect(left()).toBe('a')
})
