// Guards against a file that hangs or floods its reader, or whose text is not what its bytes say. Reading stops at a
// limit, and bad UTF-8 is refused, never replaced.

import { createReadStream, statSync } from 'node:fs'
import { cordonError } from '../contract/errors.js'
import type { ScriptSource } from '../contract/script.js'
import { count, messageOf } from './text.js'

const MIB = 1024 * 1024

const READ_FAULTS: Record<string, string> = {
  EISDIR: 'it is a folder. Name a file in it',
  EACCES: 'permission is denied',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'it is not UTF-8 text. Save it as UTF-8',
}

export interface ReadOptions {
  /** Default 4. */
  maxMib?: number
  keepBom?: boolean
  /** Read in place of the path, which then only names it. */
  stream?: AsyncIterable<Buffer>
}

/** A UTF-8 file's text. It stops reading at the limit, so an endless device is refused as quickly as a large file. */
export async function readText(path: string, { maxMib = 4, keepBom, stream }: ReadOptions = {}): Promise<string> {
  const chunks: Buffer[] = []
  let size = 0
  try {
    for await (const chunk of stream ?? createReadStream(path)) {
      size += chunk.length
      if (size > maxMib * MIB) throw new Error(`it is over ${count(maxMib, 'MiB', 'MiB')}. Make it smaller`)
      chunks.push(chunk)
    }
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: keepBom }).decode(Buffer.concat(chunks))
  } catch (cause) {
    if (isMissing(cause)) throw cordonError('file-not-found', `There is no file ${path}. Check the path.`)
    const reason = READ_FAULTS[(cause as NodeJS.ErrnoException).code ?? ''] ?? messageOf(cause)
    throw cordonError('file-unreadable', `${path} cannot be read: ${reason}.`, { cause })
  }
}

/** A script with its BOM, so that its hash is the one that `sha256sum` prints. */
export async function readScriptFile(path: string): Promise<ScriptSource> {
  return { source: await readText(path, { keepBom: true }), filename: path }
}

/** Whether there is a file to read at a place where Cordon only looks. It refuses a pipe or device, which could hang the read. */
export function hasFile(path: string): boolean {
  try {
    if (statSync(path).isFile()) return true
  } catch (cause) {
    if (isMissing(cause)) return false
    throw cordonError('file-unreadable', `${path} cannot be read: ${messageOf(cause)}.`, { cause })
  }
  throw cordonError('file-unreadable', `${path} cannot be read: it is not a regular file.`)
}

function isMissing(error: unknown): boolean {
  const { code } = error as NodeJS.ErrnoException
  return code === 'ENOENT' || code === 'ENOTDIR'
}
