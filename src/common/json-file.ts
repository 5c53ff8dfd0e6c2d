// Guards against a settings file or lock that is misread, which could drop a restriction. Only strict JSON is taken,
// and the lenient parser serves only to say where the fault is.

import { createRequire } from 'node:module'
import type { JSONPath } from 'jsonc-parser'
import type { Code } from '../contract/error-codes.js'
import { cordonError } from '../contract/errors.js'
import type { Json } from '../contract/json.js'
import { jsonShape } from './json.js'
import { SIZES } from './sizes.js'

// Only a fault needs positions, so a clean start never loads this.
const jsonc = (): typeof import('jsonc-parser') => createRequire(import.meta.url)('jsonc-parser')

/** Parses strict JSON. A fault is a `CordonError` of this `code` that starts with `origin:line:column`. */
export function parseJson(text: string, origin: string, code: Code, fix: string): Json {
  if (jsonShape(text).depth > SIZES.jsonDepth) {
    throw cordonError(code, `${origin} nests more than ${SIZES.jsonDepth} levels deep. Flatten it.`)
  }
  try {
    return JSON.parse(text)
  } catch {
    const { position, problem } = jsonFault(text)
    throw cordonError(code, `${origin}:${position}: not valid JSON (${problem}). ${fix}`)
  }
}

/** `line:column` of the value at `path`, or of the nearest value around it. */
export function positionOf(text: string, path: JSONPath): string {
  const { parseTree, findNodeAtLocation } = jsonc()
  const tree = parseTree(text)
  const node = tree && findNodeAtLocation(tree, [...path])
  return node || path.length === 0 ? positionAt(text, node?.offset ?? 0) : positionOf(text, path.slice(0, -1))
}

/** The first thing that is wrong with text that is not JSON, and its `line:column`. */
export function jsonFault(text: string): { offset: number; position: string; problem: string } {
  const { visit, printParseErrorCode } = jsonc()
  let fault: { offset: number; problem: string } | undefined
  const onError = (error: number, offset: number): void => {
    const words = printParseErrorCode(error).replace(/(?<=[a-z])(?=[A-Z])/g, ' ')
    fault ??= { offset, problem: commonSlip(text, offset) ?? words.toLowerCase() }
  }
  visit(text, { onError }, { disallowComments: true })
  const { offset = 0, problem = 'unexpected character' } = fault ?? {}
  return { offset, position: positionAt(text, offset), problem }
}

/** The parser says what it expected, and these are better told by what was written. */
function commonSlip(text: string, offset: number): string | undefined {
  const found = text[offset] ?? ''
  if (/^\/[/*]/.test(text.slice(offset, offset + 2))) return 'a comment'
  if (/['‘’“”]/.test(found)) return 'only straight double quotes make a string'
  return /[\]}]/.test(found) && text.slice(0, offset).trimEnd().endsWith(',')
    ? 'a comma after the last item'
    : undefined
}

function positionAt(text: string, offset: number): string {
  const lines = text.slice(0, offset).split(/\r\n|\r|\n/)
  return `${lines.length}:${(lines.at(-1) as string).length + 1}`
}
