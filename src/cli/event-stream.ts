// `--events`: a run for a host in another language, as JSON lines out and JSON lines in.

import type { Readable } from 'node:stream'
import { HostLink } from '../backends/host/index.js'
import { MOST_LINE_BYTES } from '../backends/host/protocol.js'
import { messageOf } from '../common/text.js'
import { cordonError } from '../contract/errors.js'
import type { Outcome } from '../contract/outcome.js'
import { hostRun } from '../operator/live/host.js'
import { type Control, controlSchema } from '../operator/live/protocol.js'
import { print, safeJson, warn } from '../operator/output.js'
import type { RunSetup } from '../operator/run-setup.js'
import type { RunOptions } from '../run/options.js'
import { LineSplitter } from '../sandbox/lines.js'

/** The lines of one turn of the event loop leave in one write, which wakes the host once. */
function send(message: object): void {
  if (process.stdout.writableCorked === 0) {
    process.stdout.cork()
    process.nextTick(() => process.stdout.uncork())
  }
  print(safeJson(message))
}

/** This process's standard input and output, for one run. */
export class EventStream {
  /** For the `host` back end. */
  readonly host = new HostLink(send, warn)

  /** Runs a script here. Until standard input ends, whoever writes to it answers the agents' permission requests. */
  readonly run = async (source: string, options: RunOptions, setup: RunSetup): Promise<Outcome> => {
    // `--args-file -` has read it to its end.
    const hasInput = !process.stdin.readableEnded
    if (!hasInput && this.host.isInUse) {
      const message = 'The host back end takes its replies on standard input, so give --args-file a file, and not "-".'
      throw cordonError('usage', message)
    }
    let pausedByHost = false
    let backsOffUntil = 0
    let isClosed = false
    // A run that waits writes nothing by which to learn that its host has gone, and would hold its lock meanwhile.
    const stopIfLeftWaiting = (): void => {
      const waitsInVain = pausedByHost || (this.host.isInUse && Date.now() < backsOffUntil)
      if (isClosed && waitsInVain) queueMicrotask(() => run.control({ type: 'stop' }))
    }
    const run = hostRun(source, {
      ...options,
      runsDir: setup.options.runsDir,
      answeredBy: 'watchers',
      onEvent(event) {
        send(event)
        if (event.type === 'unpaused') pausedByHost = false
        if (event.type !== 'backoff') return
        backsOffUntil = Date.now() + event.waitMs
        stopIfLeftWaiting()
      },
    })
    // A host that has gone cannot stop the spending itself.
    process.stdout.once('error', () => run.control({ type: 'stop' }))
    if (!hasInput) return run.outcome
    const leave = run.attend()
    const stopReading = readLines(process.stdin, MOST_LINE_BYTES, {
      line: (line) => {
        const control = this.read(line.trim())
        if (!control) return
        if (control.type === 'pause' || control.type === 'unpause') pausedByHost = control.type === 'pause'
        if (!run.control(control)) warn(`This control came too late, or names nothing in the run: ${line}`)
      },
      tooLong: (ends) => this.host.receiveTooLong(ends),
      end: () => {
        isClosed = true
        this.host.close()
        leave()
        stopIfLeftWaiting()
      },
    })
    return run.outcome.finally(stopReading)
  }

  /** Gives the line's control, if it is one and not the back end's. */
  private read(line: string): Control | undefined {
    if (line === '') return undefined
    try {
      const value: unknown = JSON.parse(line)
      if (this.host.receive(value)) return undefined
      const { data, error } = controlSchema.safeParse(value)
      if (error) throw new Error(error.issues.map(({ path, message }) => [...path, message].join(': ')).join('; '))
      return data
    } catch (error) {
      const text = `A line of input is not a control, and was passed over (${messageOf(error)}): ${line.slice(0, 2000)}`
      this.host.reject('malformed', text)
      return undefined
    }
  }
}

const NEWLINE = 10
const KEPT_BYTES = 1024

interface LineReader {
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
