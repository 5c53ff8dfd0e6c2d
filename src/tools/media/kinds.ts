// Files are known by their first bytes. A provider refuses a picture that is labelled as another kind.

export type PictureKind = 'png' | 'jpeg' | 'gif' | 'webp'

const SIGNATURES: [PictureKind | 'pdf', RegExp][] = [
  ['png', /^\x89PNG\r\n/],
  ['jpeg', /^\xff\xd8\xff/],
  ['gif', /^GIF8[79]a/],
  ['webp', /^RIFF.{4}WEBP/s],
  ['pdf', /^(\xef\xbb\xbf)?\s*%PDF-/],
]

export const SIGNATURE_BYTES = 64

export function kindOf(bytes: Buffer): PictureKind | 'pdf' | undefined {
  const head = bytes.toString('latin1', 0, SIGNATURE_BYTES)
  return SIGNATURES.find(([, signature]) => signature.test(head))?.[0]
}

/** A file is not what its first bytes say. */
export class Damaged extends Error {}
