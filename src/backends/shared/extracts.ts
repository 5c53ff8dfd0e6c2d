// Fits the record of an agent's work into a number of characters.
import { clip } from '../../common/text.js'

export const EARLIER_SUMMARY = '[earlier summary]'

const LEAST_ENTRY = 200

export const sizeOf = (texts: string[]): number => texts.reduce((sum, text) => sum + text.length, 0)

/** The greatest length for each text at which all fit `room`. Only the longest lose anything. */
export function fairLength(texts: string[], room: number): number {
  const lengths = texts.map((text) => text.length).sort((left, right) => left - right)
  let left = room
  for (const [at, length] of lengths.entries()) {
    const share = Math.floor(left / (lengths.length - at))
    if (length > share) return Math.max(share, LEAST_ENTRY)
    left -= length
  }
  return Number.POSITIVE_INFINITY
}

export function withoutMiddle(text: string, room: number): string {
  if (text.length <= room) return text
  const ending = text.slice(-Math.ceil(room / 3)).replace(/^[\udc00-\udfff]/, '')
  return `${clip(text, room - ending.length)} (part left out) ${ending}`
}

/** An earlier summary stands for more than any other entry, so it has up to half of the room. */
export function extractsOf(record: string[], room: number): string {
  const earlier = record[0]?.startsWith(EARLIER_SUMMARY) ? [withoutMiddle(record[0], Math.ceil(room / 2))] : []
  const rest = record.slice(earlier.length)
  const left = Math.ceil(room - sizeOf(earlier))
  const most = fairLength(rest, left * 0.9)
  return [...earlier, withoutMiddle(rest.map((entry) => withoutMiddle(entry, most)).join('\n'), left)].join('\n')
}
