// Lays a row of styled text out in columns. Every text that comes here is printable, and is one line.
import stringWidth from 'string-width'
import { totalTokens } from '../../common/usage.js'
import type { Usage } from '../../contract/usage.js'
import type { AgentStatus } from '../../run/run-state.js'
import { STATUS_MARKS } from '../agent-facts.js'
import { formatDuration, formatTokens } from '../text/figures.js'

const COLORS = { red: 31, green: 32, yellow: 33, blue: 34, cyan: 36 }

export interface Look {
  color?: keyof typeof COLORS
  bold?: boolean
  dim?: boolean
}

export interface Span extends Look {
  text: string
}

/** A piece of a row, cut to fit. With no `width` it takes the room that the others leave. */
export interface Cell {
  spans: Span[]
  width?: number | 'auto'
  right?: boolean
}

const STYLED = !process.env.NO_COLOR && process.stderr.hasColors()
const GRAPHEMES = new Intl.Segmenter()

export function cell(text: string, look: Look = {}, width?: Cell['width']): Cell {
  return { spans: [{ text, ...look }], width }
}

function paint({ text, color, bold, dim }: Span): string {
  const codes = [bold && 1, dim && 2, color && COLORS[color]].filter(Boolean)
  return STYLED && text && codes.length > 0 ? `\x1b[${codes.join(';')}m${text}\x1b[0m` : text
}

function widthOf(spans: Span[]): number {
  return spans.reduce((sum, { text }) => sum + stringWidth(text), 0)
}

/** As much as fits, which ends in an ellipsis if that is not all. */
function cut(spans: Span[], width: number): Span[] {
  if (widthOf(spans) <= width) return spans
  if (width === 0) return []
  const kept: Span[] = []
  let room = width - 1
  for (const span of spans) {
    for (const { segment, index } of GRAPHEMES.segment(span.text)) {
      room -= stringWidth(segment)
      if (room < 0) return [...kept, { ...span, text: `${span.text.slice(0, index)}…` }]
    }
    kept.push(span)
  }
  return kept
}

/** One line of the screen, with a space between its cells. At most one of them has no width. */
export function row(columns: number, ...given: (Cell | false)[]): string {
  const cells = given.filter((each) => each !== false)
  const widths = cells.map(({ spans, width }) => (width === 'auto' ? widthOf(spans) : width))
  const rest = widths.reduce<number>((left, width) => left - (width ?? 0), columns - (cells.length - 1))
  const pieces = cells.map(({ spans, right }, index) => {
    const width = widths[index] ?? Math.max(0, rest)
    const shown = cut(spans, width)
    const [text, padding] = [shown.map(paint).join(''), ' '.repeat(Math.max(0, width - widthOf(shown)))]
    return right ? padding + text : text + padding
  })
  return pieces.join(' ').trimEnd()
}

/** A line across the screen, with a title at its left and a note at its right. */
export function rule(columns: number, title = '', note = ''): string {
  const room = Math.max(0, columns - (title ? 1 : 0) - (note ? stringWidth(note) + 1 : 0))
  const heading = cut([{ text: title, bold: true }], room)
  return row(
    columns,
    title !== '' && { spans: heading, width: 'auto' },
    cell('─'.repeat(room - widthOf(heading)), { dim: true }),
    note !== '' && cell(note, { dim: true }, 'auto'),
  )
}

/** Exactly `height` lines, so that what follows them stays in its place. */
export function fitHeight(lines: string[], height: number): string[] {
  return Array.from({ length: height }, (_, index) => lines[index] ?? '')
}

export const DIM: Look = { dim: true }

export const MARKS: Record<AgentStatus, { mark: string; look: Look }> = {
  queued: { mark: STATUS_MARKS.queued, look: DIM },
  running: { mark: STATUS_MARKS.running, look: { color: 'cyan' } },
  done: { mark: STATUS_MARKS.done, look: { color: 'green' } },
  reused: { mark: STATUS_MARKS.reused, look: { color: 'blue' } },
  failed: { mark: STATUS_MARKS.failed, look: { color: 'red' } },
  unfinished: { mark: STATUS_MARKS.unfinished, look: { color: 'yellow' } },
}

/** Below this width the view uses fewer words and columns. */
export const ROOMY = 72

/** The columns that end each row of a table. */
export function figures({ usage, elapsedMs }: { usage: Usage; elapsedMs?: number }, columns: number): Cell[] {
  const tokens = totalTokens(usage)
  const used = cell(tokens === undefined ? '' : `${formatTokens(tokens)} tok`, DIM, 10)
  const elapsed = cell(elapsedMs === undefined ? '' : formatElapsed(elapsedMs), DIM, 7)
  return (columns >= ROOMY ? [used, elapsed] : [elapsed]).map((each) => ({ ...each, right: true }))
}

/** In whole seconds, so that a running clock does not flicker. */
export function formatElapsed(ms: number): string {
  return ms < 1000 ? '<1s' : formatDuration(ms - (ms % 1000)).replace('.0s', 's')
}
