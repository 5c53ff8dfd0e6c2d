// Moves a run along: gives the script one result after another, and sends its calls to the journal's saved results or to agents.

import { targetKey } from '../check/target-key.js'
import type { AgentFinished } from '../contract/events.js'
import type { Replay, Reuse } from '../journal/replay.js'
import type { CallMessage } from '../sandbox/protocol.js'
import type { SandboxProcess } from '../sandbox/sandbox-process.js'
import { SandboxSession, type Step } from '../sandbox/session.js'
import { type CallResult, STOPPED } from './agent-call.js'
import { AgentPool } from './agent-pool.js'
import { CallSpecifier } from './call-spec.js'
import type { RunContext } from './context.js'
import type { Hit, InputReuse } from './input-reuse.js'
import type { Prepared } from './plan.js'
import type { Reuser } from './reuser.js'
import { type Ending, endingOf, eventOf, failure, stoppage } from './script-reports.js'

const NEVER_SETTLES = failure({
  code: 'never-settles',
  message: 'The script waits on a promise that nothing can settle: no agent is running, and there are no timers.',
})

const QUIET_STEPS = 32
const MOST_BEHIND = 256

export class Conductor {
  /** Resolves once the script has ended and every agent has been cleaned up after. */
  readonly ending: Promise<Ending>
  readonly pool: AgentPool
  private settle: ((ending: Promise<Ending>) => void) | undefined
  private readonly session: SandboxSession
  private readonly specifier: CallSpecifier
  /** What the script has been given and has not dealt with yet: its start, a saved result, or a fresh one. */
  private readonly given: ('start' | Reuse | Hit | undefined)[] = []
  private readonly replay: Replay | undefined
  private readonly inputs: InputReuse | undefined
  private received = 0
  private calls = 0
  /** Results in a row to which the script did nothing. */
  private quietSteps = 0
  private advancing = false

  constructor(
    private readonly run: RunContext,
    private readonly prepared: Prepared,
    sandbox: SandboxProcess,
    { replay, inputs }: Reuser,
  ) {
    this.replay = replay
    this.inputs = inputs
    this.ending = new Promise((resolve) => {
      this.settle = resolve
    })
    this.specifier = new CallSpecifier(run)
    this.session = new SandboxSession(sandbox, run.settings.limits, {
      step: (step) => this.onStep(step),
      failure: (error) => this.end(failure(error)),
    })
    this.pool = new AgentPool(run, this.session.validate.bind(this.session), (agentId, result) => {
      inputs?.ended(agentId, result)
      if (result) this.deliver(agentId, result)
      this.advanceSoon()
    })
    inputs?.attach({
      freeSlots: () => (run.capacity?.slots ?? Infinity) - this.pool.running - this.pool.waiting,
      start: ({ spec, callId }, checkpoint) => this.pool.add(checkpoint ? { ...spec, checkpoint } : spec, callId),
      isRefused: (spec) => this.pool.refusalOf(spec) !== undefined,
      wake: () => this.advanceSoon(),
    })
    this.startScript()
  }

  /** The first ending is the run's. */
  end(ending: Ending): void {
    const { settle } = this
    if (!settle) return
    this.settle = undefined
    for (const warning of this.prepared.unmet.ofWaiting()) this.run.recorder.warn('unmet-need', warning)
    this.session.close()
    const abandoned = Promise.all([this.pool.abandon(), this.inputs?.close()])
    this.run.gate.wake()
    settle(abandoned.then(() => ending))
  }

  stopAgent(agentId: number): boolean {
    if (!this.settle || !this.inputs?.withdraw(agentId)) return this.pool.stop(agentId)
    this.deliver(agentId, { ...STOPPED, usage: {} })
    this.advanceSoon()
    return true
  }

  /** Waits until all that is ready has happened, so that results go to the journal and the sandbox in batches. */
  advanceSoon(): void {
    if (this.advancing) return
    this.advancing = true
    process.nextTick(() => {
      this.advancing = false
      if (this.settle) this.advance()
    })
  }

  private startScript(): void {
    const { settings, options, head } = this.run
    const { compiled, plan } = this.prepared
    const setting = {
      argsJson: settings.argsJson,
      children: Object.fromEntries(plan.children.map(({ target }, place) => [targetKey(target), place + 1])),
      agentTypes: settings.agentTypes.map(({ name }) => name),
      isolatedTypes: settings.agentTypes.filter(({ isolation }) => isolation).map(({ name }) => name),
      inGit: head !== undefined,
      rehearsal: options.backend.traits?.rehearsal ?? false,
      budget: settings.budget,
      maxAgents: settings.limits.agents,
      maxItems: settings.limits.items,
    }
    this.session.post({ type: 'start', scripts: compiled.map(({ code }) => code), setting })
    this.given.push('start')
    this.advanceSoon()
  }

