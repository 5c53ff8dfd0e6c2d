import { randomUUID } from 'node:crypto'
import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { CordonError, messageOf } from '../contract/errors.js'

/** Writes a whole file or nothing, making its folders. A symlink at `path` is replaced, never followed. */
export function replaceFile(path: string, text: string, access: 'private' | 'shared' = 'private'): void {
  const draft = `${path}.${randomUUID()}.tmp`
  try {
    mkdirSync(dirname(path), { recursive: true, mode: access === 'private' ? 0o700 : 0o777 })
    try {
      writeFileSync(draft, text, { flag: 'wx', mode: access === 'private' ? 0o600 : 0o666 })
      renameSync(draft, path)
    } finally {
      rmSync(draft, { force: true })
    }
  } catch (cause) {
    throw new CordonError('file-unwritable', `${path} cannot be written: ${messageOf(cause)}.`, { cause })
  }
}
