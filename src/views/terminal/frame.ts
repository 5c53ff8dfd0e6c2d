import { formatMoment, printableLine } from '../../common/text.js'
import { type RunStory, type Tally, tally } from '../run-story.js'
import { formatUsage } from '../text/figures.js'
import type { Controller } from './controller.js'
import { SaveDialog } from './controller.js'
import {
  type Cell,
  cell,
  DIM,
  fitHeight,
  formatElapsed,
  type Look,
  MARKS,
  ROOMY,
  row,
  rule,
  type Span,
} from './layout.js'
import { overview } from './overview.js'
import { agentPassages, logPassages, reader, wrapRows } from './reader.js'
import type { Size } from './screen.js'

const SMALLEST: Size = { columns: 40, rows: 14 }
const HEADER_AND_FOOTER_ROWS = 5
const ROWS_OF_A_BANNER = 2

/** The whole screen, as text. */
export function drawFrame(controller: Controller, size: Size, largeWarning?: string): string {
  if (size.columns < SMALLEST.columns || size.rows < SMALLEST.rows) {
    return `Too small: the view needs\n${SMALLEST.columns} columns and ${SMALLEST.rows} rows.`
  }
  const { story, stopping } = controller
  const now = story.state.ended ? story.lastAt : Date.now()
  const columns = size.columns - 2
  const banners = bannersOf(story, largeWarning, now)
    .flatMap(({ text, look }) => {
      const lines = wrapRows(text, columns)
      const last = lines
        .splice(ROWS_OF_A_BANNER - 1)
        .map((line) => line.trim())
        .join(' ')
      return [...lines, last].filter(Boolean).map((line) => ({ line: line.trim(), look }))
    })
    .slice(0, Math.floor(size.rows / 5))
  const height = size.rows - HEADER_AND_FOOTER_ROWS - banners.length
  const lines = [
    ...header(story, stopping, now, columns),
    ...banners.map(({ line, look }) => row(columns, cell(line, look))),
    ...fitHeight(body(controller, now, { columns, height }), height),
    ...footer(controller, columns),
  ]
  return lines.map((line) => line && ` ${line}`).join('\n')
}

function body(controller: Controller, now: number, room: { columns: number; height: number }): string[] {
  const { story, navigation, question } = controller
  const { page, agent, scroll } = navigation
  if (question) {
    const passages = [
      { text: 'This agent waits for your answer:', heading: true },
      { text: `#${question.agentId} ${story.agents[question.agentId]?.name}` },
      { text: '' },
      { text: `It asks to use ${question.tool}, which this run's policy does not grant:`, heading: true },
      { text: question.detail, look: { bold: true }, exact: true },
      ...(question.confinedForRun
        ? [
            { text: '' },
            { text: 'Once, it runs with your whole account. For this run, every command runs inside the wall.' },
          ]
        : []),
    ]
    return reader({ title: `Permission: ${printableLine(question.tool)}`, passages, scroll: question.scroll, ...room })
  }
  if (page === 'log') return reader({ title: 'Log', passages: logPassages(story), scroll, ...room })
  if (page === 'agent' && agent) {
    const title = `Agent #${agent.call.agentId} ${agent.name}`
    return reader({ title, passages: agentPassages(agent, now), scroll, ...room })
  }
  return overview({ story, navigation, now, ...room })
}

/** A line under the header that the operator must not miss. */
interface Banner {
  text: string
  look: Look
}

const WARNING: Look = { color: 'yellow' }
const NARROWEST_BAR = 14

function bannersOf({ state, backoff }: RunStory, largeWarning: string | undefined, now: number): Banner[] {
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
function header(story: RunStory, stopping: boolean, now: number, columns: number): string[] {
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

/** A key, then what it does. */
type Hint = `${string} ${string}` | false

function hintRows(controller: Controller, roomy: boolean): [Hint[] | Span, Hint[]] {
  const { dialog, question, navigation, story, actions } = controller
  if (dialog instanceof SaveDialog)
    return saveRows(dialog, printableLine(story.state.started?.meta.name ?? '', roomy ? 30 : 12))
  if (dialog)
    return [
      ask(`Stop the run? ${roomy ? 'Finished agents are kept, and it' : 'It'} can be resumed.`),
      ['y stop', 'n go on'],
    ]
  if (question) {
    const allowing: Hint[] = ['y allow once', roomy ? 'a allow for this run' : 'a this run']
    const waiting = story.questions.length - 1
    return [
      ask(`Allow this?${waiting > 0 ? ` (${waiting} more waiting)` : ''}`),
      question.answerable
        ? [...(question.scroll.reachedEnd ? allowing : ['↓ read to the end to allow' as const]), 'n deny']
        : [],
    ]
  }
  const { page, agent } = navigation
  const live = !story.state.ended
  const listing = page === 'phases' || page === 'agents'
  const status = agent?.state.status
  const more = (words: string): string => (roomy ? ` ${words}` : '')
  return [
    [
      listing ? roomy && '↑↓ select' : '↑↓ scroll',
      listing ? 'enter open' : roomy && 'pgup/pgdn page',
      page !== 'phases' && 'esc back',
      listing && 'f filter',
      page !== 'log' && (live ? 'l log' : roomy ? 'l log and result' : 'l result'),
    ],
    [
      live && (story.state.paused ? 'p unpause' : 'p pause'),
      live && (agent ? (status === 'running' || status === 'queued') && `x stop${more('agent')}` : 'x stop run'),
      live && status === 'running' && `r restart${more('agent')}`,
      `s save${more('script')}`,
      actions.leave ? (live ? `q leave${more('it running')}` : 'q quit') : agent !== undefined && 'q stop run',
    ],
  ]
}

function ask(text: string): Span {
  return { text, color: 'yellow', bold: true }
}

function saveRows({ scope, taken, saving }: SaveDialog, name: string): [Span, Hint[]] {
  if (saving) return [ask(`Saving /${name}…`), []]
  if (taken) return [ask(`/${name} exists. Replace it?`), ['y replace', 'n keep it']]
  const other = scope === 'project' ? 'personal' : 'project'
  return [ask(`Save as ${scope} workflow /${name}?`), ['enter save', `tab ${other}`, 'esc cancel']]
}

/** Those that fit whole. */
function hintSpans(hints: Hint[], columns: number): Span[] {
  let used = 0
  return hints.flatMap((hint) => {
    if (!hint) return []
    const gap = used > 0 ? '  ' : ''
    if (used + gap.length + hint.length > columns) return []
    used += gap.length + hint.length
    const space = hint.indexOf(' ')
    return [{ text: gap }, { text: hint.slice(0, space), bold: true }, { text: hint.slice(space), ...DIM }]
  })
}

/** Two rows under a line: the keys that work here and now, or a question with its answers. */
function footer(controller: Controller, columns: number): string[] {
  const [upper, lower] = hintRows(controller, columns >= ROOMY)
  // A long notice, such as a saved file's path, takes both rows.
  const notice = controller.notice && !controller.question ? wrapRows(controller.notice, columns) : []
  const rows = [Array.isArray(upper) ? hintSpans(upper, columns) : [upper], hintSpans(lower, columns)]
  return [
    rule(columns),
    ...rows.map((spans, index) => row(columns, notice[index] ? cell(notice[index], { color: 'cyan' }) : { spans })),
  ]
}
