// What an agent sees of a command's output. The start says what ran and the end says how it went, so the middle goes.
import { StringDecoder } from 'node:string_decoder'

/** How many characters are shown. */
const SHOWN_CHARACTERS = 30_000
/** A command that prints more bytes than this is ended. */
export const MAX_OUTPUT_BYTES = 64 * 1024 * 1024

interface OutputCollector {
  /** Returns `false` once the output is a flood, and the command should be ended. */
  add(chunk: Buffer): boolean
  text(): string
}

export function collectOutput(maxBytes = MAX_OUTPUT_BYTES): OutputCollector {
  const half = SHOWN_CHARACTERS / 2
  const decoder = new StringDecoder()
  let head = ''
  let tail = ''
  let characters = 0
  let bytes = 0

  function append(text: string): void {
    const room = half - head.length
    head += text.slice(0, room)
    tail = (tail + text.slice(room)).slice(-half)
    characters += text.length
  }

  return {
    add(chunk) {
      append(decoder.write(chunk))
      bytes += chunk.length
      return bytes <= maxBytes
    },
    text() {
      append(decoder.end())
      if (characters <= SHOWN_CHARACTERS) return head + tail
      const gap = `\n[... ${(characters - SHOWN_CHARACTERS).toLocaleString('en-US')} characters left out ...]\n`
      // Half of a surrogate pair is no text, and some providers refuse it.
      return head.replace(/[\uD800-\uDBFF]$/, '') + gap + tail.replace(/^[\uDC00-\uDFFF]/, '')
    },
  }
}
