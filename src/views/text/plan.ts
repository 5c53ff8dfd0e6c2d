import { factsOf } from '../../backends/catalog.js'
import type { BackendConfig } from '../../backends/config.js'
import type { CheckReport } from '../../check/check.js'
import { count, printable, printableLine } from '../../common/text.js'
import type { Limits } from '../../contract/limits.js'
import type { Outcome } from '../../contract/outcome.js'
import type { RunPlan } from '../../run/options.js'
import { isUnmetNeed } from '../../run/unmet-needs.js'
import { renderReportSummary } from './check-report.js'
import { renderDiagnostics } from './diagnostics.js'
import { formatCost, formatDuration, formatTokens } from './figures.js'
import { hang } from './layout.js'
import { renderPolicy } from './policy.js'
import { renderPhases } from './summary.js'

/** All that a person needs to decide on a run. What bounds the harm comes last, beside the question. */
export function renderPlan(plan: RunPlan, backend: BackendConfig, rehearsal: Outcome, columns?: number): string {
  const { meta, sha256 } = plan.script.report
  const phases = [...new Set([...meta.phases.map(({ title }) => title), ...plan.script.report.phases])]
  const warnings = [plan.script, ...plan.children].flatMap(({ report }) => report.diagnostics)
  const args = plan.args === undefined ? 'none' : printableLine(JSON.stringify(plan.args), 400)
  const title = `${printableLine(meta.name, 80)}${meta.description ? `: ${printableLine(meta.description)}` : ''}`
  // A prompt that is built as the script runs shows its needs only there. Each need is named once.
  const isNews = (warning: string): boolean =>
    isUnmetNeed(warning)
      ? !plan.warnings?.some((told) => told.split(',')[0] === warning.split(',')[0])
      : warning.startsWith('untrusted-flow')
  const cautions = [...(plan.warnings ?? []), ...rehearsal.warnings.filter(isNews)]
  const rows: [string, string[]][] = [
    ['Script', [printableLine(plan.script.filename, 4096)]],
    ['SHA-256', [sha256]],
    ['Phases', phases.length > 0 ? [printableLine(phases.join(', '), 400)] : []],
    ['Args', [args]],
    ['Check', summaryOf(plan.script.report)],
    ...plan.children.map(({ filename, report }): [string, string[]] => [
      'Child',
      [printableLine(filename, 4096), report.sha256, ...summaryOf(report)],
    ]),
    ['Rehearsal', renderRehearsal(rehearsal, plan.limits.agents)],
    ['Project', [printableLine(plan.cwd, 4096)]],
    ['Back end', [printableLine(renderBackend(backend), 1000)]],
    ['Policy', [printableLine(renderPolicy(plan.policy), 100_000)]],
    ['Warning', cautions.map((warning) => printableLine(warning, 2000))],
    ['Limits', [renderLimits(plan.limits)]],
  ]
  return [
    ...(warnings.length > 0 ? [renderDiagnostics(warnings)] : []),
    hang('Workflow ', title, columns),
    ...rows.flatMap(([name, lines]) =>
      lines.map((line, at) => hang(`  ${(at === 0 ? name : '').padEnd(10)} `, line, columns)),
    ),
  ].join('\n')
}

/** Less the check's advice to rehearse, which has been done. */
function summaryOf(report: CheckReport): string[] {
  return renderReportSummary({
    ...report,
    unknowns: report.unknowns.filter((text) => !text.includes('--backend rehearsal')),
  })
}

/** The script and its children with line numbers, and the agent definitions that they mention. Hidden characters are spelt out. */
export function renderSources({ script, children, agentTypes }: RunPlan): string {
  const scripts = [script, ...children]
  const mentioned = agentTypes.filter(({ name }) => scripts.some(({ source }) => source.includes(name)))
  // A script can compute a name, and so use a definition that its text never mentions.
  const others = agentTypes.filter((definition) => !mentioned.includes(definition)).map(({ name }) => name)
  return [
    ...scripts.map(({ filename, source }) => listing(filename, source.replace(/^\ufeff/, ''))),
    ...mentioned.map(({ name, instructions }) => listing(`agent type ${name}`, instructions)),
    ...(others.length > 0 ? [`--- other agent types in reach: ${printableLine(others.join(', '), 4096)}`] : []),
  ].join('\n')
}

function listing(title: string, text: string): string {
  const lines = printable(text).trimEnd().split('\n')
  return [
    `--- ${printableLine(title, 4096)}`,
    ...lines.map((line, at) => `${String(at + 1).padStart(4)} | ${line}`),
  ].join('\n')
}

function renderRehearsal(rehearsal: Outcome, cap: number): string[] {
  const { status, error, agents, phases, failures } = rehearsal
  const amount = `${status === 'stopped' ? 'at least ' : ''}${count(agents.total, 'agent')}`
  const blocked = failures.flatMap((failure) =>
    failure.kind === 'agent' && failure.cause === 'blocked' ? failure : [],
  )
  return [
    `${amount} on made-up answers${phases.some(({ title }) => title) ? `: ${renderPhases(rehearsal)}` : ''}`,
    (agents.total > cap || error?.code === 'agent-limit') &&
      `WARNING: that passes the cap of ${count(cap, 'agent')}, where the run would stop.`,
    blocked[0] && `The policy blocks ${count(blocked.length, 'call')}: ${printableLine(blocked[0].message)}`,
    error && status !== 'stopped' && `It ended early: ${printableLine(error.message)}`,
  ].filter((line) => typeof line === 'string')
}

function renderBackend({ name, command, model, api, routes = {}, agentEnv, waiveEnforcement }: BackendConfig): string {
  return [
    command !== undefined && factsOf(name).command === 'taken' ? `${name} (${command})` : name,
    name === 'api' && api?.baseUrl,
    model && `model ${model}`,
    ...Object.entries(routes).map(([from, to]) => `${from} goes to ${typeof to === 'string' ? to : to.backend}`),
    agentEnv && `agents also get ${agentEnv.join(', ')}`,
    waiveEnforcement && 'ENFORCEMENT WAIVED',
  ]
    .filter(Boolean)
    .join('; ')
}

function renderLimits({ agents, concurrency, tokens, costUsd, timeoutMs, quotaWaitMs }: Limits): string {
  const caps = [tokens !== undefined && `${formatTokens(tokens)} tokens`, costUsd !== undefined && formatCost(costUsd)]
  return [
    `${count(agents, 'agent')}, ${concurrency} at once`,
    caps.filter(Boolean).join(', ') || 'no cap on tokens or cost',
    timeoutMs && `stops after ${formatDuration(timeoutMs)}`,
    quotaWaitMs && `waits up to ${formatDuration(quotaWaitMs)} for quota`,
  ]
    .filter(Boolean)
    .join('; ')
}
