import type { Readable } from 'node:stream'
import { LineSplitter } from '../sandbox/lines.js'

const NEWLINE = 10
const KEPT_BYTES = 1024

export interface LineReader {
  line(text: string): void
  /** A line passed the limit, and was not kept. `ends` is its beginning and its end. */
  tooLong(ends: string): void
  end(): void
}

/** Reads lines of at most `mostBytes`, in bounded memory, and goes on after a longer one. Returns how to stop. */
export function readLines(input: Readable, mostBytes: number, reader: LineReader): () => void {
  let splitter = new LineSplitter()
  let dropped: { head: string; tail: string } | undefined

  const onData = (chunk: Buffer): void => {
    const lineEnd = chunk.indexOf(NEWLINE)
    const first = lineEnd === -1 ? chunk : chunk.subarray(0, lineEnd)
    if (!dropped && splitter.pendingBytes + first.length > mostBytes) {
      const kept = splitter.rest()
      dropped = { head: kept.slice(0, KEPT_BYTES), tail: kept.slice(-KEPT_BYTES) }
      splitter = new LineSplitter()
    }
    let rest = chunk
    if (dropped) {
      dropped.tail = (dropped.tail + first.subarray(-KEPT_BYTES).toString()).slice(-KEPT_BYTES)
      if (lineEnd === -1) return
      reader.tooLong(`${dropped.head}\n${dropped.tail}`)
      dropped = undefined
      rest = chunk.subarray(lineEnd + 1)
    }
    for (const line of splitter.push(rest)) reader.line(line)
  }
  const stop = (): void => {
    input.off('data', onData).off('end', onEnd).off('error', onEnd).pause()
    input.on('error', () => {})
  }
  const onEnd = (): void => {
    stop()
    reader.line(splitter.rest())
    reader.end()
  }
  input.on('data', onData).on('end', onEnd).on('error', onEnd)
  return stop
}