  private advance(): void {
    const { gate, recorder } = this.run
    if (this.given.length === 0) {
      for (const reuse of this.replay?.take() ?? []) this.deliver(reuse.agentId, reuse.saved.finished, reuse)
      for (const hit of this.inputs?.take() ?? [])
        this.deliver(hit.agentId, { ...hit.saved.call.finished, patch: hit.patch }, hit)
    }
    // A call is on record before it starts, so that a kill leaves no agent that the journal has not heard of.
    if (this.mayStartAgents() && recorder.journal?.write() !== false) this.pool.fill()
    if (this.given.length > 0) {
      // The script sees no result that a kill could lose.
      if (recorder.journal?.write() !== false) this.session.flush()
    } else if (this.pool.running === 0 && !this.inputs?.isBusy) {
      if (gate.closed) this.end(stoppage(gate.closed))
      else if (this.pool.waiting === 0) this.end(NEVER_SETTLES)
    }
  }

  /**
   * Agents wait until the script has dealt with every result, since the next one might end it or pass its cap. But a
   * script that is only collecting a large fan-out is not waited for.
   */
  private mayStartAgents(): boolean {
    if (this.inputs?.isBusy) return false
    const behind = this.given.length
    const collecting = this.quietSteps >= QUIET_STEPS && !this.replay && !this.inputs
    return behind === 0 || (collecting && behind < MOST_BEHIND && !this.session.congested)
  }

  /** A result that comes as the run ends is still recorded, for a resume. */
  private deliver(agentId: number, { value, failure, usage, patch, branches }: CallResult, reuse?: Reuse | Hit): void {
    const throws = failure?.cause === 'invalid-output' || failure?.cause === 'stalled'
    const json = JSON.stringify(throws ? `agent(): ${failure.message}` : value)
    this.run.recorder.emit({
      type: 'agent-finished',
      agentId,
      value,
      failure,
      usage,
      patch,
      branches,
      ...sourceOf(reuse),
    })
    this.session.post({ type: 'settle', id: agentId, json, throws, outputTokens: usage.outputTokens ?? 0 })
    this.given.push(reuse)
  }

  private onStep({ acts, end }: Step): void {
    const cause = this.given.shift()
    this.quietSteps = acts.length === 0 ? this.quietSteps + 1 : 0
    if (cause !== 'start') {
      this.received++
      if (cause && 'rank' in cause) this.inputs?.search.received(cause.saved)
      else {
        this.replay?.received(cause)
        this.inputs?.search.received(undefined)
      }
    }
    for (const act of acts) {
      if (act.type !== 'call') this.run.recorder.emit(eventOf(act))
      // A fan-out that passes the cap is refused whole, and its schemas were not checked.
      else if (end?.type !== 'too-many-agents' && this.settle) this.onCall(act)
    }
    if (end) this.end(endingOf(end, this.prepared.compiled, this.run.settings.limits.agents))
    else this.advanceSoon()
  }

  private onCall(call: CallMessage): void {
    const { runId, attempt, recorder } = this.run
    const agentId = this.calls++
    const spec = this.specifier.specify(call, agentId)
    if (!spec) {
      this.end(
        failure({
          code: 'sandbox-protocol',
          message: 'The sandbox sent a call that its bindings should have refused.',
        }),
      )
      return
    }
    const { key, keyWithoutCwd, cwd, request } = spec
    const { prompt, schema, label, phase, model, effort, agentType, isolation, tools, limitedTools } = request
    const verdict = this.replay?.match(agentId, key, keyWithoutCwd)
    const callId = verdict?.callId ?? `${runId}-${attempt}-${agentId}`
    const rerun = verdict && 'rerun' in verdict ? { reason: verdict.rerun, was: verdict.was?.agentId } : undefined
    recorder.emit({
      type: 'agent-queued',
      agentId,
      key,
      callId,
      seen: this.received,
      prompt,
      schema,
      label,
      phase,
      model,
      effort,
      agentType,
      isolation,
      cwd,
      tools,
      limitedTools,
      rerun,
    })
    for (const warning of this.prepared.unmet.ofCall(request)) recorder.warn('unmet-need', warning)
    if (this.inputs) this.inputs.add({ spec, callId })
    else if (!verdict || rerun) this.pool.add(spec, callId)
  }
}

/** A result from another run comes with its inputs, so that this run stays whole when that one is pruned. */
function sourceOf(reuse: Reuse | Hit | undefined): Pick<AgentFinished, 'reused' | 'inputs'> {
  if (reuse && 'rank' in reuse && reuse.rank > 0) return { reused: reuse.saved.paidBy, inputs: reuse.saved.inputs }
  const call = reuse && ('rank' in reuse ? reuse.saved.call : reuse.saved)
  return { reused: call && { attempt: call.attempt, agentId: call.agentId } }
}
