import { expect, test } from 'vitest'
import { parseJson } from '../../src/common/json-file.js'

test.each([
  ['{\r\n  "a": 1,\r\n}', '3:1: not valid JSON (a comma after the last item)'],
  ['[1, ]', '1:5: not valid JSON (a comma after the last item)'],
  ['// mine\n{}', '1:1: not valid JSON (a comment)'],
  ["{'a': 1}", '1:2: not valid JSON (only straight double quotes make a string)'],
  ['{"a": “b”}', '1:7: not valid JSON (only straight double quotes make a string)'],
  ['{"a": 1 "b": 2}', '1:9: not valid JSON (comma expected)'],
  ['', '1:1: not valid JSON (value expected)'],
])('names the slip in %j', (text, message) => {
  expect(() => parseJson(text, 'f.json', 'invalid-args', 'Mend it.')).toThrow(`f.json:${message}. Mend it.`)
})
