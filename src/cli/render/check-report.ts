import type { CheckReport } from '../../check/check.js'
import type { AgentSite } from '../../check/review/agent-calls.js'
import { count, printable, printableLine } from '../../contract/text.js'

const LONGEST_LINE = 400

/** What someone should know of a script before approving it, a line each. */
export function renderReportSummary({ agents, needs, children, diagnostics, unknowns }: CheckReport): string[] {
  const flags = [`--allow ${needs.allow}`, needs.network && '--allow-network', needs.worktree && 'a git repository']
  const flagged = (label: string, ...codes: string[]): string[] =>
    listed(
      label,
      diagnostics.filter(({ code }) => codes.includes(code)).map(({ line }) => `line ${line}`),
    )
  return [
    `Calls agent() in ${count(agents.length, 'place')}`,
    `Needs, by its options: ${flags.filter(Boolean).join(', ')}`,
    ...listed('Models', needs.models),
    ...listed('Agent types', needs.agentTypes),
    ...listed(
      'Runs',
      children.map((target) => ('name' in target ? target.name : target.scriptPath)),
    ),
    ...flagged('Unbounded loops around agents', 'unbounded-loop'),
    ...flagged('Hidden or direction-changing characters', 'hidden-character', 'bidi-character'),
    ...unknowns.map((unknown) => `Not known: ${unknown}`),
  ].map((line) => printableLine(line, LONGEST_LINE))
}

/** All of a report but its diagnostics. */
export function renderReport(report: CheckReport): string[] {
  const { meta, sha256, agents, claudeCodeRefusals } = report
  const heading = [
    `Name: ${meta.name}`,
    ...listed('Description', meta.description === undefined ? [] : [meta.description]),
    `SHA-256: ${sha256}`,
    ...listed('Phases', [...meta.phases.map(({ title }) => title), ...report.phases]),
    ...listed('Sugar', report.sugar),
  ]
  return [
    ...heading.map((line) => printableLine(line, LONGEST_LINE)),
    ...renderReportSummary(report),
    ...claudeCodeRefusals.map(({ line, reason }) => `Not for Claude Code, line ${line}: ${reason}`),
    ...agents.flatMap(renderSite),
  ]
}

function renderSite({ line, column, prompt, options, openOptions }: AgentSite): string[] {
  return [
    '',
    `agent() at ${line}:${column}`,
    // The bar keeps a prompt's lines from passing for the report's own.
    ...printable(prompt)
      .split('\n')
      .map((text) => `  | ${text}`),
    ...Object.entries(options).map(([name, value]) => `  ${printableLine(`${name}: ${value}`, 160)}`),
    ...(openOptions ? ['  and options that are computed'] : []),
  ]
}

function listed(label: string, items: string[]): string[] {
  return items.length > 0 ? [`${label}: ${[...new Set(items)].join(', ')}`] : []
}
