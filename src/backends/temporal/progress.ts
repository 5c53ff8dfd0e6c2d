import { SIZES } from '../../common/sizes.js'
import { clip } from '../../common/text.js'
import { addUsage } from '../../common/usage.js'
import type { AgentActivity } from '../../contract/backend.js'
import type { Usage } from '../../contract/usage.js'
import type { Progress, ProgressStep } from './wire.js'

const STEPS_IN_A_HEARTBEAT = 100
const STEPS_IN_A_RESULT = 5000
/** A worker's count must not be able to keep the run in a loop. */
const MOST_TURNS = 100_000
/** A heartbeat must stay small, and one command can write a whole tree. */
const PATHS_IN_A_STEP = 20

/** On the worker: gathers an agent's activity. */
export class ProgressLog {
  private readonly steps: ProgressStep[] = []
  private stepCount = 0
  private beats = 0
  private outputs = 0
  private heartbeats = 0
  private usage: Usage = {}
  /** Turns that the model has served. */
  turns = 0
  private briefed: Progress['briefed']

  /** `inherited` is what lost workers had spent on this try when they were last heard. */
  constructor(
    private readonly attempt: number,
    private readonly inherited: Usage,
  ) {}

  add(activity: Exclude<AgentActivity, { type: 'halt' }>): void {
    if (activity.type === 'heartbeat') {
      this.heartbeats++
      return
    }
    if (activity.type === 'briefed') {
      this.briefed = activity
      return
    }
    if (activity.type === 'usage') this.usage = activity.usage
    if (
      activity.type === 'usage' ||
      activity.type === 'output' ||
      activity.type === 'waiting' ||
      activity.type === 'turn'
    ) {
      this.outputs++
      return
    }
    this.stepCount++
    const detail = 'detail' in activity ? activity.detail : undefined
    const wrote = activity.type === 'tool-end' ? (activity.effects?.wrote ?? []) : []
    if (activity.type === 'tool-end' && wrote.length > PATHS_IN_A_STEP) {
      const more = `(and ${wrote.length - PATHS_IN_A_STEP} more)`
      activity.effects = { ...activity.effects, wrote: [...wrote.slice(0, PATHS_IN_A_STEP), more] }
    }
    this.steps.push({ ...activity, ...(detail !== undefined && { detail: clip(detail, SIZES.name) }) })
    if (this.steps.length > STEPS_IN_A_RESULT) this.steps.shift()
  }

  get spent(): Usage {
    return addUsage(this.inherited, this.usage)
  }

  heartbeat(): Progress {
    return this.snapshot(STEPS_IN_A_HEARTBEAT)
  }

  final(): Progress {
    return { ...this.snapshot(STEPS_IN_A_RESULT), briefed: this.briefed }
  }

  private snapshot(most: number): Progress {
    const { attempt, outputs, heartbeats, turns, spent: usage } = this
    const steps = this.steps.slice(-most)
    return {
      attempt,
      beats: ++this.beats,
      outputs,
      heartbeats,
      turns,
      usage,
      steps,
      skipped: this.stepCount - steps.length,
    }
  }
}

/** Beside the run: turns the snapshots that it happens to see back into activity, each step once. */
export class ProgressRelay {
  /** Whether the worker's latest heartbeat showed that the agent had done nothing since the one before. */
  isSilent = false
  /** Whether it had, all the same, said that it was at work which shows nothing. */
  isQuiet = false
  private last?: Progress
  private readonly openTools = new Set<string>()

  constructor(private readonly report: (activity: AgentActivity) => void) {}

  /** Tells whether the snapshot was a new one. With an answer, no turn is told of, since a cap would then drop it. */
  relay(next: Progress, isAnswered = false): boolean {
    const last = this.last?.attempt === next.attempt ? this.last : undefined
    if (last && next.beats <= last.beats) return false
    const seen = last ? last.skipped + last.steps.length : 0
    // The end of a tool call may be among the steps that were missed, and an open one holds the stall timer for ever.
    if (!last || next.skipped > seen) for (const id of this.openTools) this.pass({ type: 'tool-end', id })
    const steps = next.steps.slice(Math.max(0, seen - next.skipped))
    for (const step of steps) this.pass(step)
    if (next.briefed) this.report({ type: 'briefed', ...next.briefed })

    const hasOutput = next.outputs > (last?.outputs ?? 0)
    if (hasOutput) this.report({ type: 'output' })
    if (JSON.stringify(next.usage) !== JSON.stringify(this.last?.usage ?? {})) {
      this.report({ type: 'usage', usage: next.usage })
    }
    if (!isAnswered)
      for (let turn = last?.turns ?? 0; turn < Math.min(next.turns ?? 0, MOST_TURNS); turn++)
        this.report({ type: 'turn' })
    this.isQuiet = (next.heartbeats ?? 0) > (last?.heartbeats ?? 0)
    this.isSilent = last !== undefined && !hasOutput && steps.length === 0
    this.last = next
    return true
  }

  private pass(step: ProgressStep): void {
    if (step.type === 'tool-start') this.openTools.add(step.id)
    if (step.type === 'tool-end') this.openTools.delete(step.id)
    this.report(step)
  }
}
