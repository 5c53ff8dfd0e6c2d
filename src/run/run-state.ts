import { SIZES } from '../common/sizes.js'
import { addUsage } from '../common/usage.js'
import type { AgentFinished, AgentQueued, RunEvent, RunStarted, TryStatus } from '../contract/events.js'
import type { Denial, Failure, Outcome } from '../contract/outcome.js'
import type { Usage } from '../contract/usage.js'

export type AgentStatus = 'queued' | 'running' | 'done' | 'reused' | 'failed' | 'unfinished'

/** One call. It holds no prompt or answer, so that a run's state stays small: those are in the events. */
export interface AgentState extends Pick<AgentQueued, 'agentId' | 'label' | 'phase' | 'model' | 'agentType' | 'tools'> {
  status: AgentStatus
  tries: number
  lastTry?: TryStatus
  /** Of the tries that have ended in this attempt. */
  usage: Usage
  queuedAt: number
  startedAt?: number
  endedAt?: number
  failure?: AgentFinished['failure']
}

/** One attempt of a run, as a fold over its events. */
export class RunState {
  started?: RunStarted & { at: number }
  ended?: Extract<RunEvent, { type: 'run-ended' }>
  paused = false
  usage: Usage = {}
  private saved: Usage | undefined
  /** By `agentId`. */
  readonly agents: AgentState[] = []
  readonly counts = { total: 0, live: 0, reused: 0, failed: 0 }
  readonly dropped = { thunks: 0, items: 0 }
  readonly failures: Failure[] = []
  readonly warnings: string[] = []
  private readonly denials = new Map<string, Denial>()
  private readonly phases = new Map<string, number>()
  private readonly patches: Outcome['patches'] = []
  private readonly branches: NonNullable<Outcome['branches']> = []
  private lastAt = 0

  apply(event: RunEvent): void {
    this.lastAt = event.at
    const agent = 'agentId' in event ? this.agents[event.agentId] : undefined
    switch (event.type) {
      case 'run-started':
        this.started = event
        break
      case 'agent-queued':
        this.queue(event)
        break
      case 'try-started':
        if (!agent) break
        if (agent.tries++ === 0) this.counts.live++
        agent.status = 'running'
        agent.startedAt ??= event.at
        break
      case 'try-ended':
        this.usage = addUsage(this.usage, event.usage)
        if (!agent) break
        agent.usage = addUsage(agent.usage, event.usage)
        agent.lastTry = event.status
        break
      case 'agent-finished':
        if (agent) this.finish(agent, event)
        if (event.reused) this.saved = addUsage(this.saved ?? {}, event.usage)
        break
      case 'tool-denied':
        this.deny(event.tool, event.flag)
        break
      case 'dropped':
        this.dropped[event.drop.kind === 'thunk' ? 'thunks' : 'items']++
        this.list(event.drop)
        break
      case 'dropped-more':
        this.dropped.thunks += event.thunks
        this.dropped.items += event.items
        break
      case 'warning':
        this.warnings.push(event.message)
        break
      case 'paused':
      case 'unpaused':
        this.paused = event.type === 'paused'
        break
      case 'run-ended':
        this.ended = event
        for (const each of this.agents) if (each.endedAt === undefined) each.status = 'unfinished'
        break
    }
  }

  /** The outcome so far. An attempt with no end, as after a kill, counts as stopped with `interrupted`. */
  outcome(runId: string): Outcome {
    const { started, ended } = this
    const error = ended ? ended.error : { code: 'interrupted', message: 'The run has no recorded end.' }
    return {
      runId,
      status: ended?.status ?? 'stopped',
      result: ended?.result ?? null,
      ...(error && { error }),
      agents: { ...this.counts },
      usage: this.usage,
      ...(this.saved && { saved: this.saved }),
      dropped: { ...this.dropped },
      failures: this.failures,
      denials: [...this.denials.values()],
      phases: [...this.phases].map(([title, agents]) => ({ title, agents })),
      patches: this.patches,
      ...(this.branches.length > 0 && { branches: this.branches }),
      warnings: this.warnings,
      diagnostics: started?.diagnostics ?? ended?.diagnostics ?? [],
      ...(started && { script: { name: started.meta.name, ...started.script } }),
      ...(started?.backend !== undefined && { backend: started.backend }),
      rehearsal: started?.rehearsal ?? false,
      containment: started?.containment ?? [],
      durationMs: started ? this.lastAt - started.at : 0,
    }
  }

  private queue({ agentId, label, phase, model, agentType, tools, at }: AgentQueued & { at: number }): void {
    this.agents[agentId] = {
      agentId,
      label,
      phase,
      model,
      agentType,
      tools,
      status: 'queued',
      tries: 0,
      usage: {},
      queuedAt: at,
    }
    this.counts.total++
    this.phases.set(phase ?? '', (this.phases.get(phase ?? '') ?? 0) + 1)
  }

  private finish(
    agent: AgentState,
    { failure, reused, patch, branches = [], at }: AgentFinished & { at: number },
  ): void {
    const { agentId, label, phase } = agent
    agent.endedAt = at
    agent.failure = failure
    agent.status = failure ? 'failed' : reused ? 'reused' : 'done'
    if (reused) this.counts.reused++
    if (patch) this.patches.push({ agentId, label, ...patch })
    for (const branch of branches) this.branches.push({ agentId, label, ...branch })
    if (!failure) return
    this.counts.failed++
    this.list({ kind: 'agent', agentId, label, phase, ...failure })
  }

  private deny(tool: string, flag: string | undefined): void {
    const key = `${tool}\n${flag}`
    const denial = this.denials.get(key) ?? { tool, count: 0, ...(flag !== undefined && { flag }) }
    denial.count++
    if (this.denials.size < SIZES.listed) this.denials.set(key, denial)
  }

  private list(failure: Failure): void {
    if (this.failures.length < SIZES.listed) this.failures.push(failure)
  }
}
