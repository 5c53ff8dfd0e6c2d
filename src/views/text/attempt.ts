import { printable, printableLine } from '../../common/text.js'
import type { Json } from '../../contract/json.js'
import { valueText } from '../../operator/live/shorten-events.js'
import { warningLine } from '../../operator/output.js'
import type { Standing } from '../../run/stored-run.js'
import { agentFacts, toolCallLine, tryVerdict } from '../agent-facts.js'
import type { AgentAudit, RunAudit } from '../audit.js'
import type { AgentStory, RunStory } from '../run-story.js'
import { agentRows, reachRows, rowLines } from './audit.js'
import { agentName, formatDuration, formatTime, formatUsage } from './figures.js'
import { renderTable } from './layout.js'
import { renderPolicy } from './policy.js'
import { renderResult } from './result.js'
import { renderSummary } from './summary.js'

/** What ran, a line for each agent, and how it ended. */
export function renderAttempt(
  runId: string,
  { story, started, status, attempts, audit }: ShownAttempt,
  columns?: number,
): string {
  const outcome = story.state.outcome(runId)
  const { meta, script, cwd, head, backend, policy, args, attempt, reuse, at } = started
  const facts = {
    Status: `${status}, ${formatDuration(outcome.durationMs)}`,
    Started: formatTime(at),
    Attempt: attempts > 1 && `${attempt} of ${attempts}${reuse ? `, with --reuse ${reuse}` : ''}`,
    Script: script.filename,
    'SHA-256': script.sha256,
    Args: args !== undefined && JSON.stringify(args),
    Project: head ? `${cwd}, at ${head.slice(0, 12)}` : cwd,
    'Back end': backend,
    Policy: renderPolicy(policy),
    Lock: started.lock && (started.lock.file ?? 'given as text'),
    Phases: started.lock?.phases && JSON.stringify(started.lock.phases),
    Used: formatUsage(outcome.usage),
  }
  const rows = Object.entries(facts).flatMap(([name, text]) => (text ? [[`  ${name}`, printableLine(text, 1000)]] : []))
  return [
    `Run ${runId}: ${printableLine(meta.name)}\n${renderTable(rows)}`,
    !outcome.rehearsal &&
      `Reach${attempts > 1 ? ', over all attempts' : ''}\n${renderTable(reachRows(audit).map(([kind, text]) => [`  ${kind}`, text]))}`,
    story.agents.length > 0 && renderTable(story.agents.map(agentRow)),
    ...renderAudit(audit, attempt),
    outcome.warnings.map(warningLine).join('\n'),
    // Its first line is in the facts above.
    status !== 'running' && renderSummary(outcome).slice(1).join('\n'),
    status === 'completed' && result(outcome.result, columns, outcome.rehearsal),
  ]
    .filter(Boolean)
    .join('\n\n')
}

/** One call in full: its prompt, every try with its tools, and what the script received. */
export function renderAgent(agent: AgentStory, did: AgentAudit, columns?: number): string {
  const { state, call, tries, finished } = agent
  const eachTry = tries.flatMap((each, at) => [
    `Try ${at + 1}: ${[tryVerdict(each), formatUsage(each.usage)].filter(Boolean).join(', ')}`,
    ...each.toolCalls.map((toolCall) => `  ${toolCallLine(toolCall)}`),
    each.ended?.message && `  ${printableLine(each.ended.message, 2000)}`,
    each.ended?.status !== 'ok' && each.ended?.text && quoted('  Answer', each.ended.text),
  ])
  return [
    `Agent ${agentName(state)}: ${state.status}`,
    `  ${agentFacts(agent).join('; ')}`,
    quoted('Prompt', call.prompt),
    call.schema && quoted('Schema', JSON.stringify(call.schema)),
    ...eachTry,
    renderDeeds('What it did:', did),
    finished?.failure && quoted(`Failed (${finished.failure.cause})`, finished.failure.message),
    finished && !finished.failure && result(finished.value, columns),
  ]
    .filter(Boolean)
    .join('\n')
}

/** The agents of one attempt, and then those of the others whose work it does not reuse. */
function renderAudit(audit: RunAudit, shown: number): string[] {
  const own = audit.agentsOf(shown)
  const told = new Set(own.map(({ commands }) => commands))
  return [...own, ...audit.originals.filter(({ commands }) => !told.has(commands))].map((agent) => {
    const { attempt, agentId, name, reused } = agent
    const when =
      attempt !== shown
        ? `, in attempt ${attempt}`
        : reused
          ? `, reused from ${reused.runId ? `run ${printableLine(reused.runId)}` : `attempt ${reused.attempt}`}`
          : ''
    return renderDeeds(`#${agentId} ${printableLine(name, 48)}${when}:`, agent)
  })
}

function renderDeeds(title: string, agent: AgentAudit): string {
  const lines = rowLines(agentRows(agent))
  return lines.length > 0 ? [title, ...lines].join('\n  ') : ''
}

function agentRow({ state, name }: AgentStory): string[] {
  const { agentId, status, phase = '', tries, usage, startedAt, endedAt } = state
  const figures = [
    startedAt !== undefined && endedAt !== undefined && formatDuration(endedAt - startedAt),
    formatUsage(usage),
    tries > 1 && `${tries} tries`,
  ]
  const cells = [status, printableLine(phase, 24), printableLine(name, 48), figures.filter(Boolean).join(', ')]
  return [`  #${agentId}`, ...cells]
}

function result(value: Json, columns?: number, madeUp?: boolean): string {
  return columns ? renderResult(value, columns, madeUp) : quoted('Result', valueText(value))
}

/** The bar marks untrusted words, on every line of them. */
function quoted(title: string, text: string): string {
  return `${title}:\n  | ${printable(text).replaceAll('\n', '\n  | ')}`
}

/** One attempt of a stored run. */
export interface ShownAttempt extends Standing {
  story: RunStory
  /** Of every attempt. */
  audit: RunAudit
}
