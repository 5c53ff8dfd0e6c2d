import { expect, it } from 'vitest'
import { readStructured } from '../../src/host-bindings/structured-answer.js'

const wantsA = async (json) => ({ problem: 'a' in Object(JSON.parse(json)) ? undefined : 'needs a' })
const FENCE = '```'

it.each([
  ['bare', ' {"a":1}\n', { a: 1 }],
  ['after a BOM', '\ufeff{"a":1}', { a: 1 }],
  ['fenced', `${FENCE}json\n{"a":1}\n${FENCE}`, { a: 1 }],
  ['fenced among prose, with CRLF', `Here:\r\n${FENCE}JSON\r\n{"a":1}\r\n${FENCE}\r\nDone.`, { a: 1 }],
  ['fenced on one line', `So ${FENCE}json {"a":1}${FENCE} it is`, { a: 1 }],
  ['holding a fence', `${FENCE}\n{"a":"${FENCE}js\\nx\\n${FENCE}"}\n${FENCE}`, { a: `${FENCE}js\nx\n${FENCE}` }],
  [
    'in the fence that fits',
    `${FENCE}\n{"a":1}\n${FENCE}\n${FENCE}sh\nls\n${FENCE}\n${FENCE}\n{"b":2}\n${FENCE}`,
    { a: 1 },
  ],
  ['in the last of two that fit', `${FENCE}\n{"a":1}\n${FENCE}\nNo:\n${FENCE}\n{"a":2}\n${FENCE}`, { a: 2 }],
  ['in a longer fence', `${FENCE}\`json\n{"a":"${FENCE}"}\n${FENCE}\``, { a: FENCE }],
  ['in a fence of tildes', 'Here:\n~~~json\n{"a":1}\n~~~\nDone.', { a: 1 }],
  ['in a fence with a space before its language', `${FENCE} json\n{"a":1}\n${FENCE}`, { a: 1 }],
  ['in a fence with a title', `${FENCE}json title="a.json"\r\n{"a":1}\r\n${FENCE}`, { a: 1 }],
  ['in a fence that the end of the text closes', `Here:\n${FENCE}json\n{"a":1}`, { a: 1 }],
  ['with a number that JSON cannot write', '{"a":1e999}', { a: null }],
])('finds JSON %s', async (_, text, value) => {
  expect(await readStructured(text, wantsA)).toEqual({ value })
})

it.each([
  ['', 'not JSON'],
  ['I could not.', 'not JSON'],
  ['{"a":', 'not JSON: value expected, at line 1, column 6'],
  ['{\n  "a": [1, 2,]\n}', 'a comma after the last item, at line 2, column 14'],
  ['Here:\n```json\n{"a": 1,}\n```', 'a comma after the last item, at line 1, column 9'],
  ["{'a': 1}", 'only straight double quotes'],
  ['{"a": 1} // done', 'a comment'],
  ['{"a": "two\nlines"}', 'unexpected end of string, at line 1, column 7'],
  ['The answer is {"a": 1}', 'words before the JSON'],
  ['{"b":1}', 'needs a'],
  ['['.repeat(300) + ']'.repeat(300), '300 levels'],
])('says what is wrong with %.20j', async (text, problem) => {
  expect(await readStructured(text, wantsA)).toEqual({ problem: expect.stringContaining(problem) })
})
