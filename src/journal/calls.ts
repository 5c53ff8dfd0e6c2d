// An attempt's calls, each paired with its result.

import { clip } from '../common/text.js'
import { addUsage } from '../common/usage.js'
import type { AgentFinished, AgentQueued, RunEvent, RunStarted } from '../contract/events.js'
import type { AgentInputs } from '../contract/inputs.js'
import type { Json } from '../contract/json.js'
import type { Usage } from '../contract/usage.js'
import { canWrite as writes } from '../policy/tool-names.js'

export type EventOf<Type extends RunEvent['type']> = Extract<RunEvent, { type: Type }>

/** One call of an attempt. `prompt` is only how it begins. */
export interface RecordedCall
  extends Pick<AgentQueued, 'agentId' | 'key' | 'callId' | 'seen' | 'label' | 'prompt' | 'isolation'> {
  /** Whether it had tools that change files. */
  canWrite: boolean
  attempt: number
  /** Whether a back end began on it in this attempt. */
  began: boolean
  /** Of its tries that ended, or of its saved result. */
  usage: Usage
  /** Absent if the call was waiting or running when the attempt ended. `order` is its place among the results. */
  finished?: AgentFinished & { order: number; at: number }
  /** Whether `finished` was made from an accepted answer that the script never received. */
  recovered?: boolean
  /** What its agent saw. For a result that is reused within the run, `origin` has it. */
  inputs?: AgentInputs
  /** The operator has asked for this result to be replaced. */
  setAside?: boolean
  /** For a reused result, the call that paid for it. `readAllAttempts` sets this. */
  origin?: RecordedCall
}

export type SavedCall = RecordedCall & Required<Pick<RecordedCall, 'finished'>>

/** Stands for a result, however many attempts have reused it. */
export const originOf = (call: RecordedCall): RecordedCall => call.origin ?? call

export const hasFailed = ({ finished }: RecordedCall): boolean => finished?.failure !== undefined
export const hasSucceeded = ({ finished }: RecordedCall): boolean => finished !== undefined && !finished.failure

/** A call that was blocked, or stopped while it waited, has no result that anyone paid for. */
export const isFresh = ({ began, finished }: RecordedCall): boolean => began && finished !== undefined

const PROMPT_START = 200
/** What version 0.1 recorded for a call with `cwd`. */
const IGNORED_CWD = 'agent() ignores the unknown option "cwd".'

/** The value of a text that is JSON and nothing else. */
export function plainJson(text = ''): Json | undefined {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

/** One attempt, as far as its events go. */
export class PastAttempt {
  /** In start order. */
  readonly calls: RecordedCall[] = []
  completed = false
  /** Whether its calls had a `cwd` that their keys lack. */
  ignoredCwd = false
  private results = 0
  private readonly withSchema = new Set<number>()
  /** By `agentId`: accepted answers that have not reached the script. */
  private readonly undelivered = new Map<number, EventOf<'try-ended'>>()

  /** In an `outline`, every result is `null` and no inputs are kept. */
  constructor(
    readonly started: RunStarted,
    private readonly outline = false,
  ) {}

  apply(event: RunEvent): void {
    if (event.type === 'warning' && event.message === IGNORED_CWD) this.ignoredCwd = true
    else if (event.type === 'run-ended') this.completed = event.status === 'completed'
    else if (event.type === 'agent-queued') this.queue(event)
    const call = 'agentId' in event ? this.calls[event.agentId] : undefined
    if (!call) return
    if (event.type === 'try-started') {
      call.began = true
      this.undelivered.delete(event.agentId)
      // A stall, a restart or a provider's refusal begins a new conversation. A resume goes on with the last one.
      call.callId = event.tryId.replace(/-\d+$/, '')
    } else if (event.type === 'try-ended') {
      call.usage = addUsage(call.usage, event.usage)
      if (!this.outline) call.inputs = event.inputs
      if (event.status === 'ok') this.undelivered.set(event.agentId, event)
    } else if (event.type === 'agent-finished') {
      call.finished = { order: this.results++, ...event }
      call.usage = event.usage
      if (this.outline) Object.assign(call.finished, { value: null, inputs: undefined })
      else call.inputs ??= event.inputs
      this.undelivered.delete(event.agentId)
    }
  }

  /** A kill can come between an answer and its delivery, while the agent's process is ended. A worktree's patch is lost then. */
  recoverAnswers(): void {
    for (const [agentId, { text, value: given, at }] of this.undelivered) {
      const call = this.calls[agentId] as RecordedCall
      const value = given !== undefined ? given : this.withSchema.has(agentId) ? plainJson(text) : text
      if (value === undefined || call.isolation) continue
      call.finished = { type: 'agent-finished', agentId, value, usage: call.usage, order: this.results++, at }
      call.recovered = true
    }
    this.undelivered.clear()
  }

  /** Each copy of a result also gives way to the first, so that memory does not grow with every resume. */
  linkOrigins(earlier: readonly PastAttempt[]): void {
    for (const call of this.calls) {
      // A damaged journal may lack a call.
      const finished = call?.finished
      const reused = finished?.reused?.runId === undefined ? finished?.reused : undefined
      const from =
        reused && earlier.findLast(({ started }) => started.attempt === reused.attempt)?.calls[reused.agentId]
      if (!finished || !from?.finished) continue
      call.origin = originOf(from)
      finished.value = from.finished.value
    }
  }

  private queue(event: AgentQueued): void {
    const { agentId, key, callId, seen, label, isolation } = event
    const { attempt, policy } = this.started
    const canWrite = writes(event.tools, { limitedTools: event.limitedTools, policy })
    // A slice would keep the whole prompt alive, so a long one is copied.
    const prompt = event.prompt.length > PROMPT_START ? structuredClone(clip(event.prompt, PROMPT_START)) : event.prompt
    if (event.schema) this.withSchema.add(agentId)
    this.calls[agentId] = {
      attempt,
      agentId,
      key,
      callId,
      seen,
      label,
      prompt,
      isolation,
      canWrite,
      began: false,
      usage: {},
    }
  }
}
