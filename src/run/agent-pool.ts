// Guards against more agents at once than the operator allows, and against a model or agent type that the policy rules
// out. Every call starts here, so a refused one never reaches a back end.

import { deniedByRule, startRules as rulesOfStarts } from '../policy/agent-rules.js'
import { blockedBy } from '../policy/grants.js'
import type { SandboxSession } from '../sandbox/session.js'
import { AgentCall, type CallResult, STOPPED } from './agent-call.js'
import type { CallSpec } from './call-spec.js'
import type { RunContext } from './context.js'

/** The queue of calls and the slots that they run in. A slot belongs to one call over all its tries. */
export class AgentPool {
  /** In start order. */
  private readonly queue = new Map<number, { spec: CallSpec; callId: string }>()
  private readonly active = new Map<number, { call: AgentCall; done: Promise<void> }>()

  /** `finished` gets no result for a call that the end of the run cut short. */
  constructor(
    private readonly run: RunContext,
    private readonly validate: SandboxSession['validate'],
    private readonly finished: (agentId: number, result: CallResult | undefined) => void,
  ) {}

  get waiting(): number {
    return this.queue.size
  }

  get running(): number {
    return this.active.size
  }

  add(spec: CallSpec, callId: string): void {
    this.queue.set(spec.request.agentId, { spec, callId })
  }

  /** Starts as many calls as may start. */
  fill(): void {
    const { gate, settings } = this.run
    for (const [agentId, { spec, callId }] of this.queue) {
      if (gate.paused || gate.closed || this.active.size >= (this.run.capacity?.slots ?? settings.limits.concurrency))
        return
      this.queue.delete(agentId)
      const failure = this.refusalOf(spec)
      if (failure) this.finished(agentId, { value: null, failure, usage: {} })
      else
        this.start(
          agentId,
          new AgentCall(this.run, spec, callId, (json) => this.validate(spec.schemaJson as string, json)),
        )
    }
  }

  stop(agentId: number): boolean {
    if (!this.queue.delete(agentId)) return this.active.get(agentId)?.call.command('stop') ?? false
    this.finished(agentId, { ...STOPPED, usage: {} })
    return true
  }

  restart(agentId: number): boolean {
    return this.active.get(agentId)?.call.command('restart') ?? false
  }

  /** Ends every call, and waits until each has cleaned up. */
  async abandon(): Promise<void> {
    this.queue.clear()
    const active = [...this.active.values()]
    for (const { call } of active) call.command('abandon')
    await Promise.all(active.map(({ done }) => done))
  }

  refusalOf({ request }: CallSpec): CallResult['failure'] {
    const { settings, startRules = [] } = this.run
    const { agentType = '', policy } = request
    if (settings.lock?.unpinned.has(agentType))
      return { cause: 'blocked', message: `The lock does not pin the definition of the agent type "${agentType}".` }
    const phaseRules = policy.deny?.length === settings.policy.deny?.length ? [] : rulesOfStarts(policy, [])
    return blockedBy(policy, request) ?? deniedByRule([...startRules, ...phaseRules], request)
  }

  // The back end is first called once the slot is taken, so that it can use the controls on its own call.
  private start(agentId: number, call: AgentCall): void {
    const done = Promise.resolve()
      .then(() => call.perform())
      .then((result) => {
        this.active.delete(agentId)
        this.finished(agentId, result)
      })
    this.active.set(agentId, { call, done })
  }
}
