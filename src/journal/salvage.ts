// Reads what can be read of another run. Its own resume refuses a damaged journal, but a new run loses only the results
// that the damage touches: each has a seal, so none depends on the lines around it.
import { closeSync, createReadStream, openSync, readSync } from 'node:fs'
import { compiledOnceHot } from '../common/hot-schema.js'
import type { RunEvent, RunStarted } from '../contract/events.js'
import { LineSplitter } from '../sandbox/lines.js'
import { PastAttempt } from './calls.js'
import { EVENT_TYPES, runEventSchema } from './event-schema.js'
import { journalFile } from './folder.js'
import { linkOrigins } from './history.js'
import { JOURNAL_FORMAT, References } from './references.js'

const eventSchema = compiledOnceHot(runEventSchema)

function parsed(line: string): Partial<Record<string, unknown>> | undefined {
  try {
    return Object(JSON.parse(line.trim()))
  } catch {
    return undefined
  }
}

export async function salvageAttempts(runDir: string, onDamage: () => void): Promise<PastAttempt[]> {
  const attempts: PastAttempt[] = []
  const references = new References()
  let current: PastAttempt | undefined
  let [isTorn, lastSeq] = [false, -1]
  const take = (text: string): void => {
    if (text.trim() === '') return
    const line = parsed(text)
    const opens = line?.type === 'run-started'
    if (isTorn && !opens) onDamage()
    isTorn = !line
    if (!line) return
    // Lines whose opening is lost are of an unknown project.
    if (opens || !(Number(line.seq) > lastSeq)) current = undefined
    if (!opens && line.seq !== lastSeq + 1) onDamage()
    lastSeq = Number(line.seq)
    if (!EVENT_TYPES.has(line.type) || Number(line.format) > JOURNAL_FORMAT || /^tool-/.test(String(line.type))) return
    const event: RunEvent | undefined = references.resolve(line) ? eventSchema().safeParse(line).data : undefined
    if (!event) onDamage()
    else if (event.type !== 'run-started') current?.apply(event)
    else {
      current = new PastAttempt(event)
      attempts.push(current)
    }
  }
  const splitter = new LineSplitter()
  try {
    for await (const chunk of createReadStream(journalFile(runDir), { highWaterMark: 256 * 1024 }))
      for (const line of splitter.push(chunk)) take(line)
    take(splitter.rest())
  } catch {
    onDamage()
  }
  for (const attempt of attempts) {
    attempt.recoverAnswers()
    linkOrigins(attempt, attempts)
  }
  return attempts
}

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
      const { cwd, origin, at } = parsed(first) ?? {}
      if (typeof cwd !== 'string') return undefined
      return { cwd, origin: typeof origin === 'string' ? origin : undefined, at: Number(at) || 0 }
    }
  } catch {
    return undefined
  } finally {
    if (descriptor !== undefined) closeSync(descriptor)
  }
}
