import { expect, it } from 'vitest'
import { probe } from '../probe.js'

const HOOKS = [
  "Error.prepareStackTrace = () => 'hooked'",
  "Object.defineProperty(Error, 'prepareStackTrace', { value: () => 'hooked' })",
  "Function.prototype.prepareStackTrace = () => 'hooked'",
  "globalThis.Error = Object.assign(class extends Error {}, { x: 1 }), Object.defineProperty(Error, 'prepareStackTrace', { value: () => 'hooked' })",
]
const tried = (hook) => `(() => { try { ${hook} } catch {} return new TypeError('plain').stack })()`
const CALLER = 'await parallel([function thunk() { return thunk.caller }])'
const seen = probe([...HOOKS.map(tried), CALLER])

it.each(HOOKS)('gives no frames to %s', (hook) => {
  expect(seen(tried(hook)).value).toMatch(/^TypeError: plain\n {4}at /)
})

it('does not say who called a thunk', () => {
  expect(seen(CALLER)).toEqual({ value: [null] })
})
