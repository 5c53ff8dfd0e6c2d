import { printableLine } from '../common/text.js'
import { addUsage } from '../common/usage.js'
import type { ToolOrigin } from '../contract/backend.js'
import type { AgentFinished, AgentQueued, RunEvent } from '../contract/events.js'
import type { Usage } from '../contract/usage.js'
import type { EventOf } from '../journal/calls.js'
import { type AgentState, type AgentStatus, RunState } from '../run/run-state.js'

export interface ToolCall {
  tool: string
  detail?: string
  via?: ToolOrigin
  denied: boolean
}

export interface TryStory {
  startedAt: number
  toolCalls: ToolCall[]
  /** So far, until it has ended. */
  usage: Usage
  ended?: EventOf<'try-ended'>
}

export interface AgentStory {
  state: AgentState
  /** Its label, or how its prompt begins: one line, safe to show. */
  name: string
  call: AgentQueued
  tries: TryStory[]
  finished?: AgentFinished
}

export interface PhaseStory {
  /** `''` for calls outside any phase. */
  title: string
  agents: AgentStory[]
}

export interface Tally {
  byStatus: Record<AgentStatus, number>
  /** Calls whose result the script has received. */
  settled: number
  /** Of fresh tries, running ones included. */
  usage: Usage
  /** From the first start to the last end. Absent when nothing has started. */
  elapsedMs?: number
}

/** One attempt of a run with all that a person may look into, as a fold over its events. */
export class RunStory {
  readonly state = new RunState()
  /** By `agentId`. */
  readonly agents: AgentStory[] = []
  readonly log: EventOf<'log' | 'warning'>[] = []
  /** Permission requests that wait for an answer, oldest first. */
  questions: EventOf<'permission-asked'>[] = []
  backoff?: EventOf<'backoff'>
  lastAt = 0
  private readonly phasesByTitle = new Map<string, PhaseStory>()

  /** Those that `meta` declares, then the others in order of first use. */
  get phases(): PhaseStory[] {
    return [...this.phasesByTitle.values()]
  }

  apply(event: RunEvent): void {
    this.state.apply(event)
    this.lastAt = event.at
    if (event.type === 'run-started') for (const { title } of event.meta.phases) this.phase(title)
    else if (event.type === 'agent-queued') this.queue(event)
    else if (event.type === 'phase') this.phase(event.title)
    else if (event.type === 'log' || event.type === 'warning') this.log.push(event)
    else if (event.type === 'backoff') this.backoff = event
    else if (event.type === 'run-ended') this.questions = []
    else if ('agentId' in event) this.follow(event)
  }

  /** Says that no more events will come. An attempt that has not ended was killed, and is shown so. */
  end(): void {
    if (this.state.ended) return
    const { status, result, error } = this.state.outcome('')
    this.apply({ type: 'run-ended', status, result, error, seq: Number.MAX_SAFE_INTEGER, at: this.lastAt })
  }

  private phase(title: string): PhaseStory {
    const phase = this.phasesByTitle.get(title) ?? { title, agents: [] }
    this.phasesByTitle.set(title, phase)
    return phase
  }

  private queue(call: AgentQueued): void {
    const name = printableLine(call.label ?? '') || printableLine(call.prompt) || `agent ${call.agentId}`
    const agent = { state: this.state.agents[call.agentId] as AgentState, name, call, tries: [] }
    this.agents[call.agentId] = agent
    this.phase(call.phase ?? '').agents.push(agent)
  }

  private follow(event: Extract<RunEvent, { agentId: number }>): void {
    const agent = this.agents[event.agentId]
    if (!agent) return
    const current = agent.tries.at(-1)
    switch (event.type) {
      case 'try-started':
        agent.tries.push({ startedAt: event.at, toolCalls: [], usage: {} })
        break
      case 'try-progress':
        if (current && !current.ended) current.usage = event.usage
        break
      case 'tool-used':
        current?.toolCalls.push({ tool: event.tool, detail: event.detail, via: event.via, denied: false })
        break
      case 'tool-denied':
        current?.toolCalls.push({ tool: event.tool, detail: event.detail, denied: true })
        break
      case 'permission-asked':
        this.questions.push(event)
        break
      case 'permission-answered':
        this.questions = this.questions.filter(({ permissionId }) => permissionId !== event.permissionId)
        break
      case 'try-ended':
        if (current) Object.assign(current, { ended: event, usage: event.usage })
        this.questions = this.questions.filter(({ agentId }) => agentId !== event.agentId)
        break
      case 'agent-finished':
        agent.finished = event
        break
    }
  }
}

export function phaseName({ title }: PhaseStory): string {
  return printableLine(title) || '(no phase)'
}

/** The model that answered, or else the one that the script asked for. */
export function modelOf({ tries, call }: AgentStory): string | undefined {
  return tries.findLast(({ ended }) => ended?.model)?.ended?.model ?? call.model
}

/** Sums up some agents. Those that have not ended count as running until `now`. */
export function tally(agents: readonly AgentStory[], now: number): Tally {
  const byStatus = { queued: 0, running: 0, done: 0, reused: 0, failed: 0, unfinished: 0 }
  let usage: Usage = {}
  let first = Number.POSITIVE_INFINITY
  let last = 0
  for (const { state, tries } of agents) {
    byStatus[state.status]++
    for (const each of tries) usage = addUsage(usage, each.usage)
    if (state.startedAt === undefined) continue
    first = Math.min(first, state.startedAt)
    last = Math.max(last, state.endedAt ?? now)
  }
  const settled = byStatus.done + byStatus.reused + byStatus.failed
  return { byStatus, settled, usage, ...(last >= first && { elapsedMs: last - first }) }
}
