// Guards against JSON that is built to exhaust the stack or the heap. Its shape is measured in one pass over the text,
// because by the time it has been parsed the harm is done.

import type { Json } from '../contract/json.js'
import { SIZES } from './sizes.js'
import { count } from './text.js'

/** Whether parsed data is an object, and neither an array nor `null`. */
export function isObject(value: unknown): value is { [key: string]: Json } {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** How deeply JSON text nests and about how many values it holds, found without parsing it or using the stack. */
export function jsonShape(text: string): { depth: number; values: number } {
  let open = 0
  let depth = 0
  let values = 1
  for (let at = 0; at < text.length; at++) {
    const char = text[at]
    if (char === '"') at = endOfString(text, at)
    else if (char === ',') values++
    else if (char === ']' || char === '}') open--
    else if (char === '[' || char === '{') {
      values++
      depth = Math.max(depth, ++open)
    }
  }
  return { depth, values }
}

function endOfString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let backslashes = 0
    while (text[at - 1 - backslashes] === '\\') backslashes++
    if (backslashes % 2 === 0) return at
  }
  return text.length
}

/** Why JSON text is too large to take in, as the end of a sentence, or `undefined` when it is not. */
export function jsonExcess(text: string, maxLength: number, maxDepth: number = SIZES.jsonDepth): string | undefined {
  if (text.length > maxLength)
    return `is ${count(text.length, 'character')} of JSON, and the limit is ${count(maxLength, 'character')}`
  const { depth, values } = jsonShape(text)
  if (depth > maxDepth) return `nests ${count(depth, 'level')} deep, and the limit is ${maxDepth}`
  if (values > SIZES.jsonValues) return `holds more than ${count(SIZES.jsonValues, 'value')}`
  return undefined
}
