import wrapAnsi from 'wrap-ansi'
import { printable } from '../../common/text.js'
import { valueText } from '../../operator/live/shorten-events.js'
import { agentFacts, toolCallLine, tryVerdict } from '../agent-facts.js'
import { type AgentStory, type RunStory, type TryStory, tally } from '../run-story.js'
import { formatUsage } from '../text/figures.js'
import { cell, DIM, formatElapsed, type Look, MARKS, row, rule } from './layout.js'
import type { Scroll } from './navigation.js'

/** A stretch of text as it came from a script or an agent. The reader makes it safe. */
interface Passage {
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

const heading = (text: string, look: Look = {}): Passage[] => [
  { text: '' },
  { text, look: { bold: true, ...look }, heading: true },
]

const joined = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(' · ')

/** All that is known of one agent. */
export function agentPassages(agent: AgentStory, now: number): Passage[] {
  const { state, call, tries, finished } = agent
  const { mark, look } = MARKS[state.status]
  const { usage, elapsedMs } = tally([agent], now)
  const elapsed = elapsedMs !== undefined && formatElapsed(elapsedMs)
  const passages: Passage[] = [
    { text: joined(`${mark} ${state.status}`, elapsed, formatUsage(usage)), look, heading: true },
    { text: joined(...agentFacts(agent)), look: DIM },
    ...heading('Prompt'),
    { text: call.prompt },
    ...tries.flatMap((each, index) => tryPassages(each, index + 1, now)),
  ]
  if (finished?.failure) {
    passages.push(...heading(`Failed: ${finished.failure.cause}`, MARKS.failed.look), {
      text: finished.failure.message,
    })
  } else if (finished) passages.push(...heading('Result', MARKS.done.look), { text: valueText(finished.value) })
  if (finished?.patch) passages.push(...heading('Changed files'), { text: finished.patch.files.join('\n') })
  return passages
}

function tryPassages(story: TryStory, number: number, now: number): Passage[] {
  const { startedAt, toolCalls, usage, ended } = story
  const elapsed = formatElapsed((ended?.at ?? now) - startedAt)
  return [
    ...heading(joined(`Try ${number}`, tryVerdict(story), elapsed, formatUsage(usage))),
    ...toolCalls.map((call) => ({ text: toolCallLine(call), look: call.denied ? MARKS.failed.look : undefined })),
    ...(ended?.text ? [{ text: ended.text, look: DIM }] : []),
    ...(ended?.message ? [{ text: ended.message, look: { color: 'yellow' as const } }] : []),
  ]
}

/** What the script logged, with the run's warnings, and its result once there is one. */
export function logPassages({ log, state: { ended } }: RunStory): Passage[] {
  const passages: Passage[] = log.map((entry) =>
    entry.type === 'log' ? { text: entry.text } : { text: `Warning: ${entry.message}`, look: { color: 'yellow' } },
  )
  if (passages.length === 0) passages.push({ text: 'The script has logged nothing.', look: DIM })
  if (ended?.error) passages.push(...heading(`Ended: ${ended.error.code}`), { text: ended.error.message })
  else if (ended) passages.push(...heading('Result', MARKS.done.look), { text: valueText(ended.result) })
  return passages
}
