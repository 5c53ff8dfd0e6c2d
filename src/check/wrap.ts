import { metaDeclarator } from './meta.js'
import type { Tree } from './tree.js'

/** The script as one expression, with `names` in scope. It starts on the second line, and no column moves. */
export function wrapScript({ program, text }: Tree, names: string[]): string {
  const [first] = program.body
  let body = text.replace(/^#!/, '//')
  if (first && metaDeclarator(first)) {
    body = body.slice(0, first.start) + body.slice(first.start).replace('export', '      ')
  }
  return `(function ({ ${names.join(', ')} }) { return async function () { 'use strict';\n${body}\n} })`
}
