import { statSync } from 'node:fs'
import { describe, expect, it } from 'vitest'
import { readEvents } from '../../src/journal/read.js'
import { verifyRun } from '../../src/run/verify.js'
import { storedRun } from './support.js'

async function eventsIn(runDir) {
  const events = []
  for await (const event of readEvents(runDir)) events.push(event)
  return events
}

describe('references', () => {
  const BIG = `const schema = { type: 'object', description: args }
    return await Promise.all([agent('a' + args), agent('b' + args, { schema })])`
  const backend = ({ prompt }) => ({ text: JSON.stringify({ prompt }) })

  it('keep a resume small, and its events whole for listeners and readers', async () => {
    const { first, resume, file, runDir } = await storedRun(BIG, { backend, args: 'x'.repeat(100_000) })
    const { size } = statSync(file)
    const told = [first, await resume({ backend }), await resume({ backend })]
    expect(statSync(file).size - size).toBeLessThan(20_000)
    expect(told[2].of('agent-finished').map(({ value }) => value)).toEqual(
      first.of('agent-finished').map(({ value }) => value),
    )
    expect(await eventsIn(runDir)).toEqual(told.flatMap(({ events }) => events))
    expect((await verifyRun(runDir)).map(({ mismatch }) => mismatch)).toEqual([undefined, undefined, undefined])
  })

  it('refuse the run when one leads nowhere', async () => {
    const { resume, rewrite } = await storedRun("return await agent('a')")
    await resume()
    rewrite((text) => text.replace('"reused":{"attempt":1', '"reused":{"attempt":7'))
    expect((await resume()).error).toMatchObject({
      code: 'journal-damaged',
      message: expect.stringContaining('refers'),
    })
  })
})

it.for([
  ['text', '', 'Hello', 'Hello'],
  ['JSON', ", { schema: { type: 'object' } }", '{ "a": 1 }', { a: 1 }],
  ['fenced JSON', ", { schema: { type: 'object' } }", 'So:\n```json\n{"a":1}\n```', { a: 1 }],
])('does not pay again for %s that a kill kept from the script', async ([, options, text, result]) => {
  const { resume, rewrite, runDir } = await storedRun(`return await agent('a'${options})`, {
    backend: () => ({ text }),
  })
  rewrite((journal) => journal.slice(0, journal.indexOf('{"type":"agent-finished"')))
  for (const _ of [1, 2]) expect(await resume()).toMatchObject({ result, prompts: [] })
  expect((await verifyRun(runDir)).map(({ mismatch }) => mismatch)).toEqual([undefined, undefined, undefined])
})

describe('rerun', () => {
  const VOTES = `const votes = await Promise.all(['x', 'y', 'z', 'z'].map((label) => agent('Vote', { label })))
    return [votes, await agent('Count', { label: 'count' })]`
  const counting = (from) => () => ({ text: `${from++}` })

  it.for([['y'], [1], ['#1']])('replaces the result of %s and what came after it, for good', async ([agent]) => {
    const { resume } = await storedRun(VOTES, { backend: counting(0) })
    const result = [['0', '10', '2', '3'], '11']
    expect((await resume({ backend: counting(10), rerun: [agent] })).result).toEqual(result)
    expect(await resume()).toMatchObject({ result, prompts: [] })
  })

  it('refuses a name that fits no agent, or several', async () => {
    const { resume } = await storedRun(VOTES)
    for (const agent of ['w', 9, 'z'])
      expect(await resume({ rerun: [agent] })).toMatchObject({ status: 'refused', error: { code: 'unknown-agent' } })
  })
})
