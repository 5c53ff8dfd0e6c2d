import { compiledOnceHot } from '../common/hot-schema.js'
import { cordonError } from '../contract/errors.js'
import { EVENT_FORMAT, type RunEvent } from '../contract/events.js'
import { plainJson } from './calls.js'
import { EVENT_TYPES, runEventSchema } from './event-schema.js'
import { JOURNAL_FORMAT, type RawLine, type References } from './references.js'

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
  /** Lines whose opening is lost to damage are of an unknown attempt and project, and give no event. */
  private hasOpening = false

  /** A journal of one attempt needs no `references`. With `onDamage`, damage is told and passed over, and nothing throws. */
  constructor(
    private readonly file: string,
    private readonly references?: References,
    private readonly onDamage?: () => void,
  ) {}

  parse(raw: string): RunEvent | undefined {
    this.line++
    // This also drops a BOM and a carriage return, which an editor may have added.
    const text = raw.trim()
    if (text === '') return undefined
    const json = plainJson(text)
    // Whether a line that is not JSON is damage depends on what follows.
    const record: RawLine | undefined = json === undefined ? undefined : Object(json)
    const opensAttempt = record
      ? record.type === 'run-started'
      : text.startsWith(ATTEMPT_OPENING) || ATTEMPT_OPENING.startsWith(text)
    if (this.tornAt !== undefined && !opensAttempt) this.damage('is not JSON', this.tornAt)
    if (!record && this.nextSeq === undefined && !opensAttempt) this.damage('is not JSON')
    this.tornAt = record ? undefined : this.line
    return record && this.toEvent(record)
  }

  private toEvent(record: RawLine): RunEvent | undefined {
    if (record.type === 'run-started' && !this.open(record)) return undefined
    if (typeof record.type !== 'string' || this.nextSeq === undefined) this.damage('is not an event of a run')
    if (record.seq !== this.nextSeq) {
      this.damage('is out of sequence: a line is missing or repeated')
      this.hasOpening &&= Number(record.seq) > Number(this.nextSeq)
    }
    this.nextSeq = Number(record.seq) + 1
    // Whoever reads past damage wants only results, and most of a journal's lines are about tools.
    if (!EVENT_TYPES.has(record.type) || (this.onDamage && String(record.type).startsWith('tool-'))) return undefined
    if (this.references?.resolve(record) === false) return this.damage('refers to a line that is not there')
    const { data: event, error } = eventSchema().safeParse(record)
    if (!event) return this.damage(`has a bad "${error.issues[0]?.path.join('.')}"`)
    this.hasOpening ||= event.type === 'run-started'
    if (!this.hasOpening) return undefined
    if ('agentId' in event) this.follow(event)
    return event
  }

  /** False for an attempt that a later Cordon wrote. */
  private open(record: RawLine): boolean {
    const isTooNew = Number(record.format) > JOURNAL_FORMAT
    if (isTooNew && !this.onDamage) {
      throw cordonError(
        'journal-too-new',
        `${this.file} has format ${record.format}, and this Cordon reads up to ${JOURNAL_FORMAT}. Upgrade Cordon.`,
      )
    }
    record.format = Math.min(Number(record.format), EVENT_FORMAT)
    this.nextSeq = isTooNew ? 1 : 0
    this.finished = []
    this.hasOpening = false
    return !isTooNew
  }

  private follow({ type, agentId }: Extract<RunEvent, { agentId: number }>): void {
    const calls = this.finished.length
    if (type === 'agent-queued' ? agentId !== calls : agentId >= calls)
      this.damage('names an agent that was not called')
    if (type === 'agent-finished' && this.finished[agentId]) this.damage('gives an agent a second result')
    this.finished[agentId] ||= type === 'agent-finished'
  }

  private damage(fault: string, line = this.line): undefined {
    if (this.onDamage) return void this.onDamage()
    throw cordonError(
      'journal-damaged',
      `${this.file} is damaged: line ${line} ${fault}. Restore it from a copy, or delete that line and all after it to keep what came before.`,
    )
  }
}
