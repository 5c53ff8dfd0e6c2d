// Files are known by their first bytes. A provider refuses a picture that is labelled as another kind.
import { count } from '../../common/text.js'
import type { Job } from '../tool.js'

export type PictureKind = 'png' | 'jpeg' | 'gif' | 'webp'

const SIGNATURES: [PictureKind | 'pdf', RegExp][] = [
  ['png', /^\x89PNG\r\n/],
  ['jpeg', /^\xff\xd8\xff/],
  ['gif', /^GIF8[79]a/],
  ['webp', /^RIFF.{4}WEBP/s],
  ['pdf', /^(\xef\xbb\xbf)?\s*%PDF-/],
]

export const SIGNATURE_BYTES = 64

export function formatOf(bytes: Buffer): PictureKind | 'pdf' | undefined {
  const head = bytes.toString('latin1', 0, SIGNATURE_BYTES)
  return SIGNATURES.find(([, signature]) => signature.test(head))?.[0]
}

/** A file is not what its first bytes say. */
export class Damaged extends Error {}

// What a back end's provider takes in a request. One file past its limits would fail the whole request, and every
// later one that repeats it, so Read holds them and tells the agent.

export const MIB = 1024 * 1024
/** Anthropic's limit, and the lowest. */
export const MAX_SIDE = 8000

/** By an agent's `reach`, which lasts for one try. */
const passed = new WeakMap<object, { files: number; bytes: number }>()

/** Counts one more file toward the total, or gives the reason why there is no room for it. */
export function passesTotal({ options, reach }: Job, size: number): string | undefined {
  const { total } = options.mediaLimits ?? {}
  if (!total) return undefined
  const { files, bytes } = passed.get(reach) ?? { files: 0, bytes: 0 }
  if (files >= total.files || bytes + size > total.bytes)
    return `one agent can be shown ${count(total.files, 'file')} and ${count(total.bytes, 'byte')} in all`
  passed.set(reach, { files: files + 1, bytes: bytes + size })
  return undefined
}
