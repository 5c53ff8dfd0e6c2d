import { count, printableLine } from '../../common/text.js'
import { valueText } from '../../operator/live/shorten-events.js'
import type { AgentStatus } from '../../run/run-state.js'
import { toolCallLine } from '../agent-facts.js'
import { type AgentStory, modelOf, type PhaseStory, phaseName, type RunStory, tally } from '../run-story.js'
import { type Cell, cell, DIM, figures, fitHeight, MARKS, row, rule, type Span } from './layout.js'
import { clamp, isRunning, type Navigation } from './navigation.js'

interface Room {
  now: number
  columns: number
}

/** What the rows of both tables share. */
interface Table extends Room {
  story: RunStory
  nameWidth: number
}

/** The cursor, the status and a space after each. */
const BEFORE_NAME = 4

/** The stretch of a list that fits, with `focus` near its middle, and a note of where that is. */
function windowOn<Item>(items: Item[], focus: number, height: number): { shown: Item[]; note?: string } {
  const top = clamp(focus - Math.floor((height - 1) / 2), 0, items.length - height)
  const shown = items.slice(top, top + height)
  const range = shown.length > 1 ? `${top + 1}–${top + shown.length}` : top + 1
  return { shown, note: shown.length < items.length ? `${range} of ${items.length}` : undefined }
}

/** The phases, the agents of the selected one, and the end of the log. Only rows in sight are made. */
export function overview(props: Room & { story: RunStory; navigation: Navigation; height: number }): string[] {
  const { story, navigation, height, now, columns } = props
  const table = { story, now, columns, nameWidth: nameWidthFor(story, columns) }
  const { phase, agent, agents, filter } = navigation
  const logRows = Math.min(story.log.length, Math.floor(height / 9))
  const tableRows = height - 2 - (logRows > 0 ? logRows + 1 : 0)
  const phaseRows = clamp(story.phases.length, 1, Math.floor(tableRows / 3))
  const agentRows = Math.max(1, tableRows - phaseRows)
  navigation.scroll.height = agentRows

  const phaseList = windowOn(story.phases, story.phases.indexOf(phase as PhaseStory), phaseRows)
  const agentList = windowOn(agents, agent ? agents.indexOf(agent) : agents.findIndex(isRunning), agentRows)
  const title = phase?.title ? `Agents in ${phaseName(phase)}` : 'Agents'
  const phaseLines = phaseList.shown.map((each) => phaseRow(table, each, each !== phase ? ' ' : agent ? '›' : '❯'))
  const agentLines = agentList.shown.map((each) => agentRow(table, each, each === agent ? '❯' : ' '))
  const none = `    None ${filter ? `is ${filter}` : 'has been called'}.`
  return [
    rule(columns, 'Phases', phaseList.note),
    ...fitHeight(phaseLines, phaseRows),
    rule(columns, filter ? `${title}: only ${filter}` : title, agentList.note),
    ...fitHeight(agents.length === 0 ? [row(columns, cell(none, DIM))] : agentLines, agentRows),
    ...(logRows > 0 ? [rule(columns, 'Log', count(story.log.length, 'line'))] : []),
    ...story.log.slice(story.log.length - logRows).map((entry) => {
      const text = printableLine(entry.type === 'log' ? entry.text : `Warning: ${entry.message}`, columns)
      return row(columns, cell(`  ${text}`, entry.type === 'log' ? DIM : { color: 'yellow' }))
    }),
  ]
}

function numberOf({ agents }: RunStory, agentId: number): string {
  return `#${agentId} `.padEnd(`#${agents.length - 1} `.length)
}

/** As wide as the longest name needs, within reason. Bytes are quick to count, and are never fewer than columns. */
function nameWidthFor(story: RunStory, columns: number): number {
  const longest = (names: string[]): number => names.reduce((most, name) => Math.max(most, Buffer.byteLength(name)), 0)
  const agents = numberOf(story, 0).length + longest(story.agents.map(({ name }) => name))
  const needed = BEFORE_NAME + Math.max(agents, longest(story.phases.map(phaseName)))
  return Math.min(Math.max(16, needed), Math.floor(columns * 0.42))
}

/** The cursor, the status and the name, and a wider gap after them. */
function lead(cursor: string, status: AgentStatus, number: string, name: string, width: number): Cell[] {
  const { mark, look } = MARKS[status]
  const spans: Span[] = [
    { text: `${cursor} `, color: 'cyan' },
    { text: `${mark} `, ...look },
    { text: number, ...DIM },
    cursor === '❯' ? { text: name, bold: true, color: 'cyan' } : { text: name },
  ]
  return [{ spans, width }, cell('', {}, 0)]
}

/** A phase takes the first of these that one of its agents has. */
const TELLING_FIRST: AgentStatus[] = ['running', 'queued', 'unfinished', 'failed', 'done', 'reused']

function phaseRow({ story, now, columns, nameWidth }: Table, phase: PhaseStory, cursor: string): string {
  const { byStatus, settled, ...used } = tally(phase.agents, now)
  const status = TELLING_FIRST.find((each) => byStatus[each] > 0) ?? 'queued'
  const notable = (['failed', 'running', 'unfinished', 'reused'] as const).filter((each) => byStatus[each] > 0)
  const spans = [
    phase.agents.length === 0
      ? { text: story.state.ended ? 'no agents' : 'no agents yet', ...DIM }
      : { text: `${settled}/${phase.agents.length}` },
    ...notable.map((each) => ({ text: `  ${byStatus[each]} ${each}`, ...MARKS[each].look })),
  ]
  return row(columns, ...lead(cursor, status, '', phaseName(phase), nameWidth), { spans }, ...figures(used, columns))
}

function activityOf(story: RunStory, { state, tries, call, finished }: AgentStory): string {
  if (state.failure) return `${state.failure.cause}: ${state.failure.message}`
  const again = tries.length > 1 ? `try ${tries.length}: ` : ''
  if (finished) return `${again}${state.status}: ${valueText(finished.value)}`
  if (state.status !== 'running') return `${again}${state.status}`
  if (story.questions.some(({ agentId }) => agentId === call.agentId)) return 'asks for permission'
  const { ended, toolCalls } = tries.at(-1) ?? {}
  if (ended && ended.status !== 'ok') return `waits to try again (${ended.status})`
  const last = toolCalls?.at(-1)
  return `${again}${last ? toolCallLine(last) : 'running'}`
}

function agentRow({ story, now, columns, nameWidth }: Table, agent: AgentStory, cursor: string): string {
  const { status } = agent.state
  const model = modelOf(agent)
  const look = status === 'failed' ? MARKS.failed.look : status === 'running' ? {} : DIM
  return row(
    columns,
    ...lead(cursor, status, numberOf(story, agent.call.agentId), agent.name, nameWidth),
    cell(printableLine(activityOf(story, agent), columns), look),
    columns >= 110 && !!model && cell(` ${printableLine(model, 28)}`, DIM, 'auto'),
    ...figures(tally([agent], now), columns),
  )
}
