import { digestOf } from '../common/digest.js'
import { addUsage, totalTokens } from '../common/usage.js'
import type { ToolOrigin } from '../contract/backend.js'
import type { AgentQueued, RunEvent, RunStarted } from '../contract/events.js'
import type { Usage } from '../contract/usage.js'
import { type Fold, foldRun } from '../journal/read.js'

export const GROUPINGS = ['workflow', 'phase', 'model', 'agentType', 'skill', 'plugin', 'mcpServer'] as const

export type Grouping = (typeof GROUPINGS)[number]

export interface UsageRow {
  name: string
  tries: number
  usage: Usage
}

export interface UsageReport {
  /** ISO 8601. */
  since: string
  runs: number
  tries: number
  usage: Usage
  /** Largest first. A try counts under each skill, plugin and MCP server that it used, so those rows can overlap. */
  by: Record<Grouping, UsageRow[]>
  /** Habits that account for over a tenth of the tokens. `share` is from 0 to 1. */
  flags: { kind: 'long-context' | 'cache-misses'; tokens: number; share: number }[]
}

export const LONG_CONTEXT_TOKENS = 150_000
/** Providers cache no shorter prompt. */
const LEAST_CACHED_TOKENS = 1024
const FLAGGED_SHARE = 0.1

interface Call extends Pick<AgentQueued, 'phase' | 'model' | 'agentType'> {
  /** Equal for calls that share a prompt cache. */
  prefix: string
  /** Of its current try. */
  tools: ToolOrigin[]
  /** The skills that it started with. */
  preloaded?: ToolOrigin[]
  /** Whether an earlier try had its prefix when its current try began. */
  warm: boolean
}

/** Adds up the tries that ended since some time. Rehearsals and saved results spend nothing, and are left out. */
export class UsageLedger {
  private readonly runs = new Set<string>()
  private readonly rows = new Map<Grouping, Map<string, UsageRow>>()
  private readonly habits = { 'long-context': 0, 'cache-misses': 0 }
  private tries = 0
  private usage: Usage = {}

  constructor(private readonly since: number) {}

  /** The fold for one attempt. */
  begin(run: RunStarted): Fold {
    const calls: Call[] = []
    const prefixes = new Set<string>()
    /** The model that answered for each one that was asked for. A failed try does not say. */
    const models = new Map<string | undefined, string>()
    const apply = (event: RunEvent): void => {
      if (run.rehearsal) return
      if (event.type === 'agent-queued') calls[event.agentId] = callOf(event)
      const call = 'agentId' in event && calls[event.agentId]
      if (!call) return
      if (event.type === 'try-started') {
        Object.assign(call, { tools: [], warm: prefixes.has(call.prefix) })
        prefixes.add(call.prefix)
      } else if (event.type === 'tool-used') call.tools.push(event.via ?? {})
      else if (event.type === 'agent-briefed') call.preloaded = event.preloaded
      else if (event.type === 'try-ended' && event.at >= this.since) {
        if (event.model) models.set(call.model, event.model)
        this.addTry(run, { ...call, model: models.get(call.model) ?? call.model }, event.usage)
        this.noteHabits(call, event.usage)
      }
    }
    return { apply }
  }

  async addRun(runDir: string): Promise<void> {
    await foldRun(runDir, (started) => this.begin(started))
  }

  report(): UsageReport {
    const tokens = totalTokens(this.usage) ?? 0
    const size = ({ usage }: UsageRow): number => totalTokens(usage) ?? usage.costUsd ?? 0
    const sorted = (grouping: Grouping): UsageRow[] =>
      [...(this.rows.get(grouping)?.values() ?? [])].sort((left, right) => size(right) - size(left))
    return {
      since: new Date(this.since).toISOString(),
      runs: this.runs.size,
      tries: this.tries,
      usage: this.usage,
      by: Object.fromEntries(GROUPINGS.map((grouping) => [grouping, sorted(grouping)])) as UsageReport['by'],
      flags: (['long-context', 'cache-misses'] as const)
        .map((kind) => ({ kind, tokens: this.habits[kind], share: this.habits[kind] / tokens }))
        .filter(({ share }) => share > FLAGGED_SHARE),
    }
  }

  private addTry({ runId, meta, backend }: RunStarted, call: Call, usage: Usage): void {
    this.runs.add(runId)
    this.tries++
    this.usage = addUsage(this.usage, usage)
    const origins = (field: keyof ToolOrigin): string[] => [
      ...new Set([...call.tools, ...(call.preloaded ?? [])].flatMap((via) => via[field] ?? [])),
    ]
    const names: Record<Grouping, string[]> = {
      workflow: [meta.name],
      phase: [`${meta.name} / ${call.phase || '(no phase)'}`],
      model: [call.model ?? `(default of ${backend ?? 'the back end'})`],
      agentType: [call.agentType ?? 'general-purpose'],
      skill: origins('skill'),
      plugin: [...new Set([...origins('plugin'), ...(call.agentType?.match(/^[^:]+(?=:)/) ?? [])])],
      mcpServer: origins('mcpServer'),
    }
    for (const grouping of GROUPINGS) {
      const rows = this.rows.get(grouping) ?? new Map<string, UsageRow>()
      this.rows.set(grouping, rows)
      for (const name of names[grouping]) {
        const row = rows.get(name)
        rows.set(name, { name, tries: (row?.tries ?? 0) + 1, usage: addUsage(row?.usage ?? {}, usage) })
      }
    }
  }

  private noteHabits({ tools, warm }: Call, usage: Usage): void {
    const uncached = (usage.inputTokens ?? 0) + (usage.cacheWriteTokens ?? 0)
    const cached = usage.cacheReadTokens ?? 0
    // Usage is summed over a try's turns, and there is at most one more turn than tool calls.
    if ((uncached + cached) / (tools.length + 1) > LONG_CONTEXT_TOKENS) {
      this.habits['long-context'] += totalTokens(usage) ?? 0
    }
    const hasCache = usage.cacheReadTokens !== undefined || usage.cacheWriteTokens !== undefined
    if (hasCache && warm && uncached >= LEAST_CACHED_TOKENS && uncached > cached)
      this.habits['cache-misses'] += uncached
  }
}

function callOf({ phase, model, effort, agentType, tools, schema, isolation, agentId }: AgentQueued): Call {
  const prefix = digestOf(JSON.stringify([model, effort, agentType, tools, schema, isolation && agentId]))
  return { phase, model, agentType, prefix, tools: [], warm: false }
}
