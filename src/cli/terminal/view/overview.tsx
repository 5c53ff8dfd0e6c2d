import { Box, Text } from 'ink'
import type { ReactNode } from 'react'
import { count, printableLine } from '../../../contract/text.js'
import type { AgentStatus } from '../../../run/run-state.js'
import { toolCallLine } from '../../report/agent-facts.js'
import { type AgentStory, modelOf, type PhaseStory, phaseName, type RunStory, tally } from '../../report/run-story.js'
import { valueText } from '../../report/shorten-events.js'
import { clamp, isRunning, type Navigation } from '../navigation.js'
import { Cell, DIM, Figures, MARKS, Row, Rule } from './look.js'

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
export function Overview(props: Room & { story: RunStory; navigation: Navigation; height: number }): ReactNode {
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
  return (
    <>
      <Rule title="Phases" note={phaseList.note} />
      <Box height={phaseRows} flexDirection="column">
        {phaseList.shown.map((each) => (
          <PhaseRow key={each.title} phase={each} selected={each === phase} focused={!agent} {...table} />
        ))}
      </Box>
      <Rule title={filter ? `${title}: only ${filter}` : title} note={agentList.note} />
      <Box height={agentRows} flexDirection="column">
        {agents.length === 0 && <Text dimColor>{`    None ${filter ? `is ${filter}` : 'has been called'}.`}</Text>}
        {agentList.shown.map((each) => (
          <AgentRow key={each.call.agentId} agent={each} focused={each === agent} {...table} />
        ))}
      </Box>
      {logRows > 0 && <Rule title="Log" note={count(story.log.length, 'line')} />}
      {story.log.slice(story.log.length - logRows).map((entry) => (
        <Row key={entry.seq}>
          <Cell {...(entry.type === 'log' ? DIM : { color: 'yellow' })}>
            {`  ${printableLine(entry.type === 'log' ? entry.text : `Warning: ${entry.message}`, columns)}`}
          </Cell>
        </Row>
      ))}
    </>
  )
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

function Lead(props: { cursor: string; status: AgentStatus; name: string; number?: string; width: number }): ReactNode {
  const { cursor, status, name, number, width } = props
  const { mark, look } = MARKS[status]
  return (
    // Ink cuts a text one column late when the cut falls inside a wide character.
    <Box marginRight={1} flexShrink={0}>
      <Cell width={width}>
        <Text color="cyan">{cursor}</Text> <Text {...look}>{mark}</Text> {number && <Text dimColor>{number}</Text>}
        <Text {...(cursor === '❯' ? { bold: true, color: 'cyan' } : {})}>{name}</Text>
      </Cell>
    </Box>
  )
}

/** A phase takes the first of these that one of its agents has. */
const TELLING_FIRST: AgentStatus[] = ['running', 'queued', 'unfinished', 'failed', 'done', 'reused']

function PhaseRow(props: Table & { phase: PhaseStory; selected: boolean; focused: boolean }): ReactNode {
  const { story, phase, selected, focused, now, columns, nameWidth } = props
  const { byStatus, settled, ...figures } = tally(phase.agents, now)
  const status = TELLING_FIRST.find((each) => byStatus[each] > 0) ?? 'queued'
  const notable = (['failed', 'running', 'unfinished', 'reused'] as const).filter((each) => byStatus[each] > 0)
  return (
    <Row>
      <Lead cursor={!selected ? ' ' : focused ? '❯' : '›'} status={status} name={phaseName(phase)} width={nameWidth} />
      <Cell>
        {phase.agents.length === 0 ? (
          <Text dimColor>{story.state.ended ? 'no agents' : 'no agents yet'}</Text>
        ) : (
          `${settled}/${phase.agents.length}`
        )}
        {notable.map((each) => (
          <Text key={each} {...MARKS[each].look}>{`  ${byStatus[each]} ${each}`}</Text>
        ))}
      </Cell>
      <Figures {...figures} columns={columns} />
    </Row>
  )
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

function AgentRow(props: Table & { agent: AgentStory; focused: boolean }): ReactNode {
  const { story, agent, focused, now, columns, nameWidth } = props
  const { status } = agent.state
  const model = modelOf(agent)
  const { usage, elapsedMs } = tally([agent], now)
  return (
    <Row>
      <Lead
        cursor={focused ? '❯' : ' '}
        status={status}
        name={agent.name}
        number={numberOf(story, agent.call.agentId)}
        width={nameWidth}
      />
      <Cell {...(status === 'failed' ? MARKS.failed.look : status === 'running' ? {} : DIM)}>
        {printableLine(activityOf(story, agent), columns)}
      </Cell>
      {columns >= 110 && model && (
        <Cell width="auto" {...DIM}>
          {` ${printableLine(model, 28)}`}
        </Cell>
      )}
      <Figures usage={usage} elapsedMs={elapsedMs} columns={columns} />
    </Row>
  )
}
