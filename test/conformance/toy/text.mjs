// What an engine may be tempted to do to text that passes through it. Each fault acts in one place.
import { fault } from './fault.mjs'

const CHANGES = {
  'start-trimmed': (text) => text.trimStart(),
  'last-break-dropped': (text) => text.replace(/\n$/, ''),
  trimmed: (text) => text.trim(),
  'line-ends-unified': (text) => text.replaceAll('\r\n', '\n'),
  normalised: (text) => text.normalize(),
  unfenced: (text) => text.replace(/^```\w*\n|\n```$/g, ''),
  templated: (text) => 'PROMPT'.replace('PROMPT', text),
  'spaces-joined': (text) => text.replace(/\s+/g, ' '),
  cut: (text) => text.slice(0, 2 ** 16),
  'middle-cut': (text) => (text.length > 200_000 ? text.slice(0, 100_000) + text.slice(-100_000) : text),
}

/** `value` as it leaves `place`, under a fault such as `answer-trimmed`. */
export function through(place, value) {
  const name = Object.keys(CHANGES).find((change) => fault(`${place}-${change}`))
  return name && typeof value === 'string' ? CHANGES[name](value) : value
}
