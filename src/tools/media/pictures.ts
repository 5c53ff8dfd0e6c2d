import { imageMeta } from 'image-meta'
import { tried } from '../../common/peek.js'
import { count } from '../../common/text.js'
import type { Job, ToolResult } from '../tool.js'
import { Damaged, MAX_SIDE, type PictureKind, passesTotal } from './formats.js'

/** Whether the file has its format's ending, which a download that broke off lacks. */
const IS_WHOLE: Record<PictureKind, (bytes: Buffer) => boolean> = {
  png: (bytes) => bytes.includes('IDAT') && bytes.includes('IEND'),
  jpeg: (bytes) => bytes.includes('ffd9', bytes.indexOf('ffda', 'hex'), 'hex'),
  gif: (bytes) => bytes.subarray(-1024).includes('003b', 'hex'),
  webp: (bytes) => bytes.readUInt32LE(4) + 8 <= bytes.length,
}

/** A picture for the model, or the reason why it cannot have it. Throws `Damaged`. */
export function showPicture(bytes: Buffer, kind: PictureKind, job: Job): ToolResult {
  const size = tried(() => imageMeta(bytes))
  if (!size || !(size.width > 0 && size.height > 0) || !tried(() => IS_WHOLE[kind](bytes)))
    throw new Damaged(`It begins as a ${kind.toUpperCase()} picture, and is damaged or cut short.`)
  const { showsPictures, mediaLimits: { kinds, pictureBytes = Number.POSITIVE_INFINITY } = {} } = job.options
  const obstacle = (): string | undefined => {
    if (!showsPictures) return 'you cannot be shown pictures'
    if (kinds && !kinds.includes(kind)) return `you can be shown only ${kinds.join(', ')}`
    if (Math.max(size.width, size.height) > MAX_SIDE) return `it is too large: the limit is ${MAX_SIDE} pixels a side`
    if (bytes.length > pictureBytes) return `it is too large: the limit is ${count(pictureBytes, 'byte')}`
    return passesTotal(job, bytes.length)
  }
  const about = `A ${kind.toUpperCase()} picture of ${size.width} by ${size.height} pixels and ${count(bytes.length, 'byte')}`
  const reason = obstacle()
  if (reason) return { text: `${about}. It is not shown, because ${reason}.`, isError: true }
  return {
    text: `${about} is attached. If you do not see it, say so, and do not guess.`,
    picture: { mediaType: `image/${kind}`, base64: bytes.toString('base64') },
  }
}
