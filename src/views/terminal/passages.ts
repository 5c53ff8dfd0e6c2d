import { valueText } from '../../operator/live/shorten-events.js'
import { agentFacts, toolCallLine, tryVerdict } from '../agent-facts.js'
import { type AgentStory, type RunStory, type TryStory, tally } from '../run-story.js'
import { formatUsage } from '../text/figures.js'
import type { Look } from './layout.js'
import { DIM, formatElapsed, MARKS } from './look.js'
import type { Passage } from './reader.js'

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
