import type { CheckReport } from '../../check/check.js'
import type { Claim } from '../../check/needs/claims.js'
import type { EstimatedNeeds } from '../../check/needs/estimate.js'
import type { AgentSite } from '../../check/review/agent-calls.js'
import type { ScriptText } from '../../check/review/texts.js'
import { count, printable, printableLine } from '../../common/text.js'

const LONGEST_LINE = 400
const LONGEST_INLINE_OPTION = 120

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
    renderEstimate(needs),
    ...listed('Tools', needs.tools),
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
  const { meta, sha256, agents, texts, claudeCodeRefusals, needs } = report
  const firstShown = new Map<string, string>()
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
    ...agents.flatMap((site) => renderSite(site, firstShown)),
    ...texts.flatMap(renderText),
    ...(needs.evidence.length > 0 ? ['', 'Evidence for the estimate:', ...renderEvidence(needs.evidence)] : []),
  ]
}

/** A long option is written out once: `firstShown` has the site where each was. */
function renderSite(
  { line, column, prompt, options, openOptions, ignoredOptions }: AgentSite,
  firstShown: Map<string, string>,
): string[] {
  const renderOption = ([key, value]: [string, string]): string[] => {
    const name = printableLine(key) + (ignoredOptions.includes(key) ? ' (ignored: there is no such option)' : '')
    if (value.length <= LONGEST_INLINE_OPTION) return [`  ${name}: ${printableLine(value, Number.POSITIVE_INFINITY)}`]
    if (firstShown.has(value)) return [`  ${name}: as ${firstShown.get(value)}`]
    firstShown.set(value, `${printableLine(key)} at ${line}:${column}`)
    // A model reads a schema's descriptions as it does the prompt.
    return [`  ${name}:`, ...quoted(value).map((text) => `  ${text}`)]
  }
  return [
    '',
    `agent() at ${line}:${column}`,
    ...quoted(prompt),
    ...Object.entries(options).flatMap(renderOption),
    ...(openOptions ? ['  and options that are computed'] : []),
  ]
}

function renderText({ line, column, within, source }: ScriptText): string[] {
  return ['', `Other text at ${line}:${column}${within ? `, in ${printableLine(within)}` : ''}`, ...quoted(source)]
}

/** The bar keeps a script's lines from passing for the report's own. */
function quoted(source: string): string[] {
  return printable(source)
    .split('\n')
    .map((text) => `  | ${text}`)
}

function listed(label: string, items: string[]): string[] {
  return items.length > 0 ? [`${label}: ${[...new Set(items)].join(', ')}`] : []
}

const LINES_FOR_RUNNING = 5

/** The estimate in one line. */
export function renderEstimate({ run, write, web, hosts, outside, paths, mcp, skills }: EstimatedNeeds): string {
  const listed = (what: string, items: string[]): string | false => items.length > 0 && `${what} ${items.join(', ')}`
  const parts = [
    run && 'run commands',
    write && 'change files',
    web && 'reach the web',
    listed('reach', hosts),
    listed('run outside the wall', outside),
    listed('use the guarded paths', paths),
    listed('use the MCP tools of', mcp),
    listed('use the skills', skills),
  ].filter(Boolean)
  return `Needs, as an estimate: to ${parts.join('; ') || 'read the project, and no more'}`
}

/** A line of the source for each claim. The JSON has more of them. */
function renderEvidence(evidence: Claim[]): string[] {
  const firsts = new Map<string, Claim>()
  for (const claim of evidence) {
    const what = printableLine(`${claim.need} ${claim.value ?? ''}`)
    if (!firsts.has(what)) firsts.set(what, claim)
  }
  const running = [...firsts.values()].filter(({ need }) => need === 'run').slice(LINES_FOR_RUNNING)
  return [...firsts]
    .filter(([, claim]) => !running.includes(claim))
    .sort(([, a], [, b]) => a.need.localeCompare(b.need))
    .flatMap(([what, { file, line, excerpt }]) => [
      `  ${what}, from ${printableLine(file, 1000)}:${line}`,
      `    | ${printableLine(excerpt)}`,
    ])
}
