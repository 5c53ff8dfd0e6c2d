import { formatMoment, printableLine } from '../../common/text.js'
import { type RunStory, type Tally, tally } from '../run-story.js'
import { formatUsage } from '../text/figures.js'
import { type Cell, cell, type Look, row, type Span } from './layout.js'
import { DIM, formatElapsed, MARKS } from './look.js'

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
export function header(story: RunStory, stopping: boolean, now: number, columns: number): string[] {
  const { started } = story.state
  const { word, mark, look } = standing(story, stopping)
  const all = tally(story.agents, now)
  const { failed } = all.byStatus
  const used = formatUsage(all.usage)
  const title: Span[] = [
    { text: printableLine(started?.meta.name ?? ''), bold: true },
    { text: `  ${printableLine(started?.meta.description ?? '')}`, ...DIM },
  ]
  const progress: Span[] = [
    { text: `${all.settled}/${story.agents.length} agents` },
    { text: failed > 0 ? ` · ${failed} failed` : '', color: 'red' },
    { text: used ? ` · ${used}` : '' },
  ]
  const origin = printableLine([started?.backend, started?.runId].filter(Boolean).join(' · '), 60)
  return [
    row(
      columns,
      { spans: title },
      cell(` ${mark} ${word}`, { bold: true, ...look }, 'auto'),
      cell(formatElapsed(now - (started?.at ?? now)), {}, 'auto'),
    ),
    row(
      columns,
      columns >= NARROWEST_BAR * 4 && bar(all, story.agents.length, Math.floor(columns / 4)),
      { spans: progress },
      columns >= 100 && cell(origin, DIM, 'auto'),
    ),
  ]
}

function bar(tally: Tally, total: number, width: number): Cell {
  const cells = (amount: number): number => Math.floor((amount / Math.max(1, total)) * width)
  const settled = cells(tally.settled)
  const failed = Math.min(settled, tally.byStatus.failed > 0 ? Math.max(1, cells(tally.byStatus.failed)) : 0)
  const spans: Span[] = [
    { text: '━'.repeat(settled - failed), color: 'green' },
    { text: '━'.repeat(failed), color: 'red' },
    { text: '┄'.repeat(width - settled), ...DIM },
  ]
  return { spans, width }
}
