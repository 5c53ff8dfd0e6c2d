import { createHash } from 'node:crypto'
import { SIZES } from '../common/sizes.js'
import { clip } from '../common/text.js'
import type { GivenFile, ToolOrigin } from '../contract/backend.js'
import type { Code } from '../contract/error-codes.js'
import type { RunEvent, RunEventBody } from '../contract/events.js'
import type { JournalWriter } from '../journal/write.js'
import { RunState } from './run-state.js'

type Listener = (event: RunEvent) => void

/** A run's one event stream: each event goes to the state, the journal and the listeners, in that order. */
export class Recorder {
  readonly state = new RunState()
  journal: JournalWriter | undefined
  private readonly listeners = new Set<Listener>()
  private readonly untold: RunEvent[] = []
  private readonly warned = new Set<string>()
  private readonly briefings = new Set<string>()
  private seq = 0

  /** The number that the next event will have. */
  get nextSeq(): number {
    return this.seq
  }

  subscribe(listener: Listener): () => void {
    this.listeners.add(listener)
    return () => void this.listeners.delete(listener)
  }

  emit(body: RunEventBody): void {
    if (this.state.ended) return
    // A passing event repeats the last number, so that the journal's have no gaps.
    const passing = body.type === 'try-progress'
    const event = body as RunEvent
    event.seq = passing ? this.seq - 1 : this.seq++
    event.at = Date.now()
    this.state.apply(event)
    if (!passing) this.journal?.append(event)
    // Listeners may use the controls, so they are told only once the engine is between moves.
    if (this.listeners.size > 0 && this.untold.push(event) === 1) queueMicrotask(() => this.tell())
  }

  /** Says each thing once. */
  warn(code: Code, text: string): void {
    const message = clip(text, SIZES.line)
    if (this.warned.has(message) || this.warned.size >= SIZES.listed) return
    this.warned.add(message)
    this.emit({ type: 'warning', code, message })
  }

  /** Lists each distinct set of instructions and skills once, however many agents get it. */
  briefed(agentId: number, files: GivenFile[], preloaded: ToolOrigin[]): void {
    const set = createHash('sha256').update(JSON.stringify(files)).digest('hex').slice(0, 32)
    const isNew = !this.briefings.has(set)
    this.briefings.add(set)
    this.emit({
      type: 'agent-briefed',
      agentId,
      set,
      ...(isNew && { files }),
      ...(preloaded.length > 0 && { preloaded }),
    })
  }

  private tell(): void {
    for (const event of this.untold.splice(0)) {
      for (const listener of this.listeners) {
        try {
          ;(listener(event) as Promise<void> | undefined)?.catch?.(() => {})
        } catch {
          // A fault in a listener is the host's own, and must not end the run.
        }
      }
    }
  }
}
