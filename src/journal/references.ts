// A resume repeats much of what the journal has: prompts, results, args. Its lines leave that out and say `asBefore`,
// and the reader puts it back, so that nothing outside this folder ever sees a reference.
import type { RunEvent } from '../contract/events.js'
import type { Json } from '../contract/json.js'
import type { PastAttempt } from './calls.js'

/** The highest that is read. An attempt that needs nothing of format 2 is written in format 1. */
export const JOURNAL_FORMAT = 2

/** A line as JSON, before it is held to the format. */
export type RawLine = Partial<Record<string, unknown>>

const isSame = (one: unknown, other: unknown): boolean => JSON.stringify(one) === JSON.stringify(other)

/** What to write for each event of an attempt. */
export function lineMaker(
  history: { attempts: PastAttempt[]; lastResult: Json } | undefined,
): (event: RunEvent) => object {
  const attempts = history?.attempts ?? []
  const keys = new Set(attempts.flatMap(({ calls }) => calls.map(({ key }) => key)))
  const byNumber = new Map(attempts.map((attempt) => [attempt.started.attempt, attempt]))
  return (event) => {
    switch (event.type) {
      case 'run-started': {
        if (!history) return event.reuse === undefined ? event : { ...event, format: JOURNAL_FORMAT }
        const repeats = event.args !== undefined && isSame(event.args, attempts.at(-1)?.started.args)
        return { ...event, format: JOURNAL_FORMAT, ...(repeats && { args: undefined, asBefore: true }) }
      }
      case 'agent-queued':
        return keys.has(event.key) ? { ...event, prompt: undefined, schema: undefined, asBefore: true } : event
      case 'agent-finished': {
        const { reused } = event
        const from = reused && reused.runId === undefined && byNumber.get(reused.attempt)?.calls[reused.agentId]
        return from && !from.recovered ? { ...event, value: undefined, asBefore: true } : event
      }
      case 'run-ended':
        return history && event.result !== null && isSame(event.result, history.lastResult)
          ? { ...event, result: undefined, asBefore: true }
          : event
      default:
        return event
    }
  }
}

/** Takes a journal's lines in turn. It holds one copy of all that a later line can refer to. */
export class References {
  private readonly calls = new Map<unknown, RawLine>()
  private readonly results = new Map<string, RawLine>()
  private opening: RawLine = {}
  private ending: RawLine | undefined

  /** Makes a line whole, in place. False if it refers to nothing. */
  resolve(line: RawLine): boolean {
    if (line.asBefore === true) {
      const earlier = this.earlier(line)
      if (!earlier) return false
      Object.assign(line, earlier)
    }
    const { type, key, prompt, schema, agentId, value, result } = line
    if (type === 'run-started') this.opening = line
    else if (type === 'agent-queued') this.calls.set(key, schema === undefined ? { prompt } : { prompt, schema })
    else if (type === 'agent-finished') this.results.set(`${this.opening.attempt} ${agentId}`, { value })
    else if (type === 'run-ended' && result !== null) this.ending = { result }
    return true
  }

  private earlier({ type, key, reused }: RawLine): RawLine | undefined {
    if (type === 'run-started') return this.opening.args === undefined ? undefined : { args: this.opening.args }
    if (type === 'agent-queued') return this.calls.get(key)
    if (type === 'agent-finished') return this.results.get(`${Object(reused).attempt} ${Object(reused).agentId}`)
    return this.ending
  }
}
