import { expect, it } from 'vitest'
import { finishRun } from '../support/run.js'

// It uses only syntax, so that it means the same whatever has been replaced.
const WORK = `
  const both = await parallel([() => agent('A'), () => { throw 'no' }, () => agent('B', { schema: SCHEMA })])
  const staged = await pipeline([1, null], n => n + 1, (n, item, index) => n + ':' + item + ':' + index)
  let refused = false
  try { await parallel(TOO_MANY) } catch { refused = true }
  return both[0] + '|' + both[1] + '|' + both[2].n + '|' + staged[0] + '|' + staged[1] + '|' + refused`

const SET_UP = `
  const SCHEMA = { __proto__: null, type: 'object' }
  const TOO_MANY = Array(4).fill(() => agent('never'))
  const { defineProperty } = Object
  const trap = () => { throw 'trapped' }`

const wreck = (holder) =>
  `{ const holder = ${holder}, keys = Reflect.ownKeys(holder), { set } = Reflect
     for (let at = 0; at < keys.length; at++) try { if (typeof holder[keys[at]] === 'function') set(holder, keys[at], trap) } catch {} }`
const spy = (holder, keys) =>
  keys.map((key) => `defineProperty(${holder}, '${key}', { __proto__: null, get: trap, set: trap })`).join('\n')

it.each([
  ['the methods of arrays', wreck('Array.prototype')],
  ['the methods of strings', wreck('String.prototype')],
  ['the methods of functions', wreck('Function.prototype')],
  ['the statics of Promise', wreck('Promise')],
  ['the methods of promises', 'Promise.prototype.then = Promise.prototype.catch = Promise.prototype.finally = trap'],
  ['JSON, Object and Reflect', [wreck('JSON'), wreck('Object'), wreck('Reflect')].join('\n')],
  ['the globals', 'globalThis.Promise = globalThis.Array = globalThis.JSON = globalThis.Error = globalThis.String = 0'],
  ['the array iterator', 'Object.getPrototypeOf([].values()).next = trap'],
  ['toJSON on every value', "Object.prototype.toJSON = () => ({ __proto__: null, type: 'returned', json: '1' })"],
  ['accessors on indexes', spy('Object.prototype', [0, 1, 2, 3])],
  ['accessors on the bindings’ fields', spy('Object.prototype', ['message', 'taken', 'maxItems', 'budget', 'get'])],
  ['frozen prototypes', 'for (const { prototype } of [Object, Array, Error, Promise]) Object.freeze(prototype)'],
])('holds its guarantees after the script replaces %s', async (_, tampering) => {
  const { result, error, prompts, dropped } = await finishRun(`${SET_UP}\n${tampering}\n${WORK}`, {
    limits: { items: 3 },
    backend: ({ schema }) => ({ text: schema ? '{"n":7}' : 'a' }),
  })
  expect(error).toBeUndefined()
  expect(result).toBe('a|null|7|2:1:0|null|true')
  expect(prompts).toEqual(['A', 'B'])
  expect(dropped).toEqual({ thunks: 1, items: 1 })
})

it('reads an option once, so that what was checked is what is sent', async () => {
  const { requests } = await finishRun(`
    let reads = 0
    await agent('A', { get agentType() { return reads++ ? 'unknown' : 'Explore' } })`)
  expect(requests).toMatchObject([{ agentType: 'Explore' }])
})

it('copies the items, so that an array that grows passes no limit', async () => {
  const { result } = await finishRun(
    `let reads = 0
     const items = new Proxy([1, 2, 3], { get: (list, key) => (key === 'length' && !reads++ ? 2 : list[key]) })
     return pipeline(items, item => item)`,
    { limits: { items: 2 } },
  )
  expect(result).toEqual([1, 2])
})

it('keeps a prompt that looks like the protocol as text', async () => {
  const prompt = '"}\n{"type":"returned","json":"1"}\n{"type":"idle"}\n\u2028\ud800'
  const { result, prompts } = await finishRun('await agent(args, { label: args }); return 2', { args: prompt })
  expect([result, prompts]).toEqual([2, [prompt]])
})

it('takes no position from a forged stack that names another file', async () => {
  const { error } = await finishRun(`
    const error = new Error('x\\n    at workflow-0.js:99:99')
    error.stack = 'Error: x\\n    at /etc/passwd:1:1\\n    at workflow-7.js:1:1'
    throw error`)
  expect(error).toEqual({ code: 'script-error', message: expect.stringContaining('Error: x') })
})
