import { createHash } from 'node:crypto'
import { count } from '../../common/text.js'
import { addUsage, totalTokens } from '../../common/usage.js'
import type { Failure, Outcome } from '../../contract/outcome.js'
import type { Usage } from '../../contract/usage.js'
import { eventShortener, valueText } from '../../operator/live/shorten-events.js'
import { type AgentAudit, isAudited, type RunAudit, readAudit } from '../audit.js'
import { phaseName, RunStory, tally } from '../run-story.js'
import { agentRows, reachRows, rowLines } from '../text/audit.js'
import { formatCost, formatDuration, formatTokens } from '../text/figures.js'
import { renderPolicy } from '../text/policy.js'
import { type Content, html, type Markup } from './markup.js'
import { STYLE } from './style.js'
import { agentAnchor, block, timeline } from './timeline.js'

const FOR_AN_ATTEMPT = {
  each: 50_000,
  total: 6_000_000,
  sizeOf: (text: string) => Buffer.byteLength(html`${text}`.source),
}
const UNREPORTED = '–'

type Standing = Omit<Outcome, 'status'> & { status: Outcome['status'] | 'running' }

interface PageAttempt {
  number: number
  story: RunStory
  timeline: Markup
  outcome: Standing
}

/** One page that tells a stored run, every attempt of it. It has no script and loads nothing. Unless the run is `live`, an attempt with no end was killed. */
export async function renderHtmlReport(runDir: string, { live = false } = {}): Promise<string> {
  const { attempts, audit } = await readRun(runDir, live)
  const latest = attempts.at(-1) as PageAttempt
  const { story, outcome } = latest
  const { started } = story.state
  const name = started?.meta.name ?? 'Run'
  const styleHash = createHash('sha256').update(STYLE.source).digest('base64')
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-${styleHash}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${name} · ${outcome.runId}</title><style>${STYLE}</style></head>
<body><header><h1>${name} <span class="badge ${outcome.status}">${outcome.status}</span></h1>
<p class="faint">${started?.meta.description}</p></header><main>
${outcome.rehearsal && html`<p class="card notice reused">This was a rehearsal: the answers are made up.</p>`}
${errorNotice(outcome)}${headline(outcome)}${!outcome.rehearsal && reachSection(audit)}${failures(latest)}
<h2>Timeline</h2>${latest.timeline}
<h2>Cost</h2>${costByPhase(story)}
${attempts.length > 1 && attemptsSection(attempts)}
${outcome.status === 'completed' && html`<h2>Result</h2>${block(valueText(outcome.result))}`}
${listed(
  'Denied tools',
  outcome.denials.map(
    ({ tool, count: times, flag }) => `${tool}, ${count(times, 'time')}${flag ? `: ${flag} would allow it` : ''}`,
  ),
)}
${listed('Warnings', outcome.warnings)}
${logSection(story)}${facts(latest)}
</main></body></html>
`.source
}

async function readRun(runDir: string, live: boolean): Promise<{ attempts: PageAttempt[]; audit: RunAudit }> {
  const stories: RunStory[] = []
  const audit = await readAudit(runDir, () => {
    const [story, shorten] = [new RunStory(), eventShortener(FOR_AN_ATTEMPT)]
    stories.push(story)
    return {
      apply(event) {
        // The audit has these.
        const short = event.type === 'tool-used' && isAudited(event) ? undefined : shorten(event)
        if (short) story.apply(short)
      },
    }
  })
  if (stories.length === 0) stories.push(new RunStory())
  const auditOf = auditSections(audit)
  const attempts = stories.map((story): PageAttempt => {
    const { attempt = 1, runId = '' } = story.state.started ?? {}
    if (!live || story !== stories.at(-1)) story.end()
    const outcome = story.state.outcome(runId)
    return {
      number: attempt,
      story,
      timeline: timeline(story, (agentId) => auditOf(attempt, agentId)),
      outcome: story.state.ended ? outcome : { ...outcome, status: 'running', error: undefined },
    }
  })
  return { attempts, audit }
}

function errorNotice({ status, error }: Standing): Content {
  if (!error) return undefined
  const place = [error.file, error.line, error.column].filter((part) => part !== undefined).join(':')
  return html`<p class="card notice ${status}"><strong>${error.code}</strong> ${error.message} <span class="faint">${place}</span></p>`
}

const tokensText = (tokens: number | undefined): string => (tokens === undefined ? UNREPORTED : formatTokens(tokens))
const costText = ({ costUsd }: Usage): string => (costUsd === undefined ? UNREPORTED : formatCost(costUsd))

function headline({ agents, usage, durationMs }: Standing): Markup {
  const figures = Object.entries({
    Agents: agents.total,
    Reused: agents.reused,
    Failed: agents.failed,
    Tokens: tokensText(totalTokens(usage)),
    Cost: costText(usage),
    Time: formatDuration(durationMs),
  })
  return html`<dl class="figures">${figures.map(([term, value]) => html`<div class="card"><dt>${term}</dt><dd>${value}</dd></div>`)}</dl>`
}

function listed(title: string, items: Content[]): Content {
  return items.length > 0 && html`<h2>${title}</h2><ul class="card">${items.map((item) => html`<li>${item}</li>`)}</ul>`
}

function failures({ number, story, outcome }: PageAttempt): Content {
  const subject = (failure: Failure): Content => {
    if (failure.kind === 'thunk') return `Thunk ${failure.index} of a parallel`
    if (failure.kind === 'item') return `Item ${failure.index} of a pipeline, at stage ${failure.stage}`
    return html`<a href="#${agentAnchor(number, failure.agentId)}">${story.agents[failure.agentId]?.name}</a>`
  }
  const items: Content[] = outcome.failures.map(
    (failure) => html`${subject(failure)}: <span class="word failed">${failure.cause}</span>. ${failure.message}`,
  )
  const unlisted = outcome.agents.failed + outcome.dropped.thunks + outcome.dropped.items - items.length
  return listed('Failures', unlisted > 0 ? [...items, `and ${count(unlisted, 'other')}`] : items)
}

function table(headings: string[], rows: Content[][]): Markup {
  return html`<div class="card table" tabindex="0"><table><thead><tr>${headings.map((heading) => html`<th>${heading}</th>`)}</tr></thead>
<tbody>${rows.map((row) => html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>`)}</tbody></table></div>`
}

function costByPhase(story: RunStory): Markup {
  const row = (title: string, agents: number, usage: Usage): Content[] => [
    title,
    costText(usage),
    agents,
    ...[usage.inputTokens, usage.outputTokens, usage.cacheReadTokens, usage.cacheWriteTokens].map(tokensText),
  ]
  const phases = story.phases.filter(({ agents }) => agents.length > 0)
  const rows = phases.map((phase) => row(phaseName(phase), phase.agents.length, tally(phase.agents, 0).usage))
  rows.push(row('All', story.agents.length, story.state.usage))
  const reused = story.agents.flatMap(({ finished }) => (finished?.reused ? [finished.usage] : []))
  if (reused.length > 0) rows.push(row('Saved by reuse', reused.length, reused.reduce(addUsage, {})))
  return table(['Phase', 'Cost', 'Agents', 'Input', 'Output', 'Cache read', 'Cache write'], rows)
}

function attemptsSection(attempts: PageAttempt[]): Markup {
  const spent = attempts.reduce<Usage>((sum, { outcome }) => addUsage(sum, outcome.usage), {})
  const rows: Content[][] = attempts.map(({ number, outcome: { status, agents, usage, durationMs } }) => [
    html`${number}: <span class="word ${status}">${status}</span>`,
    ...[
      costText(usage),
      tokensText(totalTokens(usage)),
      agents.live,
      agents.reused,
      agents.failed,
      formatDuration(durationMs),
    ],
  ])
  rows.push(['All', costText(spent), tokensText(totalTokens(spent)), '', '', '', ''])
  const earlier = attempts
    .slice(0, -1)
    .map(
      ({ number, timeline, outcome }) =>
        html`<details class="card"><summary>Timeline of attempt ${number}</summary>${errorNotice(outcome)}${timeline}</details>`,
    )
  return html`<h2>Attempts</h2>${table(['Attempt', 'Cost', 'Tokens', 'Ran', 'Reused', 'Failed', 'Time'], rows)}${earlier}`
}

function logSection({ log }: RunStory): Content {
  const lines = log.flatMap((entry) => (entry.type === 'log' ? [entry.text] : []))
  return lines.length > 0 && html`<h2>Log</h2>${block(lines.join('\n'))}`
}

function facts({ story: { state } }: PageAttempt): Content {
  if (!state.started) return undefined
  const { runId, at, script, cwd, head, backend, policy, lock, containment, reuse, args } = state.started
  const rows = Object.entries({
    Run: runId,
    Started: new Date(at).toUTCString(),
    Script: script.filename,
    'SHA-256': script.sha256,
    Project: cwd,
    Commit: head,
    'Back end': backend,
    Policy: renderPolicy(policy),
    Lock: lock && (lock.file ?? 'given as text'),
    Phases: lock?.phases && JSON.stringify(lock.phases),
    Containment: containment.join(', '),
    'Reuse rule': reuse,
    Args: args === undefined ? undefined : block(valueText(args)),
  }).filter(([, value]) => value)
  return html`<h2>About this run</h2><dl class="card facts">${rows.map(([term, value]) => html`<dt>${term}</dt><dd>${value}</dd>`)}</dl>`
}

/** For all agents' rows together. Each row is kept, and the longest are cut until they fit. */
const MOST_BYTES = 6_000_000
const LONGEST = 8192
const SHORTEST = 64

function reachSection(audit: RunAudit): Markup {
  const rows = reachRows(audit).map(([kind, text]) => html`<dt>${kind}</dt><dd>${text}</dd>`)
  return html`<h2>Reach${audit.attempts.length > 1 && ', over all attempts'}</h2><dl class="card facts reach">${rows}</dl>`
}

/** Gives what an agent did, for its place in the timeline. */
function auditSections(audit: RunAudit): (attempt: number, agentId: number) => Content {
  const section = (agent: AgentAudit | undefined, most: number): Markup | undefined => {
    const lines = agent ? rowLines(agentRows(agent, most)) : []
    return lines.length > 0 ? html`<h3>What it did</h3><pre class="audit">\n${lines.join('\n')}</pre>` : undefined
  }
  const fits = (most: number): boolean => {
    let left = MOST_BYTES
    return audit.agents.every((agent) => {
      left -= Buffer.byteLength(section(agent, most)?.source ?? '')
      return left >= 0
    })
  }
  let most = LONGEST
  while (most > SHORTEST && !fits(most)) most /= 2
  return (attempt, agentId) => section(audit.agentsOf(attempt)[agentId], most)
}
