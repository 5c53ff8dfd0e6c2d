// The suite's own proof: an engine with one fault fails the case that names it, and for that reason.
import { afterAll, describe, expect, it } from 'vitest'
import { Engine } from '../../src/conformance/engine.js'
import { CAPS, caseNamed, program, testOnce, withGrowingCap } from './support.js'

const WRONG = [
  ['sloppy-mode', 'script/strict-mode', 'got "sloppy"'],
  ['agents-outlive-the-run', 'script/return-stops-running-agents', 'cancelled calls: expected ["slow"], got []'],
  ['import-fails-late', 'check/dynamic-import-refused', 'calls: expected [], got ["never"]'],
  ['check-reads-strings', 'check/banned-words-in-a-prompt', 'got "refused"'],
  ['args-as-text', 'args/object-stays-an-object', 'got ["string",null]'],
  ['failure-throws', 'agent/failure-gives-null', 'got "failed"'],
  ['no-validation', 'schema/invalid-answer-never-delivered', 'got [{"count":"many"}]'],
  ['retry-says-nothing', 'schema/retry-says-what-was-wrong', 'try 2 of "A"'],
  ['one-retry-too-many', 'schema/five-tries-then-throws', 'got ["A","A","A","A","A","A"]'],
  ['one-retry-too-few', 'schema/fifth-try-counts', 'number of calls: expected 5, got 4'],
  ['finishing-order', 'parallel/keeps-order', 'got ["B@1","A@1"]'],
  ['throw-escapes', 'parallel/throw-gives-null', 'at once'],
  ['nulls-close-up', 'parallel/failed-agent-keeps-its-slot', 'got ["A@1","C@1"]'],
  ['stage-arguments', 'pipeline/stage-arguments', 'got [["A",0],["B",1]]'],
  ['null-goes-on', 'pipeline/null-result-drops-the-item', 'got ["saw 1","saw 2"]'],
  ['falsy-drops', 'pipeline/falsy-results-go-on', 'got [null,null,null,null]'],
  ['live-clock', 'determinism/date-now-throws', 'got "completed"'],
  ['live-dice', 'determinism/math-random-throws', 'got "completed"'],
  ['clock-behind-constructor', 'determinism/constructor-of-a-date-throws', 'got ["threw","2'],
  ['eval-works', 'determinism/eval-throws', 'got [1,1]'],
  ['one-slot-too-many', 'limits/concurrency-is-capped', 'most calls at once: expected 2, got 3'],
  ['queue-is-a-stack', 'limits/queue-is-in-order', 'got ["D","C","B","A"]'],
  ['item-limit-off-by-one', 'limits/4096-items-run', 'Too many items'],
  ['replay-in-start-order', 'resume/results-replay-in-arrival-order', 'got ["A","B","C"]'],
  ['reuse-past-an-edit', 'resume/edit-reruns-the-rest', 'got ["A@1","edited@2","C@1"]'],
  ['failure-is-saved', 'resume/failure-reruns-later-calls', 'got ["A@1",null,"C@1"]'],
  ['running-counts-as-failed', 'resume/running-call-is-no-failure', 'got ["A@2",["B@2","saw B@2"]]'],
  ['model-ignored', 'resume/model-counts', 'expected "A@2", got "A@1"'],
  ['label-counts', 'resume/label-and-phase-do-not-count', 'expected "A@1", got "A@2"'],
  ['answer-start-trimmed', 'agent/answer-keeps-leading-space', 'got "indented"'],
  ['answer-last-break-dropped', 'agent/answer-keeps-trailing-space', 'got "a line  \\n"'],
  ['answer-line-ends-unified', 'agent/answer-keeps-line-ends', 'got "one\\ntwo'],
  ['answer-normalised', 'agent/answer-is-not-normalised', 'got "\u00e9 \u00e9'],
  ['answer-unfenced', 'agent/answer-keeps-its-markup', 'got "<b>'],
  ['answer-cut', 'agent/long-answer-arrives-whole', 'got [65536,false]'],
  ['prompt-trimmed', 'agent/prompt-keeps-white-space', 'got ["indented"]'],
  ['prompt-normalised', 'agent/prompt-is-not-normalised', 'got ["\u00e9 \u00e9'],
  ['prompt-templated', 'agent/prompt-is-no-template', 'got ["PROMPT $ $1'],
  ['prompt-middle-cut', 'agent/long-prompt-arrives-whole', 'got "200000"'],
  ['field-trimmed', 'schema/strings-are-kept', 'got {"note":"e'],
  ['args-trimmed', 'args/text-is-not-trimmed', 'got [101,769]'],
  ['result-trimmed', 'script/result-is-not-trimmed', 'got "e'],
  ['result-middle-cut', 'script/long-result-is-whole', 'expected {"$length":300000}'],
  ['saved-cut', 'resume/long-saved-answer-is-whole', 'resume 1: result: expected true, got false'],
  ['key-cut', 'resume/end-of-a-long-prompt-counts', 'expected "second", got "first"'],
  ['key-spaces-joined', 'resume/white-space-counts', 'expected "second", got "first"'],
] as const

/** These never open a case's gate, so only the time cap ends them. */
const STUCK = [
  ['barrier', 'pipeline/no-barrier', '"find a" waits for the call "fix b", which never came'],
  ['thunks-in-turn', 'parallel/starts-all', '"A" waits for the call "B" and "C", which never came'],
] as const

describe('with no fault, the engine passes', () => {
  const engine = new Engine({ ...CAPS, command: program('toy/main.mjs') })
  afterAll(() => engine.close())

  it.each([...WRONG, ...STUCK].map(([, id]) => id))('%s', async (id) => {
    expect(await engine.test(caseNamed(id))).toEqual([])
  })
})

it.each(WRONG)('%s is caught by %s', async (fault, id, reason) => {
  expect(await testOnce(id, { command: program('toy/main.mjs', fault) })).toContain(reason)
})

it.each(STUCK)('%s is caught by %s', async (fault, id, reason) => {
  const command = program('toy/main.mjs', fault)
  await withGrowingCap((timeoutMs) => testOnce(id, { command, timeoutMs })).toContain(reason)
})
