import { expect, it } from 'vitest'
import { probe } from '../probe.js'

const ROADS = [
  'Date.now()',
  'Date()',
  'Date(0)',
  'new Date()',
  'new Date(...[])',
  'Date.call(new Date(0))',
  'new (Date.bind(null))()',
  'Reflect.construct(Date, [])',
  'Reflect.construct(Date, [], Object)',
  'Reflect.construct(Date, { length: 0, 0: 1 })',
  'new (new Proxy(Date, {}))()',
  'new (class extends Date { constructor() { super() } })()',
  '(class extends Date {}).now()',
  'new Date(0).constructor.now()',
  'new (Object.getPrototypeOf(new Date(0)).constructor)()',
  "Object.getOwnPropertyDescriptor(Date, 'now').value()",
  // Array.of and Array.from call `new this(length)`, and an iterable makes that `new this()`.
  'Array.from.call(Date, [])',
  'Array.fromAsync.call(Date, [])',
  'new Intl.DateTimeFormat().format()',
  'Intl.DateTimeFormat().format(undefined)',
  'new Intl.DateTimeFormat().formatToParts()',
  '[undefined].map(new Intl.DateTimeFormat().format)',
  "Reflect.get(Intl.DateTimeFormat.prototype, 'format', new Intl.DateTimeFormat())()",
  'Intl.DateTimeFormat.call(Object.create(Intl.DateTimeFormat.prototype)).format()',
  'new (class extends Intl.DateTimeFormat {})().format()',
]
const seen = probe([
  ...ROADS,
  'new Intl.DateTimeFormat().formatRange()',
  'new Intl.DateTimeFormat().format(0)',
  'new Date(undefined).getTime()',
  'new Date(0) instanceof Date',
])

it.each(ROADS)('closes the road %s', (road) => {
  expect(seen(road)).toEqual({ threw: expect.stringMatching(/reads the clock.*args/) })
})

it('leaves dates that are given', () => {
  expect(seen('new Intl.DateTimeFormat().format(0)')).toEqual({ value: '1/1/1970' })
  expect(seen('new Date(0) instanceof Date')).toEqual({ value: true })
  expect(seen('new Date(undefined).getTime()')).toEqual({ value: null })
  expect(seen('new Intl.DateTimeFormat().formatRange()').threw).toMatch(/^TypeError/)
})
