// What one attempt paid for, a later one can use, whatever came between them.
import { describe, expect, it } from 'vitest'
import { previewResume } from '../../src/run/preview.js'
import { verifyRun } from '../../src/run/verify.js'
import { heldBackend, watchRun } from '../support/run.js'
import { failing, storedRun } from './support.js'

/** No two of its answers are alike, and later calls of a fan-out finish first. */
function counting() {
  let answers = 0
  return async ({ prompt, agentId }) => {
    for (let turn = 0; turn < 8 - (agentId % 8); turn++) await new Promise(setImmediate)
    return { text: `${prompt} (${answers++})` }
  }
}

/** Resumes, answers the first agent to start, and stops. */
async function stopAfterOne(source, options) {
  const held = heldBackend()
  const run = watchRun(source, { ...options, backend: held.backend })
  await run.until('try-started')
  const before = run.of('agent-finished').length
  held.calls[0].resolve({ text: 'from the attempt between' })
  await run.until('agent-finished', before + 1)
  run.stop()
  await run.outcome
}

const ITEMS = "const items = Array.from({ length: 40 }, (_, at) => 'item ' + at);"
const SHAPES = {
  'a fan-out': "return agent('sum ' + await parallel(items.map(item => () => agent(item))))",
  'a sequence': 'const all = []; for (const item of items) all.push(await agent(item)); return all',
  'a pipeline': "return pipeline(items, item => agent(item), text => agent('b ' + text), text => agent('c ' + text))",
}

describe.for(['prefix', 'independent'])('under %s', (reuse) => {
  it.for(Object.entries(SHAPES))('%s outlives an edit that was stopped after one result', async ([, body]) => {
    const { first, stored, resume } = await storedRun(ITEMS + body, { backend: counting() })
    await stopAfterOne(`${ITEMS} items[0] = 'edited'; ${body}`, { ...stored, reuse })
    await stopAfterOne(`${ITEMS} items[5] = 'edited'; ${body}`, { ...stored, reuse })
    const back = await resume({ reuse }, `// Not the same text.\n${ITEMS}${body}`)
    expect(back).toMatchObject({ prompts: [], result: first.result })
  })
})

it('goes back and forth between args and policies, and the preview and the audit agree', async () => {
  const source = "const one = await agent('look at ' + args); return [one, await agent('sum up')]"
  const backend = counting()
  const { first, stored, resume, runDir } = await storedRun(source, { backend, args: 'a' })
  const second = await resume({ backend, args: 'b' })
  await resume({ backend, args: 'a', policy: { allow: 'write' } })

  const original = { args: 'a', policy: { allow: 'read' } } as const
  expect(await previewResume(source, { ...stored, ...original })).toMatchObject({
    expected: { agents: 0 },
    reused: [{ prompt: 'look at a' }, { prompt: 'sum up' }],
    warnings: ['The policy has changed, so only results that were saved under this one are reused.'],
  })
  expect(await resume(original)).toMatchObject({ prompts: [], result: first.result })
  expect(await resume({ args: 'b' })).toMatchObject({ prompts: [], result: second.result })
  expect((await verifyRun(runDir)).map(({ mismatch }) => mismatch)).toEqual(Array(5).fill(undefined))
})

it('never joins a result to one that rests on another answer, and gives no vote twice', async () => {
  const backend = counting()
  const votes = (count) => `await parallel(Array(${count}).fill(() => agent('vote')))`
  const { resume } = await storedRun(`${votes(3)}; await agent('tally')`, { backend })
  await resume({ backend }, `await parallel([() => agent('new'), () => agent('vote')])`)
  const third = await resume(
    { backend, reuse: 'independent' },
    `const all = ${votes(3)}; await agent('tally'); return all`,
  )
  expect(new Set(third.result).size).toBe(3)
  expect(third.prompts).toEqual(['tally'])
})

it('still reruns all after a failed call, though an older attempt had only left that call unfinished', async () => {
  const source = "return parallel([() => agent('slow'), () => agent('quick')])"
  const { stored, resume } = await storedRun('return 1')
  const held = heldBackend()
  const run = watchRun(source, { ...stored, backend: held.backend })
  await run.until('try-started', 2)
  held.answer('quick')
  await run.until('agent-finished')
  run.stop()
  await run.outcome
  expect((await resume({ backend: failing('slow') }, source)).prompts).toEqual(['slow'])
  expect((await resume({}, source)).prompts).toEqual(['slow', 'quick'])
})
