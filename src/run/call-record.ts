// What one call leaves for `--reuse inputs`: all that its agent saw, and its finished turns while it is at work.

import { sealOf } from '../common/digest.js'
import type { AgentRequest } from '../contract/backend.js'
import type { AgentInputs } from '../contract/inputs.js'
import type { Json } from '../contract/json.js'
import { type Checkpoint, CheckpointWriter, removeCheckpoint } from '../journal/checkpoints.js'
import { TraceSlot } from '../tools/inputs/slot.js'
import { inputsKey } from './call-key.js'
import type { CallSpec } from './call-spec.js'
import type { RunContext } from './context.js'

/** Without the rule, a kill may lose an agent's first turn for this long. */
const CHECKPOINT_DELAY_MS = 1000

export class CallRecord {
  private readonly checkpoints: CheckpointWriter

  private constructor(
    private readonly run: RunContext,
    private readonly request: AgentRequest,
    readonly slot: TraceSlot,
    runDir: string,
    key: string,
  ) {
    const name = `${key}.${run.attempt}-${request.agentId}`
    this.checkpoints = new CheckpointWriter(runDir, name, run.tools.checksInputs ? 0 : CHECKPOINT_DELAY_MS)
    slot.prompts.add(request.prompt)
    run.tools.traces.set(request.agentId, slot)
    // A worktree's edits end with the attempt.
    if (request.isolation === undefined) slot.onTurn = (messages) => this.saveTurn(messages)
  }

  /** `undefined` when the run is not stored, or its back end does not say what its agents see. */
  static open(run: RunContext, spec: CallSpec, earlier?: Checkpoint): CallRecord | undefined {
    const runDir = run.recorder.journal?.runDir
    const described = runDir === undefined ? undefined : describeCall(run, spec)
    if (runDir === undefined || !described) return undefined
    const slot = new TraceSlot(() => inputsKey(spec), described, earlier?.inputs)
    const record = new CallRecord(run, spec.request, slot, runDir, spec.key)
    if (earlier) {
      record.checkpoints.add(earlier.messages, (added) => ({ ...earlier.inputs, seal: sealOf(earlier.inputs, added) }))
      record.checkpoints.write()
      removeCheckpoint(earlier.file)
    }
    return record
  }

  sealed(value: Json, answeredBy: string | undefined): AgentInputs | undefined {
    return this.slot.trace?.soFar(this.request)(value, answeredBy)
  }

  /** Its conversation starts again from nothing. */
  forgetTurns(): void {
    this.checkpoints.remove()
  }

  close(isFinished: boolean): void {
    this.run.tools.traces.delete(this.request.agentId)
    this.slot.onTurn = undefined
    if (isFinished) this.checkpoints.remove()
    else this.checkpoints.write()
  }

  private saveTurn(messages: Json[]): void {
    const { trace } = this.slot
    if (trace?.canGoOn) this.checkpoints.add(messages, trace.soFar(this.request))
    else this.checkpoints.remove()
  }
}

/** A fault in the back end's settings is for its try to report. */
export function describeCall({ options }: RunContext, { request }: CallSpec) {
  try {
    return options.backend.traits?.describe?.(request)
  } catch {
    return undefined
  }
}
