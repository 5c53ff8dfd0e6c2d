import type { AgentStatus } from '../../run/run-state.js'
import type { AgentStory, PhaseStory, RunStory } from '../run-story.js'

type Page = 'phases' | 'agents' | 'agent' | 'log'

const FILTERS: (AgentStatus | undefined)[] = [undefined, 'running', 'queued', 'failed', 'done', 'reused', 'unfinished']

export function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(most, value))
}

/** A window of `height` lines on a longer text. */
export class Scroll {
  private wanted = 0
  private furthest = 0
  height = 1
  /** Whether the last line has been in sight. */
  reachedEnd = false

  /** The first line to show. A window that was moved to the end stays there as the text grows. */
  top(length: number, height: number): number {
    this.height = height
    this.furthest = Math.max(0, length - height)
    this.reachedEnd ||= this.wanted >= this.furthest
    return Math.min(this.wanted, this.furthest)
  }

  move(by: number): void {
    const top = Math.max(0, Math.min(this.wanted, this.furthest) + by)
    this.wanted = by > 0 && top >= this.furthest ? Number.POSITIVE_INFINITY : top
  }
}

/** Where the operator is in the view, and what is selected. */
export class Navigation {
  page: Page = 'phases'
  filter?: AgentStatus
  scroll = new Scroll()
  private pageUnderLog: Page = 'phases'
  private chosenPhase?: PhaseStory
  private chosenAgent?: AgentStory

  constructor(private readonly story: RunStory) {}

  /** Until the operator chooses, this follows the work. */
  get phase(): PhaseStory | undefined {
    const { phases } = this.story
    return (
      this.chosenPhase ??
      phases.find(({ agents }) => agents.some(isRunning)) ??
      phases.findLast(({ agents }) => agents.length > 0) ??
      phases[0]
    )
  }

  /** The selected phase's agents that pass the filter. The selected agent stays, so that a key never hits its neighbour. */
  get agents(): AgentStory[] {
    const passes = (agent: AgentStory): boolean => agent.state.status === this.filter || agent === this.agent
    const all = this.phase?.agents ?? []
    return this.filter ? all.filter(passes) : all
  }

  get agent(): AgentStory | undefined {
    return this.page === 'agents' || this.page === 'agent' ? this.chosenAgent : undefined
  }

  move(by: number): void {
    const step = <Item>(items: Item[], from: Item | undefined): Item | undefined =>
      items[clamp(items.indexOf(from as Item) + by, 0, items.length - 1)]
    if (this.page === 'phases') this.chosenPhase = step(this.story.phases, this.phase)
    else if (this.page === 'agents') this.chosenAgent = step(this.agents, this.chosenAgent)
    else this.scroll.move(by)
  }

  open(): void {
    if (this.page === 'phases') this.selectFirstAgent()
    else if (this.page === 'agents') this.read('agent')
  }

  back(): void {
    this.page = this.page === 'agent' ? 'agents' : this.page === 'log' ? this.pageUnderLog : 'phases'
  }

  toggleLog(): void {
    if (this.page === 'log') {
      this.back()
      return
    }
    this.pageUnderLog = this.page
    this.read('log')
    this.scroll.move(Number.POSITIVE_INFINITY)
  }

  /** Goes on to the next status that some agent of the run has, and after the last to all. */
  nextFilter(): void {
    const present = new Set(this.story.agents.map(({ state }) => state.status))
    this.filter = FILTERS.slice(FILTERS.indexOf(this.filter) + 1).find((status) => status && present.has(status))
    if (this.page !== 'agents') return
    this.page = 'phases'
    this.selectFirstAgent()
  }

  private selectFirstAgent(): void {
    const { agents, phase } = this
    if (agents.length === 0) return
    this.chosenPhase = phase
    this.chosenAgent = agents.find(isRunning) ?? agents[0]
    this.page = 'agents'
  }

  private read(page: Page): void {
    this.page = page
    this.scroll = new Scroll()
  }
}

export function isRunning({ state }: AgentStory): boolean {
  return state.status === 'running'
}
