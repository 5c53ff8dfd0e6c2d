import { expect, it } from 'vitest'
import { probe } from '../probe.js'

const ROADS = [
  'new ArrayBuffer(0, { maxByteLength: 2 ** 31 })',
  'new (new Uint8Array(1).buffer.constructor)(0, { maxByteLength: 2 ** 31 })',
  'new (class extends ArrayBuffer {})(0, { maxByteLength: 2 ** 31 })',
  'new ArrayBuffer[Symbol.species](0, { maxByteLength: 2 ** 31 })',
]
const TWO_FACED =
  '(() => { let reads = 0; return new ArrayBuffer(0, { get maxByteLength() { if (reads++) return 2 ** 31 } }).resizable })()'
const seen = probe([...ROADS, TWO_FACED, 'new ArrayBuffer(8).slice(2).byteLength'])

it.each(ROADS)('refuses %s', (road) => {
  expect(seen(road).threw).toMatch(/resizable buffer/)
})

it('reads the option once, and leaves fixed buffers', () => {
  expect(seen(TWO_FACED)).toEqual({ value: false })
  expect(seen('new ArrayBuffer(8).slice(2).byteLength')).toEqual({ value: 6 })
})
