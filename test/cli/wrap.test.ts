import { expect, test } from 'vitest'
import { renderList } from '../../src/views/text/layout.js'

const ROWS = [
  ['注文', 'one two three four five six seven'],
  ['a', ''],
]

test.each([
  [30, '注文  one two three four five\n      six seven\na'],
  [24, '注文  one two three four five six seven\na'],
  [undefined, '注文  one two three four five six seven\na'],
])('a list in %s columns', (columns, shown) => {
  expect(renderList(ROWS, columns)).toBe(shown)
})
