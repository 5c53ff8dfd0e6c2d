import { count } from '../../common/text.js'
import { totalTokens } from '../../common/usage.js'
import { valueText } from '../../operator/live/shorten-events.js'
import type { AgentStatus } from '../../run/run-state.js'
import { agentFacts, STATUS_MARKS, toolCallLine, tryVerdict } from '../agent-facts.js'
import { type AgentStory, type PhaseStory, phaseName, type RunStory, type TryStory, tally } from '../run-story.js'
import { formatDuration, formatTokens, formatUsage } from '../text/figures.js'
import { type Content, html, type Markup } from './markup.js'

/** A longer phase starts folded. */
const OPEN_UP_TO = 60
const TOOL_CALLS_SHOWN = 100

/** An attempt, and the stretch of time that its timeline covers. */
interface Span {
  attempt: number
  from: number
  to: number
  auditOf(agentId: number): Content
}

export function agentAnchor(attempt: number, agentId: number): string {
  return `attempt-${attempt}-agent-${agentId}`
}

/** Each agent of one attempt as a bar on a shared clock, by phase. A row opens to show the agent in full. */
export function timeline(story: RunStory, auditOf: Span['auditOf']): Markup {
  const { attempt = 1, at: from = 0 } = story.state.started ?? {}
  const span = { attempt, from, to: Math.max(story.lastAt, from + 1), auditOf }
  const phases = story.phases.filter(({ agents }) => agents.length > 0)
  if (phases.length === 0) return html`<p class="faint">No agent was called.</p>`
  const ticks = [0, 0.5, 1].map((share) => html`<span>${share && formatDuration((span.to - from) * share)}</span>`)
  return html`<p class="legend faint"><span class="waiting">queued</span> <span class="done">done</span>
<span class="reused">reused</span> <span class="failed">failed, or a try that failed</span>
<span class="unfinished">unfinished</span></p>
<div class="row ruler"><span></span><span class="axis">${ticks}</span><span></span></div>
${phases.map((phase) => phaseRows(phase, span))}`
}

function bar(kind: AgentStatus | 'waiting', start: number, end: number, { from, to }: Span): Markup {
  const percent = (ms: number): string => `${((100 * Math.max(0, ms)) / (to - from)).toFixed(2)}%`
  const [y, height] = kind === 'waiting' ? [6, 2] : [3, 8]
  // A bar of no width is not drawn at all.
  const width = percent(Math.max(end - start, (to - from) / 1000))
  return html`<rect class="${kind}" x="${percent(start - from)}" y="${y}" width="${width}" height="${height}"/>`
}

function figures(agents: AgentStory[], span: Span): string[] {
  const { usage, elapsedMs } = tally(agents, span.to)
  const tokens = totalTokens(usage)
  return [
    ...(tokens === undefined ? [] : [`${formatTokens(tokens)} tok`]),
    ...(elapsedMs === undefined ? [] : [formatDuration(elapsedMs)]),
  ]
}

function phaseRows(phase: PhaseStory, span: Span): Markup {
  const { agents } = phase
  const { failed, reused } = tally(agents, span.to).byStatus
  const bars = (['reused', 'done', 'running', 'unfinished', 'failed'] as const).flatMap((status) =>
    agents
      .filter(({ state }) => state.status === status)
      .map(({ state }) => bar(status, state.startedAt ?? state.endedAt ?? span.to, state.endedAt ?? span.to, span)),
  )
  const counts = [count(agents.length, 'agent'), failed > 0 && `${failed} failed`, reused > 0 && `${reused} reused`]
  return html`<details class="card phase"${agents.length <= OPEN_UP_TO && html` open`}>
<summary class="row"><span>${phaseName(phase)} <small class="faint">${counts.filter(Boolean).join(' · ')}</small></span>
<svg aria-hidden="true">${bars}</svg><span>${figures(agents, span).join(' · ')}</span></summary>
${agents.map((agent) => agentRow(agent, span))}</details>`
}

function agentRow(agent: AgentStory, span: Span): Markup {
  const { state, name, call, tries, finished } = agent
  const { status, queuedAt, startedAt, endedAt = span.to } = state
  const tryBars = tries.map(({ startedAt, ended }, index) => {
    const kind = index === tries.length - 1 || ended?.status === 'ok' ? status : 'failed'
    return bar(kind, startedAt, ended?.at ?? span.to, span)
  })
  const bars = [
    bar('waiting', queuedAt, startedAt ?? endedAt, span),
    tries.length > 0 ? tryBars : bar(status, endedAt, endedAt, span),
  ]
  const notes = [...(status === 'done' ? [] : [status]), ...figures([agent], span)]
  return html`<details class="agent ${status}">
<summary class="row"><span title="${name}"><span class="word">${STATUS_MARKS[status]}</span> ${name}</span>
<svg aria-hidden="true">${bars}</svg><span>${notes.join(' · ')}</span></summary>
<div id="${agentAnchor(span.attempt, call.agentId)}"><p class="faint">${[`Agent #${call.agentId}`, ...agentFacts(agent)].join(' · ')}</p>
${titled('Prompt', call.prompt)}${span.auditOf(call.agentId)}${tries.map(trySection)}
${finished?.failure ? titled(`Failed: ${finished.failure.cause}`, finished.failure.message) : finished && titled('Result', valueText(finished.value))}</div></details>`
}

function titled(title: string, text: string): Markup {
  return html`<h3>${title}</h3>${block(text)}`
}

/** Text as it was written. A browser drops the first line break of a `pre`, so it is given one to drop. */
export function block(text: string): Markup {
  return html`<pre>\n${text}</pre>`
}

function trySection(story: TryStory, index: number): Content {
  const { startedAt, usage, ended } = story
  const toolCalls = story.toolCalls.filter(({ denied }) => !denied)
  const facts = [
    `Try ${index + 1}`,
    tryVerdict(story),
    ended && formatDuration(ended.at - startedAt),
    formatUsage(usage),
  ]
  const calls = toolCalls.slice(0, TOOL_CALLS_SHOWN).map(toolCallLine)
  if (toolCalls.length > calls.length) calls.push(`and ${count(toolCalls.length - calls.length, 'more tool call')}`)
  return html`<h3>${facts.filter(Boolean).join(' · ')}</h3>${calls.length > 0 && block(calls.join('\n'))}
${ended?.text && block(ended.text)}${ended?.message && html`<p>${ended.message}</p>`}`
}
