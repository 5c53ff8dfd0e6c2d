import { randomUUID } from 'node:crypto'
import {
  accessSync,
  chmodSync,
  constants,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs'
import { dirname, join } from 'node:path'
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

/** By renaming, so that a kill leaves no half of a file, and a hard link's other names, outside the project, stay as they were. */
export function replaceFile(path: string, content: string): void {
  const old = statSync(path, { throwIfNoEntry: false })
  if (old && !old.isFile()) throw new Error('It is not a file.')
  if (old) accessSync(path, constants.W_OK)
  mkdirSync(dirname(path), { recursive: true })
  const draft = join(dirname(path), `.${randomUUID()}.tmp`)
  try {
    writeFileSync(draft, content, { flag: 'wx' })
    if (old) chmodSync(draft, old.mode & 0o777)
    renameSync(draft, path)
  } finally {
    rmSync(draft, { force: true })
  }
}
