import wrapAnsi from 'wrap-ansi'
import { printable } from '../../common/text.js'
import { cell, type Look, row, rule } from './layout.js'
import type { Scroll } from './navigation.js'

/** A stretch of text as it came from a script or an agent. The reader makes it safe. */
export interface Passage {
  text: string
  look?: Look
  /** Headings are Cordon's own words. All else is indented, so that no text can pass for one. */
  heading?: boolean
  /** Keeps the space at which a line was wrapped, for a command in which each one matters. */
  exact?: boolean
}

const INDENT = '  '
/** Measuring a line takes time in the square of its length, so a long one is wrapped in pieces. */
const PIECES = /.{1,2000}(?: |$)|.{1,2000}/gu

export function wrapRows(text: string, width: number, exact = false): string[] {
  return printable(text)
    .replaceAll('\t', INDENT)
    .split('\n')
    .flatMap((line) => line.match(PIECES) ?? [''])
    .flatMap((piece) => wrapAnsi(piece, width, { hard: true, trim: false }).split(exact ? '\n' : /\n ?/))
}

/** The wrapped texts of each open page, which go when the page does. */
const wrappedByPage = new WeakMap<Scroll, { width: number; texts: Map<string, string[]> }>()

function linesOf(passages: Passage[], width: number, page: Scroll): Passage[] {
  const before = wrappedByPage.get(page)
  const texts = new Map<string, string[]>()
  wrappedByPage.set(page, { width, texts })
  return passages.flatMap(({ text, look, heading, exact }) => {
    const lines = (before?.width === width && before.texts.get(text)) || wrapRows(text, width, exact)
    texts.set(text, lines)
    return lines.map((line) => ({ text: heading ? line : INDENT + line, look }))
  })
}

/** A title, then as much of a long text as fits. */
export function reader(props: {
  title: string
  passages: Passage[]
  scroll: Scroll
  columns: number
  height: number
}): string[] {
  const { title, passages, scroll, columns, height } = props
  const lines = linesOf(passages, Math.max(8, columns - INDENT.length), scroll)
  const top = scroll.top(lines.length, Math.max(1, height - 1))
  const shown = lines.slice(top, top + scroll.height)
  const below = lines.length - top - shown.length
  const place = `lines ${top + 1}–${top + shown.length} of ${lines.length}${below > 0 ? ' · more below ↓' : ''}`
  return [
    rule(columns, title, shown.length < lines.length ? place : undefined),
    ...shown.map(({ text, look }) => row(columns, cell(text, look))),
  ]
}
