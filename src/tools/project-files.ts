import { readFileSync, statSync } from 'node:fs'
import { count } from '../contract/text.js'

// Synchronous, so that two agents' edits of one file cannot interleave. The size keeps them brief.
export const MAX_FILE_BYTES = 8 * 1024 * 1024

/** The bytes of a text file. A pipe or a device would never end. */
export function readTextFile(path: string, maxBytes = MAX_FILE_BYTES): Buffer {
  const stats = statSync(path)
  if (!stats.isFile()) throw new Error(stats.isDirectory() ? 'It is a folder.' : 'It is not a file.')
  if (stats.size > maxBytes) throw new Error(`It is larger than ${count(maxBytes, 'byte')}.`)
  const bytes = readFileSync(path)
  if (bytes.includes(0)) throw new Error('It is binary, or text in an encoding other than UTF-8.')
  return bytes
}
