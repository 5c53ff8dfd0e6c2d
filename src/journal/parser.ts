import { compiledOnceHot } from '../common/hot-schema.js'
import { CordonError } from '../contract/errors.js'
import { EVENT_FORMAT, type RunEvent } from '../contract/events.js'
import { EVENT_TYPES, runEventSchema } from './event-schema.js'
import { JOURNAL_FORMAT, type References } from './references.js'

const ATTEMPT_OPENING = '{"type":"run-started"'
const eventSchema = compiledOnceHot(runEventSchema)

/** Takes a journal's lines in turn, and holds them to the format. */
export class JournalParser {
  private line = 0
  private nextSeq: number | undefined
  /** For each call of this attempt, whether it has its result. */
  private finished: boolean[] = []
  /** A line that was cut short. Only the end of the file, or the next attempt, may follow it. */
  private tornAt: number | undefined

  /** A journal of one attempt has no references, and needs nothing kept for them. */
  constructor(
    private readonly file: string,
    private readonly references?: References,
  ) {}

  parse(raw: string): RunEvent | undefined {
    this.line++
    // This also drops a BOM and a carriage return, which an editor may have added.
    const text = raw.trim()
    if (text === '') return undefined
    let record: Partial<Record<string, unknown>> | undefined
    try {
      record = Object(JSON.parse(text))
    } catch {
      // Whether that is damage depends on what follows.
    }
    const opensAttempt = record
      ? record.type === 'run-started'
      : text.startsWith(ATTEMPT_OPENING) || ATTEMPT_OPENING.startsWith(text)
    if (this.tornAt !== undefined && !opensAttempt) throw this.damage('is not JSON', this.tornAt)
    if (!record && this.nextSeq === undefined && !opensAttempt) throw this.damage('is not JSON')
    this.tornAt = record ? undefined : this.line
    return record && this.toEvent(record)
  }

  private toEvent(record: Partial<Record<string, unknown>>): RunEvent | undefined {
    if (record.type === 'run-started') {
      if (Number(record.format) > JOURNAL_FORMAT) {
        throw new CordonError(
          'journal-too-new',
          `${this.file} has format ${record.format}, and this Cordon reads up to ${JOURNAL_FORMAT}. Upgrade Cordon.`,
        )
      }
      record.format = Math.min(Number(record.format), EVENT_FORMAT)
      this.nextSeq = 0
      this.finished = []
    }
    if (typeof record.type !== 'string' || this.nextSeq === undefined) throw this.damage('is not an event of a run')
    if (record.seq !== this.nextSeq++) throw this.damage('is out of sequence: a line is missing or repeated')
    if (!EVENT_TYPES.has(record.type)) return undefined
    if (this.references?.resolve(record) === false) throw this.damage('refers to a line that is not there')
    const { data: event, error } = eventSchema().safeParse(record)
    if (!event) throw this.damage(`has a bad "${error.issues[0]?.path.join('.')}"`)
    if ('agentId' in event) this.follow(event)
    return event
  }

  private follow({ type, agentId }: Extract<RunEvent, { agentId: number }>): void {
    const calls = this.finished.length
    if (type === 'agent-queued' ? agentId !== calls : agentId >= calls)
      throw this.damage('names an agent that was not called')
    if (type === 'agent-finished' && this.finished[agentId]) throw this.damage('gives an agent a second result')
    this.finished[agentId] ||= type === 'agent-finished'
  }

  private damage(fault: string, line = this.line): CordonError {
    return new CordonError(
      'journal-damaged',
      `${this.file} is damaged: line ${line} ${fault}. Restore it from a copy, or delete that line and all after it to keep what came before.`,
    )
  }
}
