import { expect, it } from 'vitest'
import { matches, matchesInOrder } from '../../src/conformance/judge.js'
import type { Json } from '../../src/contract/json.js'

it.each<[Json, unknown, 'both' | 'loose' | 'neither']>([
  [{ a: [1] }, { a: [1] }, 'both'],
  [1, '1', 'neither'],
  [[], {}, 'neither'],
  [{}, [], 'neither'],
  [[1], [1, 2], 'neither'],
  [{ a: 1 }, { a: 1, b: 2 }, 'loose'],
  [{ a: null }, {}, 'loose'],
  [{ a: null }, { a: false }, 'neither'],
  [{ a: null }, undefined, 'neither'],
  [{ $oneOf: ['a', 'b'] }, 'b', 'both'],
  [{ $oneOf: ['a', 'b'] }, 'c', 'neither'],
  [{ $includes: 'ar' }, 'args', 'both'],
  [{ $includes: '1' }, 1, 'neither'],
  [{ $includes: { a: 1 } }, [0, { a: 1, b: 2 }], 'loose'],
  [{ $atMost: 2 }, 2, 'both'],
  [{ $atMost: 2 }, 3, 'neither'],
  [{ $atMost: 2 }, null, 'neither'],
  [{ $ref: '#' }, { $ref: '#' }, 'both'],
])('%j and %j fit in %s', (pattern, actual, modes) => {
  expect([matches(pattern, actual), matches(pattern, actual, true)]).toEqual([modes === 'both', modes !== 'neither'])
})

it.each([
  ['ABC', true],
  ['BAC', true],
  ['ACB', false],
  ['AAC', false],
  ['AB', false],
  ['ABCC', false],
])('calls of %s are A and B in any order, then C: %s', (prompts, fit) => {
  expect(matchesInOrder([['A', 'B'], ['C']], [...prompts])).toBe(fit)
})
