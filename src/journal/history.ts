import { CordonError } from '../contract/errors.js'
import type { AgentFinished, AgentQueued, RunEvent, RunStarted } from '../contract/events.js'
import { canWrite } from '../contract/policy.js'
import { clip } from '../contract/text.js'
import { addUsage, type Usage } from '../contract/usage.js'
import { readEventBatches } from './read.js'

/** One call of an earlier attempt, as the reuse rules see it. */
export interface PastCall {
  agentId: number
  key: string
  callId: string
  /** How many results the script had received when it made the call. */
  seen: number
  /** Absent if the call was waiting or running when the attempt ended. `order` is its place among the results. */
  finished?: AgentFinished & { order: number }
}

/** The same, with what a preview tells of it. `prompt` is only how it begins. */
export interface RecordedCall extends PastCall, Pick<AgentQueued, 'label' | 'prompt' | 'tools' | 'isolation'> {
  /** Whether a back end began on it in this attempt. */
  began: boolean
  /** Of its tries that ended, or of its saved result. */
  usage: Usage
}

const PROMPT_START = 200

/** The calls of one attempt, as a fold over its events. */
export class CallLog {
  /** In start order. */
  readonly calls: RecordedCall[] = []
  /** Whether a back end gave it any result. */
  fresh = false
  private results = 0

  apply(event: RunEvent): void {
    if (event.type === 'agent-queued') {
      const { agentId, key, callId, seen, label, tools, isolation } = event
      // A slice would keep the whole prompt alive, so a long one is copied.
      const prompt =
        event.prompt.length > PROMPT_START ? structuredClone(clip(event.prompt, PROMPT_START)) : event.prompt
      this.calls.push({ agentId, key, callId, seen, label, prompt, tools, isolation, began: false, usage: {} })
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
      // A call that was blocked, or stopped while it waited, has no result that anyone paid for.
      this.fresh ||= call.began
    }
  }
}

export class PastAttempt extends CallLog {
  constructor(readonly started: RunStarted) {
    super()
  }
}

/** What a resume needs of a run. */
export interface History {
  /** Its settings are the stored ones. */
  latest: PastAttempt
  /** The latest attempt that received a fresh result, so that one which only failed early loses nothing. With none, `abandoned`. */
  lastTime?: PastAttempt
  /** The latest attempt after that one to leave an agent at work. A remote one may be working still. */
  abandoned?: PastAttempt
  /** The keys of calls that began to work on the project with tools that write, and have not succeeded since. */
  halfDone: Set<string>
}

/** `rehearsing` says whether made-up answers may be reused; by default, if the latest attempt's were. Throws as `readEvents` does. */
export async function readHistory(runDir: string, rehearsing?: boolean): Promise<History> {
  const real: Pick<History, 'lastTime' | 'abandoned'> = {}
  let lastRehearsal: PastAttempt | undefined
  let latest: PastAttempt | undefined
  const halfDone = new Set<string>()
  const close = (attempt: PastAttempt): void => {
    if (attempt.fresh) lastRehearsal = attempt.started.rehearsal ? attempt : undefined
    if (attempt.started.rehearsal) return
    noteHalfDone(attempt, halfDone)
    if (attempt.fresh) Object.assign(real, { lastTime: attempt, abandoned: undefined })
    else if (attempt.calls.some(({ began }) => began)) real.abandoned = attempt
  }
  for await (const batch of readEventBatches(runDir)) {
    for (const event of batch) {
      if (event.type === 'run-started') {
        if (latest) close(latest)
        latest = new PastAttempt(event)
      } else latest?.apply(event)
    }
  }
  if (!latest) throw nothingRecorded(runDir)
  close(latest)
  real.lastTime ??= real.abandoned
  const madeUp = (rehearsing ?? latest.started.rehearsal) && lastRehearsal
  return { ...(madeUp ? { lastTime: madeUp } : real), latest, halfDone }
}

export function nothingRecorded(runDir: string): CordonError {
  return new CordonError('journal-damaged', `The run in ${runDir} ended before it recorded anything. Start it again.`)
}

function noteHalfDone({ calls }: PastAttempt, halfDone: Set<string>): void {
  const writers = calls.filter(({ began, tools, isolation }) => began && !isolation && canWrite(tools))
  const succeeded = ({ finished }: RecordedCall): boolean => finished !== undefined && !finished.failure
  for (const call of writers) if (succeeded(call)) halfDone.delete(call.key)
  for (const call of writers) if (!succeeded(call)) halfDone.add(call.key)
}
