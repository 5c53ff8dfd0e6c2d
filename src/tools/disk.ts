// Opens paths that the policy has judged. A confined command can swap a folder of the shared scratch for a link at any
// moment, so on Linux the kernel is asked, after the open, what was really opened.
// All of it is synchronous, so that two agents' edits of one file cannot interleave. The size keeps that brief.
import { isUtf8 } from 'node:buffer'
import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  readlinkSync,
  readSync,
} from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { replaceFile } from '../common/replace-file.js'
import { count, messageOf } from '../common/text.js'
import { SIGNATURE_BYTES } from './media/formats.js'

export const MAX_FILE_BYTES = 8 * 1024 * 1024
export const MAX_PDF_BYTES = 32 * 1024 * 1024

const CAN_ASK = process.platform === 'linux'

/** Calls `use` with a descriptor for a real path, and a name for it that no later swap can change. */
function withOpen<Result>(path: string, use: (descriptor: number, pinned: string) => Result): Result {
  // A pipe would block the open.
  const descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW)
  try {
    const pinned = `/proc/self/fd/${descriptor}`
    if (CAN_ASK && ![path, `${path} (deleted)`].includes(readlinkSync(pinned)))
      throw new Error('The path changed while it was being opened.')
    return use(descriptor, pinned)
  } finally {
    closeSync(descriptor)
  }
}

/** The bytes of a regular file, by its real path. The limit may depend on how the file begins. */
export function readBytes(path: string, limit: number | ((head: Buffer) => number) = MAX_FILE_BYTES): Buffer {
  return withOpen(path, (descriptor) => {
    const stats = fstatSync(descriptor)
    if (!stats.isFile()) throw new Error(stats.isDirectory() ? 'It is a folder.' : 'It is not a file.')
    const maxBytes = typeof limit === 'number' ? limit : limit(headOf(descriptor))
    if (stats.size > maxBytes) throw new Error(`It is larger than ${count(maxBytes, 'byte')}.`)
    return readFileSync(descriptor)
  })
}

function headOf(descriptor: number): Buffer {
  const head = Buffer.alloc(SIGNATURE_BYTES)
  return head.subarray(0, readSync(descriptor, head, 0, head.length, 0))
}

/** Replaces a whole file, by its real path, and makes its folders. */
export function writeText(path: string, content: string): void {
  const write = (file: string): void => replaceFile(file, content, 'shared')
  if (CAN_ASK) inParent(path, write)
  else write(path)
}

function inParent(path: string, act: (pinnedPath: string) => void): void {
  const folder = dirname(path)
  if (!existsSync(folder)) inParent(folder, (pinned) => mkdirSync(pinned, { recursive: true }))
  withOpen(folder, (_, pinned) => {
    try {
      act(join(pinned, basename(path)))
    } catch (error) {
      throw new Error(messageOf(error).replaceAll(pinned, folder))
    }
  })
}

/** A stray NUL does not make a source file binary, or a project could hide code from an audit with one. */
export function isBinary(bytes: Buffer): boolean {
  let nuls = 0
  for (let at = bytes.indexOf(0); at !== -1 && nuls * 4 <= bytes.length; at = bytes.indexOf(0, at + 1)) nuls++
  return nuls * 4 > bytes.length || (nuls > 1 && !isUtf8(bytes))
}

export function linesOf(bytes: Buffer): string[] {
  if (isBinary(bytes)) throw new Error('It is binary, or text in an encoding other than UTF-8.')
  const lines = new TextDecoder().decode(bytes).replaceAll('\0', '␀').split(/\r?\n/)
  if (lines.at(-1) === '') lines.pop()
  return lines
}
