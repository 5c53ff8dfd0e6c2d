import { createHash } from 'node:crypto'
import { createReadStream } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { CordonError, messageOf } from '../contract/errors.js'
import type { RunEvent } from '../contract/events.js'
import { LineSplitter } from '../sandbox/lines.js'
import { journalFile, scriptFile } from './folder.js'

/** The events of every attempt, a batch to each read. Throws `journal-damaged`, `journal-too-new` or `journal-unreadable`. */
export async function* readEventBatches(runDir: string): AsyncGenerator<RunEvent[]> {
  const file = journalFile(runDir)
  // Its schemas take time to build, and a new run reads no journal.
  const { JournalParser } = await import('./parser.js')
  const parser = new JournalParser(file)
  const splitter = new LineSplitter()
  const parse = (lines: string[]): RunEvent[] => lines.flatMap((line) => parser.parse(line) ?? [])
  try {
    for await (const chunk of createReadStream(file, { highWaterMark: 256 * 1024 })) yield parse(splitter.push(chunk))
  } catch (cause) {
    if (cause instanceof CordonError) throw cause
    throw new CordonError('journal-unreadable', `${file} cannot be read: ${messageOf(cause)}.`, { cause })
  }
  yield parse([splitter.rest()])
}

/** The same, one at a time. */
export async function* readEvents(runDir: string): AsyncGenerator<RunEvent> {
  for await (const batch of readEventBatches(runDir)) yield* batch
}

/** A script as it ran. Throws `journal-damaged` if it is missing or has been changed. */
export async function readScript(runDir: string, sha256: string): Promise<string> {
  const file = scriptFile(runDir, sha256)
  const bytes = await readFile(file).catch(() => undefined)
  if (bytes && createHash('sha256').update(bytes).digest('hex') === sha256) return bytes.toString()
  throw new CordonError(
    'journal-damaged',
    `${file} is ${bytes ? 'no longer the script that ran' : 'missing'}. To resume with an edited script, pass it with --script.`,
  )
}
