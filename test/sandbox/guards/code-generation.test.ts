import { expect, it } from 'vitest'
import { probe } from '../probe.js'

const ROADS = [
  "eval('1')",
  "(0, eval)('1')",
  "['1'].map(globalThis.eval)",
  "Function('return 1')",
  "new Function('return 1')",
  "Reflect.construct(Function, ['return 1'])",
  "[].constructor.constructor('return 1')",
  "(async () => {}).constructor('return 1')",
  "(function* () {}).constructor('yield 1')",
  "(async function* () {}).constructor('yield 1')",
  "(function* () {})().constructor.constructor('yield 1')",
  "(async function* () {})().constructor.constructor('yield 1')",
  "new (class extends Function {})('return 1')",
  "agent.constructor('return process')",
  "parallel.constructor('return process')",
  "log.constructor('return process')",
  "args.constructor.constructor('return process')",
  "(await agent('A')).constructor.constructor('return process')",
  "(await agent(1).catch(error => error)).constructor.constructor('return process')",
]
// The real AsyncFunction inherits from the real Function.
const PARENT = 'Object.getPrototypeOf((async () => {}).constructor) === Function.prototype'
const seen = probe([...ROADS, PARENT, 'typeof WebAssembly', 'typeof ShadowRealm'], { args: {} })

it.each(ROADS)('closes the road %s', (road) => {
  expect(seen(road)).toEqual({ threw: expect.stringMatching(/^EvalError: .*the check has not seen/) })
})

it('leaves no real constructor behind a stand-in, and no other compiler', () => {
  expect(seen(PARENT)).toEqual({ value: true })
  expect(seen('typeof WebAssembly')).toEqual({ value: 'undefined' })
  expect(seen('typeof ShadowRealm')).toEqual({ value: 'undefined' })
})
