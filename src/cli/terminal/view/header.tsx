import { Text } from 'ink'
import type { ReactNode } from 'react'
import { formatMoment, printableLine } from '../../../contract/text.js'
import { formatUsage } from '../../render/figures.js'
import { type RunStory, type Tally, tally } from '../../report/run-story.js'
import { Cell, DIM, formatElapsed, type Look, MARKS, Row } from './look.js'

/** A line under the header that the operator must not miss. */
export interface Banner {
  text: string
  look: Look
}

const WARNING: Look = { color: 'yellow' }
const NARROWEST_BAR = 14

export function bannersOf({ state, backoff }: RunStory, largeWarning: string | undefined, now: number): Banner[] {
  const { ended, paused, started } = state
  const waitMs = backoff ? backoff.at + backoff.waitMs - now : 0
  const banners: Banner[] = []
  const add = (text: string, look = WARNING): number => banners.push({ text: printableLine(text, 400), look })
  if (ended?.error) add(ended.error.message, ended.status === 'failed' ? { color: 'red' } : WARNING)
  if (!ended && paused) add('Paused: running agents go on, and no new one starts. Press p to unpause.')
  if (!ended && waitMs > 0 && backoff?.kind === 'quota')
    add(
      `Waiting for the provider's quota: the run goes on at ${formatMoment(now + waitMs)}, in ${formatElapsed(waitMs + 999)}.`,
    )
  else if (!ended && waitMs > 0)
    add(`Backing off (${backoff?.kind}): the next try is in ${formatElapsed(waitMs + 999)}.`)
  if (largeWarning) add(largeWarning)
  if (started?.rehearsal) add('Rehearsal: the answers are made up.', DIM)
  return banners
}

function standing({ state }: RunStory, stopping: boolean): { word: string; mark: string; look: Look } {
  const { ended, paused } = state
  if (ended?.status === 'completed') return { word: 'completed', ...MARKS.done }
  if (ended?.status === 'stopped') return { word: 'stopped', ...MARKS.unfinished }
  if (ended) return { word: ended.status, ...MARKS.failed }
  if (stopping) return { word: 'stopping', ...MARKS.unfinished }
  return paused ? { word: 'paused', mark: '‖', look: WARNING } : { word: 'running', ...MARKS.running }
}

/** Two rows: what runs and how it stands, then how far it is and what it has used. */
export function Header(props: { story: RunStory; stopping: boolean; now: number; columns: number }): ReactNode {
  const { story, stopping, now, columns } = props
  const { started } = story.state
  const { word, mark, look } = standing(story, stopping)
  const all = tally(story.agents, now)
  const { failed } = all.byStatus
  const used = formatUsage(all.usage)
  return (
    <>
      <Row>
        <Cell>
          <Text bold>{printableLine(started?.meta.name ?? '')}</Text>
          <Text dimColor>{`  ${printableLine(started?.meta.description ?? '')}`}</Text>
        </Cell>
        <Cell width="auto" bold {...look}>{` ${mark} ${word}`}</Cell>
        <Cell width="auto">{formatElapsed(now - (started?.at ?? now))}</Cell>
      </Row>
      <Row>
        {columns >= NARROWEST_BAR * 4 && (
          <Bar tally={all} total={story.agents.length} width={Math.floor(columns / 4)} />
        )}
        <Cell>
          {`${all.settled}/${story.agents.length} agents`}
          {failed > 0 && <Text color="red">{` · ${failed} failed`}</Text>}
          {used && ` · ${used}`}
        </Cell>
        {columns >= 100 && (
          <Cell width="auto" {...DIM}>
            {printableLine([started?.backend, started?.runId].filter(Boolean).join(' · '), 60)}
          </Cell>
        )}
      </Row>
    </>
  )
}

function Bar({ tally, total, width }: { tally: Tally; total: number; width: number }): ReactNode {
  const cells = (amount: number): number => Math.floor((amount / Math.max(1, total)) * width)
  const settled = cells(tally.settled)
  const failed = Math.min(settled, tally.byStatus.failed > 0 ? Math.max(1, cells(tally.byStatus.failed)) : 0)
  return (
    <Cell width={width}>
      <Text color="green">{'━'.repeat(settled - failed)}</Text>
      <Text color="red">{'━'.repeat(failed)}</Text>
      <Text dimColor>{'┄'.repeat(width - settled)}</Text>
    </Cell>
  )
}
