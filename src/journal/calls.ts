// An attempt's calls and their results, as a fold over its events.

import type { AgentFinished, AgentQueued, RunEvent, RunStarted } from '../contract/events.js'
import { canWrite as writes } from '../contract/policy.js'
import { clip } from '../contract/text.js'
import { addUsage, type Usage } from '../contract/usage.js'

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
  finished?: AgentFinished & { order: number }
  /** For a reused result, the call that paid for it. `readHistory` sets this. */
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

export class PastAttempt {
  /** In start order. */
  readonly calls: RecordedCall[] = []
  completed = false
  /** Whether its calls had a `cwd` that their keys lack. */
  ignoredCwd = false
  private results = 0

  constructor(readonly started: RunStarted) {}

  apply(event: RunEvent): void {
    if (event.type === 'warning' && event.message === IGNORED_CWD) this.ignoredCwd = true
    if (event.type === 'run-ended') this.completed = event.status === 'completed'
    if (event.type === 'agent-queued') {
      const { agentId, key, callId, seen, label, isolation } = event
      const canWrite = writes(event.tools, { limitedTools: event.limitedTools, policy: this.started.policy })
      const { attempt } = this.started
      // A slice would keep the whole prompt alive, so a long one is copied.
      const prompt =
        event.prompt.length > PROMPT_START ? structuredClone(clip(event.prompt, PROMPT_START)) : event.prompt
      this.calls.push({
        attempt,
        agentId,
        key,
        callId,
        seen,
        label,
        prompt,
        canWrite,
        isolation,
        began: false,
        usage: {},
      })
    }
    const call = 'agentId' in event ? this.calls[event.agentId] : undefined
    if (!call) return
    if (event.type === 'try-started') {
      call.began = true
      // A stall, a restart or a provider's refusal begins a new conversation. A resume goes on with the last one.
      call.callId = event.tryId.replace(/-\d+$/, '')
    } else if (event.type === 'try-ended') call.usage = addUsage(call.usage, event.usage)
    else if (event.type === 'agent-finished') {
      call.finished = { order: this.results++, ...event }
      call.usage = event.usage
    }
  }
}
