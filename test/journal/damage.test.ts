import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { readHistory } from '../../src/journal/history.js'
import { readEvents, readScript } from '../../src/journal/read.js'
import { tempDir } from '../support/cli.js'
import { finishRun, watchRun } from '../support/run.js'
import { FORMAT_1, keptRun } from './kept-run.js'

async function eventsIn(runDir) {
  const events = []
  for await (const event of readEvents(runDir)) events.push(event)
  return events
}

const lines = (change) => (text) => change(text.split('\n')).join('\n')
const nth = (at, change) => lines((all) => all.with(at, change(all[at])))
const ofType = (type, fields) =>
  lines((all) => {
    const at = all.findLastIndex((line) => line.startsWith(`{"type":"${type}"`) && line.endsWith('}'))
    return all.with(at, JSON.stringify({ ...JSON.parse(all[at]), ...fields }))
  })

it.for([
  ['half a line in the middle', nth(4, (line) => line.slice(0, 30)), 'line 5 is not JSON'],
  ['zeros in the middle', nth(4, (line) => '\0'.repeat(line.length)), 'line 5 is not JSON'],
  ['a missing line', lines((all) => all.toSpliced(4, 1)), 'line 5 is out of sequence'],
  ['a repeated line', nth(4, (line) => `${line}\n${line}`), 'line 6 is out of sequence'],
  ['no first line', lines((all) => all.slice(1)), 'line 1 is not an event'],
  ['JSON that is no event', nth(4, () => 'null'), 'line 5 is not an event'],
  ['another kind of file', () => 'name,size\n', 'line 1 is not JSON'],
  ['an empty file', () => '', 'ended before it recorded anything'],
  ['a field of the wrong type', ofType('agent-queued', { prompt: 7 }), 'has a bad "prompt"'],
  ['a result for no call', ofType('agent-finished', { agentId: 99 }), 'names an agent that was not called'],
  ['a second result', ofType('agent-finished', { agentId: 0 }), 'gives an agent a second result'],
  [
    'a patch outside the run',
    ofType('agent-finished', { patch: { files: [], path: '../x' } }),
    'has a bad "patch.path"',
  ],
  ['a script outside the run', ofType('run-started', { script: { filename: 'a', sha256: '../x' } }), '"script.sha256"'],
  ['a newer format', ofType('run-started', { format: 3, script: 0 }), 'Upgrade Cordon', 'journal-too-new'],
])('refuses %s, and leaves the journal as it is', async ([, damage, message, code = 'journal-damaged']) => {
  const { rewrite, text, stored } = keptRun(FORMAT_1)
  rewrite(damage)
  const damaged = text()
  const outcome = await finishRun("return agent('A')", stored)
  expect(outcome).toMatchObject({ status: 'refused', error: { code, message: expect.stringContaining(message) } })
  expect(text()).toBe(damaged)
})

it('is mended by cutting at the damaged line, as the error says', async () => {
  const { rewrite, runDir } = keptRun(FORMAT_1)
  rewrite(nth(20, () => 'garbage'))
  await expect(readHistory(runDir)).rejects.toThrow(/line 21 .* delete that line and all after it/)
  rewrite(lines((all) => all.slice(0, 20)))
  expect(await eventsIn(runDir)).toHaveLength(20)
})

it('passes over a torn last line wherever it is cut, also once a later attempt follows it', async () => {
  const { runDir, file, text } = keptRun(FORMAT_1)
  const [first, later] = text().split('\n\n')
  const whole = Buffer.from(`${first}\n`)
  // Its own last line is torn.
  const laterLines = later.split('\n').length - 1
  for (let cut = whole.indexOf('\n'); cut < whole.length; cut += 97) {
    const torn = whole.subarray(0, cut)
    const wholeLines =
      whole
        .subarray(0, cut + 1)
        .toString()
        .split('\n').length - 1
    writeFileSync(file, torn)
    expect(await eventsIn(runDir)).toHaveLength(wholeLines)
    // A resume was killed in its own first line, and another went on.
    writeFileSync(file, Buffer.concat([torn, Buffer.from(`\n${later.slice(0, 1 + (cut % 40))}\n${later}`)]))
    expect(await eventsIn(runDir)).toHaveLength(wholeLines + laterLines)
  }
})

it.for([
  ['a BOM and CRLF', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ['no last newline', (text) => text.trimEnd()],
  ['the zeros that a power cut leaves at the end', (text) => text + '\0'.repeat(4096)],
  ['a field that it does not know', ofType('agent-queued', { added: true })],
])('reads a journal with %s as a clean one', async ([, change]) => {
  const { rewrite, runDir } = keptRun(FORMAT_1)
  const clean = await eventsIn(runDir)
  rewrite(change)
  expect(await eventsIn(runDir)).toEqual(clean)
})

it('passes over an event of a type that it does not know', async () => {
  const { rewrite, runDir } = keptRun(FORMAT_1)
  const clean = await eventsIn(runDir)
  rewrite(ofType('log', { type: 'added-later' }))
  expect(await eventsIn(runDir)).toHaveLength(clean.length - 1)
})

it('refuses a stored script that was changed or lost, and a journal that cannot be read', async () => {
  const { runDir, file } = keptRun(FORMAT_1)
  const { sha256 } = (await readHistory(runDir)).latest.started.script
  const script = join(runDir, 'scripts', `${sha256}.js`)
  writeFileSync(script, 'return 1')
  await expect(readScript(runDir, sha256)).rejects.toThrow('no longer the script that ran')
  rmSync(script)
  await expect(readScript(runDir, sha256)).rejects.toThrow('is missing')
  rmSync(file)
  mkdirSync(file)
  await expect(readHistory(runDir)).rejects.toMatchObject({ code: 'journal-unreadable' })
})

it.for(['nope', '', '..', `../runs/${FORMAT_1}`])('knows no run "%s", and makes none', async (resume) => {
  const { runsDir } = keptRun(FORMAT_1).stored
  expect((await finishRun('return 1', { runsDir, resume })).error.code).toBe('unknown-run')
  expect(readdirSync(runsDir)).toEqual([FORMAT_1])
})

it.runIf(existsSync('/dev/full'))('starts no agent when the disk is full', async () => {
  const runsDir = tempDir()
  const run = watchRun("return agent('A')", { runsDir })
  mkdirSync(join(runsDir, run.runId))
  symlinkSync('/dev/full', join(runsDir, run.runId, 'journal.jsonl'))
  const { status, error } = await run.outcome
  expect([status, error.code, run.requests]).toEqual(['failed', 'journal-unwritable', []])
  expect(error.message).toMatch(/the disk is full\. Free some space/)
})

it('refuses a run whose folder cannot be made', async () => {
  const runsDir = join(tempDir(), 'file')
  writeFileSync(runsDir, '')
  const outcome = await finishRun("return agent('A')", { runsDir })
  expect(outcome).toMatchObject({ status: 'refused', error: { code: 'journal-unwritable' }, requests: [] })
})
