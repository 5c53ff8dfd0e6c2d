import type { SizeGuideline } from '../../authoring/guide.js'
import { clip, formatMoment, printable, printableLine } from '../../common/text.js'
import type { AgentQueued, RunEvent, RunStarted } from '../../contract/events.js'
import { columnsOf, tell, warningLine } from '../../operator/output.js'
import { RunState } from '../../run/run-state.js'
import { renderDiagnostics } from './diagnostics.js'
import { agentName, formatDuration, formatUsage } from './figures.js'
import { largeWorkflowWarning } from './large-workflow.js'

/** A rehearsal lists this many calls of each phase. The summary counts them all. */
const CALLS_LISTED = 20

/** A listener that tells of one attempt on standard error, a plain line for each thing that happens. */
export function lineProgress(
  guideline?: SizeGuideline,
  write: (line: string) => void = tell,
): (event: RunEvent) => void {
  const state = new RunState()
  const listed = new Map<string, number>()
  let warnedOfSize = false

  const listCall = (call: AgentQueued): string | undefined => {
    const before = listed.get(call.phase ?? '') ?? 0
    listed.set(call.phase ?? '', before + 1)
    if (before < CALLS_LISTED) return clip(renderCall(call), columnsOf(process.stderr) ?? Number.POSITIVE_INFINITY)
    return before === CALLS_LISTED ? `  (more calls${call.phase ? ` in ${printableLine(call.phase)}` : ''})` : undefined
  }

  return (event) => {
    state.apply(event)
    const line = state.started?.rehearsal && event.type === 'agent-queued' ? listCall(event) : renderEvent(event, state)
    if (line !== undefined) write(line)
    if (warnedOfSize || (event.type !== 'agent-queued' && event.type !== 'agent-finished')) return
    const warning = largeWorkflowWarning(state, guideline)
    if (warning) write(warning)
    warnedOfSize = warning !== undefined
  }
}

/** What runs, from which file, and what the check had to say. */
export function renderStart({
  meta,
  script,
  children,
  backend,
  runId,
  attempt,
  rehearsal,
  diagnostics,
}: RunStarted): string {
  const verb = attempt > 1 ? 'Resuming' : rehearsal ? 'Rehearsing' : 'Running'
  const on = rehearsal || !backend ? '' : ` on ${printableLine(backend)}`
  const files = [script, ...Object.values(children)].flatMap(({ filename, sha256 }) => [
    `  ${printableLine(filename, 4096)}`,
    `    sha256 ${sha256}`,
  ])
  const warnings = diagnostics.length > 0 ? [renderDiagnostics(diagnostics)] : []
  return [`${verb} ${printableLine(meta.name)}${on} as run ${runId}`, ...files, ...warnings].join('\n')
}

function renderCall(call: AgentQueued): string {
  const { phase, agentType, model, effort, isolation, schema } = call
  const traits = [phase, agentType, model, effort, isolation, schema && 'schema'].filter(Boolean).join(', ')
  return `  ${agentName(call)}${traits && ` (${printableLine(traits)})`}: ${printableLine(call.prompt, 100)}`
}

function renderEvent(event: RunEvent, state: RunState): string | undefined {
  switch (event.type) {
    case 'run-started':
      return renderStart(event)
    case 'phase':
      return `Phase: ${printableLine(event.title)}`
    case 'log':
      // The bar marks the script's own words, on every line of them.
      return `  | ${printable(event.text).replaceAll('\n', '\n  | ')}`
    case 'warning':
      return warningLine(event.message)
    case 'backoff':
      return event.kind === 'quota'
        ? `Waiting ${formatDuration(event.waitMs)} for the provider's quota, until ${formatMoment(event.at + event.waitMs)}.`
        : `Waiting ${formatDuration(event.waitMs)} for the provider (${event.kind}).`
    case 'paused':
      return 'Paused: no new agent starts.'
    case 'unpaused':
      return 'Going on.'
  }
  const agent = 'agentId' in event ? state.agents[event.agentId] : undefined
  if (!agent) return undefined
  const name = `  ${agentName(agent)}`
  if (event.type === 'agent-finished' && event.failure) {
    return `${name} failed (${event.failure.cause}): ${printableLine(event.failure.message)}`
  }
  if (state.started?.rehearsal) return undefined
  switch (event.type) {
    case 'try-started':
      return event.try === 1 ? `${name} started` : `${name} started try ${event.try} (the last was ${agent.lastTry})`
    case 'tool-denied':
      return `${name} was denied ${printableLine([event.tool, event.detail].filter(Boolean).join(': '))}`
    case 'agent-finished': {
      if (event.reused) return undefined
      const figures = [formatDuration(event.at - (agent.startedAt ?? event.at)), formatUsage(agent.usage)]
      return `${name} done in ${figures.filter(Boolean).join(', ')}`
    }
  }
  return undefined
}
