import { count, printableLine } from '../../common/text.js'
import type { Failure, Outcome } from '../../contract/outcome.js'
import { faultLine } from '../../operator/exit.js'
import { isUnmetNeed } from '../../run/unmet-needs.js'
import { renderDiagnostics } from './diagnostics.js'
import { agentName, formatDuration, formatUsage } from './figures.js'

/** Of each cause. `--json` has the rest. */
const EXAMPLES = 3

const VERBS = { completed: 'Completed', failed: 'Failed', stopped: 'Stopped' } as const

/** What a resume needs so that it does not end the same way. */
const RAISES: Record<string, string> = {
  'agent-limit': ' --max-agents <more>',
  'token-limit': ' --max-tokens <more>',
  'cost-limit': ' --max-cost <more>',
  'cpu-limit': ' --script <fixed file>',
  'memory-limit': ' --script <fixed file>',
  'never-settles': ' --script <fixed file>',
  'script-error': ' --script <fixed file>',
}

/** How a run ended, with all that `filter(Boolean)` would hide, a line each. */
export function renderSummary(outcome: Outcome): string[] {
  const { status, error, agents, runId } = outcome
  // With no script, it was stopped before it started, and there is nothing to count or to resume.
  if (status === 'refused' || !outcome.script) return renderRefusal(outcome)
  const reused = agents.reused > 0 ? ` (${agents.reused} reused)` : ''
  const figures = [`${count(agents.total, 'agent')}${reused}`, outcome.rehearsal ? '' : formatUsage(outcome.usage)]
  const saved = (!outcome.rehearsal && formatUsage(outcome.saved ?? {})) || undefined
  const patches = count(outcome.patches.length, 'patch', 'patches')
  return [
    `${VERBS[status]} in ${formatDuration(outcome.durationMs)}: ${figures.filter(Boolean).join(', ')}.`,
    saved && `  Saved by reuse: ${count(agents.reused, 'agent')}, ${saved}.`,
    outcome.phases.some(({ title }) => title !== '') && `  By phase: ${renderPhases(outcome)}`,
    ...renderLosses(outcome),
    ...outcome.warnings.filter(isUnmetNeed).map((warning) => `  ${printableLine(warning, 1000)}`),
    outcome.patches.length > 0 &&
      `  ${patches}: see them with \`cordon diff ${runId}\`, land them with \`cordon apply ${runId}\`.`,
    outcome.branches && `  New branches: ${printableLine(outcome.branches.map(({ name }) => name).join(', '), 1000)}.`,
    outcome.containment.length > 0 && `  Sandbox layers: ${outcome.containment.join(', ')}.`,
    outcome.rehearsal &&
      '  This was a rehearsal: every answer is made up.\n  For real agents, use --backend claude, codex, api or acp.',
    error && faultLine(error),
    error && `To go on: cordon resume ${runId}${RAISES[error.code] ?? ''}`,
    !error && agents.failed > 0 && `To try what failed again: cordon resume ${runId}`,
  ].filter((line) => typeof line === 'string')
}

/** `Find 3, Verify 12`. */
export function renderPhases({ phases }: Pick<Outcome, 'phases'>): string {
  const shown = phases.slice(0, 20).map(({ title, agents }) => `${printableLine(title, 40) || '(none)'} ${agents}`)
  return shown.join(', ') + (phases.length > shown.length ? `, and ${phases.length - shown.length} more` : '')
}

function renderRefusal({ error, diagnostics }: Outcome): string[] {
  const faults = diagnostics.filter(({ severity }) => severity === 'error')
  if (faults.length > 0)
    return [renderDiagnostics(faults), `Refused: ${count(faults.length, 'error')}, and nothing ran.`]
  return error ? [faultLine(error)] : []
}

function renderLosses({ agents, dropped, failures, denials }: Outcome): string[] {
  const section = (kind: Failure['kind'], total: number, heading: string): string[] =>
    total === 0 ? [] : [`  ${heading}:`, ...renderCauses(failures.filter((failure) => failure.kind === kind))]
  return [
    ...section('agent', agents.failed, `${agents.failed} of ${count(agents.total, 'agent')} failed`),
    ...section('thunk', dropped.thunks, `${count(dropped.thunks, 'thunk')} of parallel() threw`),
    ...section('item', dropped.items, `${count(dropped.items, 'item')} dropped by pipeline()`),
    ...denials.slice(0, 20).map(({ tool, count: times, flag }) => {
      const fix = flag ? `${printableLine(flag, 300)} would allow it` : 'no flag would allow it'
      return `  ${printableLine(tool, 60)} was denied ${count(times, 'time')}: ${fix}.`
    }),
  ]
}

function renderCauses(failures: Failure[]): string[] {
  return [...new Set(failures.map(({ cause }) => cause))].flatMap((cause) => {
    const alike = failures.filter((failure) => failure.cause === cause)
    const more = alike.length > EXAMPLES ? [`    and ${alike.length - EXAMPLES} more (${cause})`] : []
    return [...alike.slice(0, EXAMPLES).map(renderFailure), ...more]
  })
}

function renderFailure(failure: Failure): string {
  const why = `(${failure.cause}): ${printableLine(failure.message, 400)}`
  if (failure.kind === 'thunk') return `    thunk ${failure.index} ${why}`
  if (failure.kind === 'item') return `    item ${failure.index} at stage ${failure.stage} ${why}`
  const { flag, message } = failure
  return `    ${agentName(failure)} ${why}${flag && !message.includes(flag) ? ` (${printableLine(flag)} would allow it)` : ''}`
}
