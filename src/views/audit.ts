// What each agent of a run did, as one fold over the journal. All its text is the agents', and not yet safe to show.

import { dirname } from 'node:path'
import { factsOf } from '../backends/catalog.js'
import { printableLine } from '../common/text.js'
import type { ToolEffects } from '../contract/backend.js'
import type { AgentFinished, RunStarted } from '../contract/events.js'
import type { EventOf } from '../journal/calls.js'
import { existingRunDir } from '../journal/folder.js'
import { both, type Fold, foldRun } from '../journal/read.js'
import { isMcpName, mcpName } from '../policy/mcp-grants.js'
import { toolsNeeding } from '../policy/tool-names.js'

/** Without `ran`, its end was not recorded: it was cut short, or its back end does not say. */
export interface CommandRun extends Pick<ToolEffects, 'ran' | 'exitCode' | 'failed'> {
  command: string
}

export interface ToolUse {
  tool: string
  detail?: string
  failed?: boolean
}

interface Activity {
  commands: CommandRun[]
  /** Files written or deleted, and refs moved. Those of a worktree agent were in its worktree. */
  wrote: string[]
  /** Each `host:port` reached. */
  hosts: string[]
  mcp: ToolUse[]
  /** Web searches, and any other use that may have done more than read and whose effects are not on record. */
  others: ToolUse[]
  denials: { tool: string; detail?: string; reason?: string; flag?: string }[]
}

export interface AgentAudit extends Activity {
  attempt: number
  agentId: number
  /** Its label, or how its prompt begins. */
  name: string
  phase?: string
  isolation?: 'worktree'
  /** For a saved result: the call that did all this. */
  reused?: Reused
}

type Reused = NonNullable<AgentFinished['reused']>

/** All attempts together. What a reused agent did counts once. */
export interface RunReach {
  commands: Record<NonNullable<CommandRun['ran']> | 'unrecorded', number>
  wrote: string[]
  hosts: string[]
  mcp: string[]
  /** How often each tool stands in an agent's `others`. */
  others: { tool: string; count: number }[]
  denials: number
}

const KINDS = ['commands', 'wrote', 'hosts', 'mcp', 'others', 'denials'] as const
const ONLY_READS = [...toolsNeeding('read'), 'Skill']

type Use = EventOf<'tool-used'>

const isMcp = ({ tool, via }: Pick<Use, 'tool' | 'via'>): boolean => isMcpName(tool) || via?.mcpServer !== undefined

/** Whether the audit has a line for each such use. */
export const isAudited = (use: Pick<Use, 'tool' | 'via'>): boolean => use.tool === 'Bash' || isMcp(use)

export class RunAudit {
  /** For each attempt, its agents by `agentId`. */
  readonly attempts: { started: RunStarted; agents: AgentAudit[] }[] = []
  /** The files that file tools read. */
  readonly read = new Set<string>()
  /** Whether it reuses a result of a run that cannot be read. */
  lacksOrigin = false
  private readonly readBy = new Map<AgentAudit, string[]>()
  private hasToolEvents = false
  /** For each call of another run, the first agent here that reuses it. */
  private readonly borrowed = new Map<string, { reused: Reused; activity: AgentAudit; denied?: boolean }>()

  /** The fold for an attempt. Give it the attempts in their order. */
  begin(started: RunStarted): Fold {
    const agents: AgentAudit[] = []
    this.attempts.push({ started, agents })
    /** By the `seq` of its `tool-used`, what to do with a use's effects. */
    const open = new Map<number, (effects: ToolEffects) => void>()
    return {
      apply: (event) => {
        if (event.type === 'agent-queued') {
          const { agentId, label, prompt, phase, isolation } = event
          const name = structuredClone(printableLine(label || prompt))
          const nothing = { commands: [], wrote: [], hosts: [], mcp: [], others: [], denials: [] }
          agents[agentId] = { attempt: started.attempt, agentId, name, phase, isolation, ...nothing }
        }
        const agent = 'agentId' in event ? agents[event.agentId] : undefined
        if (!agent) return
        this.hasToolEvents ||= event.type.startsWith('tool-')
        if (event.type === 'tool-used') open.set(event.seq, noteUse(agent, event))
        else if (event.type === 'tool-ended') {
          open.get(event.use)?.(event)
          open.delete(event.use)
          addNew(agent.wrote, event.wrote)
          addNew(agent.hosts, event.hosts)
          if (event.read) this.noteReads(agent, event.read)
        } else if (event.type === 'tool-denied') {
          const { tool, detail, reason, flag } = event
          agent.denials.push({ tool, detail, reason, flag })
        } else if (event.type === 'agent-finished') this.finish(agent, event)
      },
    }
  }

  agentsOf(attempt: number | undefined): AgentAudit[] {
    return this.attempts.find(({ started }) => started.attempt === attempt)?.agents ?? []
  }

  get agents(): AgentAudit[] {
    return this.attempts.flatMap(({ agents }) => agents)
  }

  /** The first of each piece of work. Agents that reuse it share its lists. */
  get originals(): AgentAudit[] {
    const seen = new Set<CommandRun[]>()
    return this.agents.filter(({ commands }) => !seen.has(commands) && seen.add(commands))
  }

