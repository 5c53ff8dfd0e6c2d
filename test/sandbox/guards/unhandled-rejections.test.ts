import { expect, it } from 'vitest'
import { finishRun } from '../../support/run.js'

const SCHEMA = "{ schema: { type: 'object', required: ['a'], properties: { a: false } } }"

it.each([
  ['at the start', ''],
  ['after a result', "await agent('first')"],
  ['after a schema was refused', `await agent('first', ${SCHEMA}).catch(() => {})`],
])('lets nothing outside the isolate read a rejection made %s', async (_, lead) => {
  const { result } = await finishRun(`
    ${lead}
    let reads = 0
    const spy = { get name() { return String(++reads) }, get message() { return String(++reads) }, get stack() { return String(++reads) } }
    const kept = Promise.reject(spy)
    await agent('A')
    return [reads, typeof kept]`)
  expect(result).toEqual([0, 'object'])
})
