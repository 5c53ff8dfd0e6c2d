import { isUtf8 } from 'node:buffer'
import { replaceFile } from '../contract/replace-file.js'
import { clip, count } from '../contract/text.js'
import type { PathGuard } from '../policy/path-guard.js'
import type { InputOf } from './definitions.js'
import { MAX_FILE_BYTES, readTextFile } from './project-files.js'
import { admit, boundedLines, MAX_LINE } from './tool.js'

const DEFAULT_LINES = 2000

export function linesOf(bytes: Buffer): string[] {
  const lines = new TextDecoder().decode(bytes).split(/\r?\n/)
  if (lines.at(-1) === '') lines.pop()
  return lines
}

export function read({ file_path, offset, limit }: InputOf<'Read'>, guard: PathGuard): string {
  const lines = linesOf(readTextFile(admit(guard, file_path, 'read')))
  const first = Math.max(offset ?? 1, 1)
  if (first > lines.length) return `The file has ${count(lines.length, 'line')}.`
  const wanted = Math.min(limit ?? DEFAULT_LINES, DEFAULT_LINES)
  const numbered = lines.slice(first - 1, first + wanted).map((line, at) => `${first + at}\t${clip(line, MAX_LINE)}`)
  return boundedLines(
    numbered,
    wanted,
    (shown) => `The file has ${lines.length} lines. Go on from offset ${first + shown}.`,
  )
}

export function write({ file_path, content }: InputOf<'Write'>, guard: PathGuard): string {
  replaceFile(admit(guard, file_path, 'write'), content, 'shared')
  return `Wrote ${file_path}.`
}

export function edit({ file_path, old_string, new_string, replace_all }: InputOf<'Edit'>, guard: PathGuard): string {
  const path = admit(guard, file_path, 'write')
  const bytes = readTextFile(path)
  if (!isUtf8(bytes)) throw new Error('It is not UTF-8, so an edit would damage it.')
  const text = bytes.toString()
  // Read shows no carriage returns, so the model's text has none.
  const withCrlf = (part: string): string => part.replace(/\r?\n/g, '\r\n')
  const crlf = text.includes('\r\n') && text.includes(withCrlf(old_string))
  const pieces = text.split(crlf ? withCrlf(old_string) : old_string)
  const found = pieces.length - 1
  if (found === 0) throw new Error('old_string is not in the file.')
  if (found > 1 && !replace_all)
    throw new Error(`old_string occurs ${found} times. Give more of it, or set replace_all.`)
  if (found * new_string.length > MAX_FILE_BYTES)
    throw new Error(`That would add over ${count(MAX_FILE_BYTES, 'byte')}.`)
  replaceFile(path, pieces.join(crlf ? withCrlf(new_string) : new_string), 'shared')
  return `Made ${count(found, 'replacement')} in ${file_path}.`
}
