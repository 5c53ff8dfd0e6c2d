import { createHash } from 'node:crypto'
import { createReadStream } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { messageOf } from '../common/text.js'
import { CordonError } from '../contract/errors.js'
import type { RunEvent, RunStarted } from '../contract/events.js'
import { LineSplitter } from '../sandbox/lines.js'
import { journalFile, scriptFile } from './folder.js'
import type { JournalParser } from './parser.js'
import { References } from './references.js'

/** The events of every attempt, a batch to each read. Throws `journal-damaged`, `journal-too-new` or `journal-unreadable`. */
async function* readEventBatches(runDir: string): AsyncGenerator<RunEvent[]> {
  const file = journalFile(runDir)
  // Its schemas take time to build, and a new run reads no journal.
  const parsing = await import('./parser.js')
  let parser: JournalParser
  const splitter = new LineSplitter()
  const parse = (lines: string[]): RunEvent[] => lines.flatMap((line) => parser.parse(line) ?? [])
  try {
    const { size, wasResumed } = await survey(file)
    if (size === 0) return
    parser = new parsing.JournalParser(file, wasResumed ? new References() : undefined)
    for await (const chunk of createReadStream(file, { highWaterMark: 256 * 1024, end: size - 1 }))
      yield parse(splitter.push(chunk))
  } catch (cause) {
    if (cause instanceof CordonError) throw cause
    throw new CordonError('journal-unreadable', `${file} cannot be read: ${messageOf(cause)}.`, { cause })
  }
  yield parse([splitter.rest()])
}

const OPENING_TYPE = '"run-started"'

/** Whether a journal has a second attempt, and how far that is known. It may be growing. */
async function survey(file: string): Promise<{ size: number; wasResumed: boolean }> {
  let [size, openings, tail] = [0, 0, '']
  for await (const chunk of createReadStream(file, { highWaterMark: 256 * 1024, encoding: 'latin1' })) {
    const text: string = tail + chunk
    for (let at = text.indexOf(OPENING_TYPE); at !== -1; at = text.indexOf(OPENING_TYPE, at + 1)) openings++
    if (openings > 1) return { size: Number.MAX_SAFE_INTEGER, wasResumed: true }
    size += chunk.length
    tail = text.slice(1 - OPENING_TYPE.length)
  }
  return { size, wasResumed: false }
}

/** The same, one at a time. */
export async function* readEvents(runDir: string): AsyncGenerator<RunEvent> {
  for await (const batch of readEventBatches(runDir)) yield* batch
}

/** What is made of one attempt's events. */
export interface Fold {
  apply(event: RunEvent): void
}

/**
 * Each attempt of a run in turn, once the fold that `begin` made for it has had all its events. There is none while
 * nothing is recorded. Throws as `readEvents` does.
 */
export async function* readAttempts<Made extends Fold>(
  runDir: string,
  begin: (started: RunStarted) => Made,
): AsyncGenerator<Made> {
  let current: Made | undefined
  for await (const batch of readEventBatches(runDir)) {
    for (const event of batch) {
      if (event.type === 'run-started') {
        if (current) yield current
        current = begin(event)
      }
      current?.apply(event)
    }
  }
  if (current) yield current
}

/** The last of `readAttempts`, or `undefined` while nothing is recorded. */
export async function readLatest<Made extends Fold>(runDir: string, begin: () => Made): Promise<Made | undefined> {
  let latest: Made | undefined
  for await (const attempt of readAttempts(runDir, begin)) latest = attempt
  return latest
}

/** The folder that a run last worked on. Only the opening lines are parsed, so it is quick and outlives damage to the rest. */
export async function recordedFolder(runDir: string): Promise<string | undefined> {
  const splitter = new LineSplitter()
  let folder: unknown
  try {
    for await (const chunk of createReadStream(journalFile(runDir), { highWaterMark: 256 * 1024 })) {
      for (const line of splitter.push(chunk)) if (OPENING.test(line)) folder = folderIn(line) ?? folder
    }
  } catch {
    // Whoever goes on to read the run is told what is wrong with it.
  }
  return typeof folder === 'string' ? folder : undefined
}

const OPENING = /^\s*\{\s*"type":\s*"run-started"/

function folderIn(line: string): unknown {
  try {
    return JSON.parse(line.trim()).cwd
  } catch {
    return undefined
  }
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
