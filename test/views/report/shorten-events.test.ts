import { expect, test } from 'vitest'
import { eventShortener } from '../../../src/operator/live/shorten-events.js'
import { recording } from './recording.js'

test('keeps short values whole, cuts long ones with a note, and keeps only beginnings once the total is spent', () => {
  const run = recording()
  run.agent({}, { value: { small: true } })
  for (let n = 0; n < 3; n++) run.agent({}, { value: ['x'.repeat(9000)] })
  const shorten = eventShortener({ each: 5000, total: 10_000 })
  const [small, ...long] = run.events
    .map(shorten)
    .flatMap((event) => (event.type === 'agent-finished' ? [event.value] : []))
  expect(small).toEqual({ small: true })
  expect(long.map((text) => text.split('…\n'))).toEqual(
    [4999, 4999, 999].map((kept) => [`[\n  "${'x'.repeat(kept - 5)}`, '[The journal holds all 9,008 characters.]']),
  )
})
