import { expect, it } from 'vitest'
import { probe } from '../probe.js'

const ROADS = [
  'Math.random()',
  "Math['ran' + 'dom']()",
  "Object.getOwnPropertyDescriptor(Math, 'random').value()",
  'Array.from({ length: 1 }, Math.random)',
  'Object.create(Math).random()',
]
const seen = probe([...ROADS, 'typeof crypto'])

it.each(ROADS)('closes the road %s', (road) => {
  expect(seen(road)).toEqual({ threw: expect.stringMatching(/differs on every run.*args/) })
})

it('has no other source', () => {
  expect(seen('typeof crypto')).toEqual({ value: 'undefined' })
})
