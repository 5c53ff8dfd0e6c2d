// The one reader of journals. It streams the lines, puts back what they refer to, splits them into attempts and pairs
// each call with its result. A view that needs more of an event than a call keeps brings a fold of its own.
import { createHash } from 'node:crypto'
import { closeSync, createReadStream, openSync, readSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { messageOf } from '../common/text.js'
import { CordonError, cordonError } from '../contract/errors.js'
import type { RunEvent, RunStarted } from '../contract/events.js'
import type { ScriptSource } from '../contract/script.js'
import { LineSplitter } from '../sandbox/lines.js'
import { PastAttempt, plainJson } from './calls.js'
import { journalFile, scriptFile } from './folder.js'
import { type RawLine, References } from './references.js'

/** What is made of one attempt's events. */
export interface Fold {
  apply(event: RunEvent): void
}

interface ReadOptions {
  /** Makes a fold that is given the attempt's events too. */
  beside?(started: RunStarted): Fold
  /** Keeps no result and no inputs, so that memory does not grow with what agents said. */
  outline?: boolean
  /**
   * Damage is told to it and passed over. A resume refuses its own damaged journal, but a new run loses only the results
   * that the damage touches: each has a seal, so none depends on the lines around it.
   */
  onDamage?(): void
}

/**
 * Each attempt's fold in turn, once it has had all its events. There is none while nothing is recorded. Throws
 * `journal-damaged`, `journal-too-new` or `journal-unreadable`, as does all that rests on it.
 */
async function* foldAttempts<Made extends Fold>(
  runDir: string,
  begin: (started: RunStarted) => Made | undefined,
  onDamage?: () => void,
): AsyncGenerator<Made> {
  let current: Made | undefined
  for await (const batch of readEventBatches(runDir, onDamage)) {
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

/** Gives each attempt's events to the fold that `begin` makes for it, if it makes one, and returns the last fold. */
export async function foldRun<Made extends Fold>(
  runDir: string,
  begin: (started: RunStarted) => Made | undefined,
): Promise<Made | undefined> {
  let last: Made | undefined
  for await (const made of foldAttempts(runDir, begin)) last = made
  return last
}

/** One fold that feeds two, so that the journal is read once. */
export function both<Made extends Fold>(first: Made, second: Fold | undefined): Fold & { first: Made } {
  return {
    first,
    apply(event) {
      first.apply(event)
      second?.apply(event)
    },
  }
}

/** Each attempt in turn, with its calls and results as they were written. */
export async function* readAttempts(runDir: string, options: ReadOptions = {}): AsyncGenerator<PastAttempt> {
  const { beside, outline, onDamage } = options
  const begin = (started: RunStarted) => both(new PastAttempt(started, outline), beside?.(started))
  for await (const { first } of foldAttempts(runDir, begin, onDamage)) yield first
}

/** All the attempts, with the answers that a kill kept from the script, and each reused result linked to its origin. */
export async function readAllAttempts(runDir: string, options?: ReadOptions): Promise<PastAttempt[]> {
  const attempts: PastAttempt[] = []
  for await (const attempt of readAttempts(runDir, options)) {
    attempt.recoverAnswers()
    attempt.linkOrigins(attempts)
    attempts.push(attempt)
  }
  return attempts
}

/** How the latest attempt began. */
export async function latestOpening(runDir: string): Promise<RunStarted> {
  const latest = await foldRun(runDir, (started) => ({ started, apply() {} }))
  if (!latest) throw nothingRecorded(runDir)
  return latest.started
}

export function nothingRecorded(runDir: string): CordonError {
  return cordonError('journal-damaged', `The run in ${runDir} ended before it recorded anything. Start it again.`)
}

/** The events of every attempt, one at a time. */
export async function* readEvents(runDir: string): AsyncGenerator<RunEvent> {
  for await (const batch of readEventBatches(runDir)) yield* batch
}

const CHUNK_BYTES = 256 * 1024

async function* readEventBatches(runDir: string, onDamage?: () => void): AsyncGenerator<RunEvent[]> {
  const file = journalFile(runDir)
  // Its schemas take time to build, and a new run reads no journal.
  const { JournalParser } = await import('./parser.js')
  try {
    // Damage may hide an opening from the survey.
    const { size, wasResumed } = onDamage ? WHOLE_FILE : await survey(file)
    if (size === 0) return
    const parser = new JournalParser(file, wasResumed ? new References() : undefined, onDamage)
    const parse = (lines: string[]): RunEvent[] => lines.flatMap((line) => parser.parse(line) ?? [])
    const splitter = new LineSplitter()
    for await (const chunk of createReadStream(file, { highWaterMark: CHUNK_BYTES, end: size - 1 }))
      yield parse(splitter.push(chunk))
    yield parse([splitter.rest()])
  } catch (cause) {
    if (onDamage) return onDamage()
    if (cause instanceof CordonError) throw cause
    throw cordonError('journal-unreadable', `${file} cannot be read: ${messageOf(cause)}.`, { cause })
  }
}

const WHOLE_FILE = { size: Number.MAX_SAFE_INTEGER, wasResumed: true }
const OPENING_TYPE = '"run-started"'

/** Whether a journal has a second attempt, and how far that is known. It may be growing. */
async function survey(file: string): Promise<{ size: number; wasResumed: boolean }> {
  let [size, openings, tail] = [0, 0, '']
  for await (const chunk of createReadStream(file, { highWaterMark: CHUNK_BYTES, encoding: 'latin1' })) {
    const text: string = tail + chunk
    for (let at = text.indexOf(OPENING_TYPE); at !== -1; at = text.indexOf(OPENING_TYPE, at + 1)) openings++
    if (openings > 1) return WHOLE_FILE
    size += chunk.length
    tail = text.slice(1 - OPENING_TYPE.length)
  }
  return { size, wasResumed: false }
}

/** The folder that a run last worked on. Only the opening lines are parsed, so it is quick and outlives damage to the rest. */
export async function recordedFolder(runDir: string): Promise<string | undefined> {
  const splitter = new LineSplitter()
  let folder: unknown
  try {
    for await (const chunk of createReadStream(journalFile(runDir), { highWaterMark: CHUNK_BYTES })) {
      for (const line of splitter.push(chunk))
        if (OPENING.test(line)) folder = Object(plainJson(line.trim())).cwd ?? folder
    }
  } catch {
    // Whoever goes on to read the run is told what is wrong with it.
  }
  return typeof folder === 'string' ? folder : undefined
}

const OPENING = /^\s*\{\s*"type":\s*"run-started"/

/** Where and when a run began, from its first line alone. */
export function firstOpening(runDir: string): (Pick<RunStarted, 'cwd' | 'origin'> & { at: number }) | undefined {
  const splitter = new LineSplitter()
  let descriptor: number | undefined
  try {
    descriptor = openSync(journalFile(runDir), 'r')
    for (;;) {
      const chunk = Buffer.allocUnsafe(16 * 1024)
      const read = readSync(descriptor, chunk)
      if (read === 0) return undefined
      const [first] = splitter.push(chunk.subarray(0, read))
      if (first === undefined) continue
      const { cwd, origin, at }: RawLine = Object(plainJson(first.trim()))
      if (typeof cwd !== 'string') return undefined
      return { cwd, origin: typeof origin === 'string' ? origin : undefined, at: Number(at) || 0 }
    }
  } catch {
    return undefined
  } finally {
    if (descriptor !== undefined) closeSync(descriptor)
  }
}

/** A script as it ran. Throws `journal-damaged` if it is missing or has been changed. */
export async function readScript(runDir: string, sha256: string): Promise<string> {
  const file = scriptFile(runDir, sha256)
  const bytes = await readFile(file).catch(() => undefined)
  if (bytes && createHash('sha256').update(bytes).digest('hex') === sha256) return bytes.toString()
  throw cordonError(
    'journal-damaged',
    `${file} is ${bytes ? 'no longer the script that ran' : 'missing'}. To resume with an edited script, pass it with --script.`,
  )
}

export async function readStoredScript(
  runDir: string,
  { sha256, filename }: RunStarted['script'],
): Promise<ScriptSource> {
  return { source: await readScript(runDir, sha256), filename }
}