  /** Whether agents may have done what is not on record. */
  get isBlind(): boolean {
    return !this.hasToolEvents && this.attempts.some(({ started }) => !factsOf(started.backend).reportsTools)
  }

  reach(): RunReach {
    const { originals } = this
    const commands = { wall: 0, outside: 0, shell: 0, unrecorded: 0 }
    const others = new Map<string, number>()
    for (const agent of originals) {
      for (const { ran } of agent.commands) commands[ran ?? 'unrecorded']++
      for (const { tool } of agent.others) others.set(tool, (others.get(tool) ?? 0) + 1)
    }
    const all = (of: (agent: AgentAudit) => string[]): string[] => [...new Set(originals.flatMap(of))].sort()
    return {
      commands,
      wrote: all(({ wrote }) => wrote),
      hosts: all(({ hosts }) => hosts),
      mcp: all(({ mcp }) => mcp.map(({ tool }) => tool)),
      others: [...others].map(([tool, count]) => ({ tool, count })),
      denials: originals.reduce((sum, { denials }) => sum + denials.length, 0),
    }
  }

  /** Takes from other runs' journals what the agents did whose results this run reuses. */
  async addBorrowed(runsDir: string): Promise<void> {
    const read = async (runId: string): Promise<RunAudit> => readOwnAudit(existingRunDir(runsDir, runId))
    const audits = new Map<string, RunAudit | undefined>()
    for (const { reused, activity, denied } of this.borrowed.values()) {
      const { runId = '', attempt, agentId } = reused
      if (!audits.has(runId)) audits.set(runId, await read(runId).catch(() => undefined))
      const other = audits.get(runId)
      const origin = other?.agentsOf(attempt)[agentId]
      this.lacksOrigin ||= !origin
      for (const path of (origin && other?.readBy.get(origin)) ?? []) this.read.add(path)
      if (!origin) activity.others.push({ tool: 'unknown tools', detail: `in run ${runId}, which cannot be read` })
      if (!origin && denied) activity.denials.push({ tool: 'a tool', detail: `in run ${runId}, which cannot be read` })
      for (const key of KINDS) for (const entry of origin?.[key] ?? []) (activity[key] as unknown[]).push(entry)
    }
  }

  private noteReads(agent: AgentAudit, files: { path: string }[]): void {
    const own = this.readBy.get(agent) ?? []
    this.readBy.set(agent, own)
    for (const { path } of files) {
      own.push(path)
      this.read.add(path)
    }
  }

  private finish(agent: AgentAudit, { reused, patch, inputs }: AgentFinished): void {
    const origin = reused && this.originOf(reused, agent, inputs?.denied)
    if (origin) Object.assign(agent, Object.fromEntries(KINDS.map((key) => [key, origin[key]])))
    else addNew(agent.wrote, patch?.files)
    agent.reused = origin?.reused ?? reused
  }

  private originOf(reused: Reused, agent: AgentAudit, denied?: boolean): AgentAudit | undefined {
    if (reused.runId === undefined) return this.agentsOf(reused.attempt)[reused.agentId]
    const key = `${reused.runId} ${reused.attempt} ${reused.agentId}`
    if (!this.borrowed.has(key)) this.borrowed.set(key, { reused, activity: agent, denied })
    return this.borrowed.get(key)?.activity
  }
}

function noteUse(agent: Activity, { tool, detail, via }: Use): (effects: ToolEffects) => void {
  if (isMcp({ tool, via })) {
    const use: ToolUse = { tool: isMcpName(tool) ? tool : mcpName(via?.mcpServer ?? '', tool), detail }
    agent.mcp.push(use)
    return ({ failed }) => Object.assign(use, { failed })
  }
  if (tool === 'Bash') {
    const run: CommandRun = { command: detail ?? '' }
    agent.commands.push(run)
    return ({ ran, exitCode, failed }) => Object.assign(run, { ran, exitCode, failed })
  }
  if (ONLY_READS.includes(tool)) return () => {}
  const use = { tool, detail }
  agent.others.push(use)
  return () => tool === 'WebSearch' || agent.others.splice(agent.others.lastIndexOf(use), 1)
}

const members = new WeakMap<string[], Set<string>>()

/** An install writes tens of thousands of files, so a list is not searched for each. */
function addNew(list: string[], more: string[] = []): void {
  if (more.length === 0) return
  const known = members.get(list) ?? new Set()
  members.set(list, known)
  for (const entry of more) if (known.size < known.add(entry).size) list.push(entry)
}

type Beside = (started: RunStarted) => Fold | undefined

/** `beside` makes another fold for each attempt, which is given its events in the same reading. */
export async function readAudit(runDir: string, beside?: Beside): Promise<RunAudit> {
  const audit = await readOwnAudit(runDir, beside)
  await audit.addBorrowed(dirname(runDir))
  return audit
}

async function readOwnAudit(runDir: string, beside?: Beside): Promise<RunAudit> {
  const audit = new RunAudit()
  await foldRun(runDir, (started) => both(audit.begin(started), beside?.(started)))
  return audit
}
