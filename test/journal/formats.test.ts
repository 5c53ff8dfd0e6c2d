// Every version must resume every run in fixtures/journals. Never change those files to make this pass.
import { readdirSync } from 'node:fs'
import { expect, it } from 'vitest'
import { EVENT_TYPES } from '../../src/journal/event-schema.js'
import { readHistory } from '../../src/journal/history.js'
import { readScript } from '../../src/journal/read.js'
import { JOURNAL_FORMAT } from '../../src/journal/references.js'
import { verifyRun } from '../../src/run/verify.js'
import { makeRepository } from '../support/repository.js'
import { finishRun } from '../support/run.js'
import { FORMAT_1, KEPT_RUNS, keptRun } from './kept-run.js'
import { failing } from './support.js'

it('keeps runs of the current format, with every type of event that a journal holds', () => {
  const types = readdirSync(KEPT_RUNS)
    .filter((name) => name.startsWith(`format-${JOURNAL_FORMAT}`))
    .map((name) => keptRun(name).text())
    .join('\n')
    .matchAll(/^\{"type":"([\w-]+)"/gm)
  expect(new Set(['try-progress', ...[...types].map(([, type]) => type)])).toEqual(EVENT_TYPES)
})

it.for([
  ['prefix', ['Check c.js', 'Check d.js', 'Sum up: 3 checked']],
  ['independent', ['Check c.js', 'Sum up: 3 checked']],
])('resumes format 1 under %s', async ([reuse, prompts]) => {
  const { runDir, stored, text } = keptRun(FORMAT_1)
  const before = text()
  const source = await readScript(runDir, (await readHistory(runDir)).latest.started.script.sha256)
  const outcome = await finishRun(source, { ...stored, reuse, backend: failing(), cwd: makeRepository({}).cwd })
  expect(outcome.prompts).toEqual(prompts)
  expect(outcome.result).toEqual({
    files: ['a.js', 'b.js', 'c.js', 'd.js'],
    fix: 'Mended: naïve ✓',
    summary: 'answer to Sum up: 3 checked',
  })
  expect(outcome.patches).toMatchObject([{ files: ['a.js'], path: 'patches/1-1.patch' }])
  expect(text().startsWith(before)).toBe(true)
})

it('verifies format 1', async () => {
  expect(await verifyRun(keptRun(FORMAT_1).runDir)).toMatchObject([
    { attempt: 1, calls: 6, endingChecked: true, mismatch: undefined },
    { attempt: 2, calls: 5, endingChecked: false, mismatch: undefined },
  ])
})

it('resumes and verifies format 2', async () => {
  const { runDir, stored } = keptRun('format-2')
  const source = await readScript(runDir, (await readHistory(runDir)).latest.started.script.sha256)
  const outcome = await finishRun(source, { ...stored, reuse: 'prefix', backend: failing() })
  expect(outcome).toMatchObject({
    status: 'completed',
    prompts: [],
    result: ['a.txt is red', 'b.txt is ten', 'Not allowed.'],
  })
  expect((await verifyRun(runDir)).map(({ mismatch }) => mismatch)).toEqual(Array(4).fill(undefined))
})
