import { expect, it } from 'vitest'
import { verifyRun } from '../../src/run/verify.js'
import { FORMAT_1, keptRun } from './kept-run.js'
import { storedRun } from './support.js'

/** Changes the first attempt's lines, and numbers them again as a careful forger would. */
const forged = (change) => (text) =>
  change(text.split('\n\n')[0].split('\n'))
    .map((line, seq) => JSON.stringify({ ...JSON.parse(line), seq }))
    .join('\n')
const replaced = (from, to) => forged((lines) => lines.map((line) => line.replaceAll(from, to)))
const without = (part) => forged((lines) => lines.filter((line) => !line.includes(part)))

it.for([
  ['a changed prompt', replaced('Check d.js', 'Check e.js'), "The script's call #4 differs"],
  ['changed args', replaced('"dir":"src"', '"dir":"lib"'), "The script's call #0 differs"],
  ['a hidden call', without('"agentId":5'), "The script's call #5 is not in the journal"],
  ['a changed result', replaced('"summary":"Fine."', '"summary":"Great."'), 'The ending differs'],
  [
    'an answer changed everywhere but in the result',
    replaced(/("text"|"value"):"Mended/g, '$1:"Broke'),
    'ending differs',
  ],
  [
    'a value that the agent did not give',
    replaced('"agentId":4,"value":"Fine."', '"agentId":4,"value":"Good."'),
    '#4 is not the answer',
  ],
  [
    'a structured value that the agent did not give',
    replaced('"value":{"files"', '"value":{"more":1,"files"'),
    '#0 is not the answer',
  ],
  [
    'a call that was never made',
    forged((lines) =>
      lines.toSpliced(
        -1,
        0,
        lines.findLast((line) => line.includes('agent-queued')).replace('"agentId":5', '"agentId":6'),
      ),
    ),
    'a call #6 that the script does not make',
  ],
  [
    'a saved result that was changed',
    (text) => text.replace(/Mended(?=.*"reused")/, 'Broke'),
    'not the one that attempt 1 recorded',
  ],
])('finds %s', async ([, forge, finding]) => {
  const { rewrite, runDir } = keptRun(FORMAT_1)
  rewrite(forge)
  expect((await verifyRun(runDir)).flatMap(({ mismatch }) => mismatch ?? [])).toEqual([
    expect.stringContaining(finding),
  ])
})

it("confirms a script's own failure, and writes nothing", async () => {
  const { runDir, text } = await storedRun("return (await agent('A')).nope.length")
  const before = text()
  expect(await verifyRun(runDir)).toMatchObject([{ calls: 1, endingChecked: true, mismatch: undefined }])
  expect(text()).toBe(before)
})

it("holds a child's calls to their phases, except in a run whose children shared one", async () => {
  const findWorkflow = () => ({ filename: 'kid.js', source: "phase(args); await agent('1'); await agent('2')" })
  const source = "await parallel(['A', 'B'].map((name) => () => workflow('kid', name)))"
  const { runDir, rewrite, resume } = await storedRun(source, { findWorkflow })
  rewrite((text) => text.replace(/("prompt":"2".*"phase":)"A"/, '$1"B"'))
  expect(await verifyRun(runDir)).toMatchObject([{ mismatch: expect.stringContaining('differs') }])
  rewrite((text) => text.replace('"ownPhases":true,', ''))
  expect((await resume()).prompts).toEqual([])
  expect(await verifyRun(runDir)).toMatchObject([{ mismatch: undefined }, { mismatch: undefined }])
})
