import { execFileSync } from 'node:child_process'
import { expect, it } from 'vitest'
import { BUILT_INS, INTL_MEMBERS } from '../../../src/sandbox/built-ins.js'
import { findRuntime } from '../../../src/sandbox/runtime.js'
import { finishRun } from '../../support/run.js'

/** What V8 has and a script does not, each looked at by whoever listed it. */
const REMOVED = {
  globals: ['Atomics', 'FinalizationRegistry', 'SharedArrayBuffer', 'WeakRef', 'WebAssembly', 'console'],
  intl: ['v8BreakIterator'],
}

const NAMES = 'JSON.stringify([Object.getOwnPropertyNames(globalThis), Object.getOwnPropertyNames(Intl)])'

it('has a decision on every global of a fresh isolate', () => {
  const { node, isolatedVm } = findRuntime({ cwd: process.cwd() })
  const program = `console.log(new (require(process.argv[1]).Isolate)().createContextSync().evalSync('${NAMES}'))`
  const [globals, intl] = JSON.parse(execFileSync(node, ['--no-node-snapshot', '-e', program, isolatedVm]).toString())
  expect(globals.filter((name) => ![...BUILT_INS, ...REMOVED.globals].includes(name))).toEqual([])
  expect(intl.filter((name) => ![...INTL_MEMBERS, ...REMOVED.intl].includes(name))).toEqual([])
})

// One line for each object that a script can reach, hidden ones included, with the names on it.
const WALK = `
  const { getPrototypeOf, getOwnPropertyDescriptor } = Object
  const segments = new Intl.Segmenter().segment('')
  const samples = {
    generator: (function* () {})(), asyncGenerator: (async function* () {})(), asyncFunction: async () => {},
    arrayIterator: [].values(), mapIterator: new Map().values(), setIterator: new Set().values(),
    stringIterator: ''[Symbol.iterator](), matchIterator: ''.matchAll(/a/g), iteratorHelper: [].values().take(1),
    wrappedIterator: Iterator.from({ next() {} }), segments, segmentIterator: segments[Symbol.iterator](),
  }
  const paths = new Map([[globalThis, 'globalThis']])
  const visit = (value, path) => { if (Object(value) === value && !paths.has(value)) paths.set(value, path) }
  const lines = []
  for (const [object, path] of paths) {
    const keys = Reflect.ownKeys(object).sort((a, b) => (String(a) < String(b) ? -1 : 1))
    for (const key of keys) {
      const { value, get, set } = getOwnPropertyDescriptor(object, key)
      for (const member of [value, get, set]) visit(member, (object === globalThis ? '' : path + '.') + String(key))
    }
    visit(getPrototypeOf(object), path + '.__proto__')
    if (object === globalThis) for (const name in samples) visit(getPrototypeOf(samples[name]), '%' + name + '%')
    const plain = typeof object === 'function' ? ['length', 'name', 'prototype'] : ['constructor']
    const names = keys.map(String).filter(name => !plain.includes(name))
    if (names.length > 0) lines.push(path + ': ' + names.join(' '))
  }
  return lines.sort().join('\\n').replace(/Symbol\\((?:Symbol\\.)?([\\w.]+)\\)/g, '@@$1') + '\\n'`

it('shows a script the listed names and no other, at any depth', async () => {
  const { result } = await finishRun(WALK)
  // A new name may be a road to the clock or the host. Look at it before you update the file.
  await expect(result).toMatchFileSnapshot('./visible-names.txt')
  const globals = /^globalThis: (.*)/m.exec(result)[1].split(' ')
  expect(globals).toEqual([...BUILT_INS, 'agent', 'args', 'parallel', 'pipeline'].sort())
})
