import { cpSync, mkdirSync, rmSync, symlinkSync, utimesSync } from 'node:fs'
import { dirname, join } from 'node:path'
import fc from 'fast-check'
import { expect, it } from 'vitest'
import { tempDir, writeFiles } from '../support/cli.js'
import { snapshot } from '../support/repository.js'
import { follow, glob, grep, inputsWorld, plan, read, write } from './inputs-world.js'

const numRuns = Number(process.env.FUZZ_RUNS ?? 10)

const FILES = ['a.txt', 'b.txt', 'c.txt', 'sub/d.txt', 'sub/e.txt']
const file = fc.constantFrom(...FILES)
const content = fc.constantFrom('red', 'tan', 'see b.txt', 'see sub/d.txt', 'red\nsee c.txt', '\0\0\0\0')
const step = fc.oneof(
  { weight: 5, arbitrary: fc.constantFrom(...FILES, '$HERE/a.txt', '.env', 'sub').map(read) },
  { weight: 3, arbitrary: fc.constantFrom(grep('red'), grep('see'), glob('**/*.txt'), glob('sub/*'), follow) },
  { weight: 1, arbitrary: fc.tuple(file, content).map(([path, text]) => write(path, text)) },
)
const stages = fc.array(
  fc.record({
    plans: fc.array(fc.array(step, { maxLength: 3 }), { minLength: 1, maxLength: 3 }),
    usesLast: fc.boolean(),
  }),
  { minLength: 1, maxLength: 3 },
)
const edit = fc.oneof(
  { weight: 4, arbitrary: fc.tuple(fc.constant('write'), file, content) },
  fc.tuple(fc.constant('delete'), file),
  fc.tuple(fc.constant('link'), file, fc.constantFrom(...FILES, '.env')),
  fc.tuple(fc.constant('write'), fc.constantFrom('CLAUDE.md', 'sub/CLAUDE.md'), fc.constantFrom('RULE 1', 'RULE 2')),
)
const round = fc.record({ edits: fc.array(edit, { maxLength: 2 }), resumes: fc.boolean(), moves: fc.boolean() })

const scriptOf = (all) =>
  [
    'let last = []; const results = []',
    ...all.map(({ plans, usesLast }) => {
      const calls = plans.map(
        (steps) => `agent(${JSON.stringify(plan('p', ...steps))} + '\\n' + ${usesLast ? 'last' : '0'})`,
      )
      return `last = await Promise.all([${calls}]); results.push(last)`
    }),
    'return results',
  ].join('\n')

/** Every file keeps one time, and several contents have one size. */
function change(cwd, [kind, name, detail]) {
  const path = join(cwd, name)
  rmSync(path, { force: true })
  mkdirSync(dirname(path), { recursive: true })
  if (kind === 'link') symlinkSync(`${name.includes('/') ? '../' : ''}${detail}`, path)
  if (kind !== 'write') return
  writeFiles(cwd, { [name]: detail })
  utimesSync(path, 1e9, 1e9)
}

function copyOf(cwd) {
  const copy = tempDir()
  cpSync(cwd, copy, { recursive: true, verbatimSymlinks: true })
  return copy
}

it('gives what a fresh run gives, over random projects, scripts and edits', async () => {
  const world = await inputsWorld()
  const totals = { reused: 0, live: 0 }
  const check = async (start, script, rounds, canWrite) => {
    let cwd = tempDir()
    writeFiles(cwd, { '.env': 'secret', '.git/config': '[remote "origin"]\n\turl = https://example.invalid/p\n' })
    for (const each of start) change(cwd, each)
    // Agents that write side by side have one outcome only when they take turns.
    const setting = {
      policy: { allow: canWrite ? 'write' : 'read', trustProject: true },
      limits: { concurrency: canWrite ? 1 : 4 },
    }
    const source = scriptOf(script)
    const runsDir = tempDir()
    let last = await world.run(source, { ...setting, cwd, runsDir })
    for (const { edits, resumes, moves } of rounds) {
      if (moves) cwd = copyOf(cwd)
      for (const each of edits) change(cwd, each)
      const twin = copyOf(cwd)
      const fresh = await world.run(source, { ...setting, cwd: twin, runsDir: undefined, reuse: undefined })
      // A resume does not repeat what its own writers did, so only a new run can be held against a fresh one.
      last = await world.run(source, {
        ...setting,
        cwd,
        runsDir,
        resume: resumes && !canWrite ? last.runId : undefined,
      })
      expect(last.status).toBe('completed')
      expect(last.result).toEqual(fresh.result)
      expect(snapshot(cwd)).toEqual(snapshot(twin))
      if (edits.length === 0 && !canWrite) expect(last.agents.live).toBe(0)
      totals.reused += last.agents.reused
      totals.live += last.agents.live
    }
  }
  const projects = fc.array(edit, { minLength: 3, maxLength: 8 })
  await fc.assert(
    fc.asyncProperty(projects, stages, fc.array(round, { minLength: 2, maxLength: 3 }), fc.boolean(), check),
    {
      seed: Number(process.env.FUZZ_SEED ?? 17),
      numRuns,
      path: process.env.FUZZ_PATH,
      endOnFailure: true,
    },
  )
  expect(Math.min(totals.reused, totals.live)).toBeGreaterThan(numRuns / 2)
})
