import { count, printableLine } from '../../common/text.js'
import { totalTokens } from '../../common/usage.js'
import { GROUPINGS, type Grouping, LONG_CONTEXT_TOKENS, type UsageReport, type UsageRow } from '../usage.js'
import { formatCost, formatTokens, formatUsage } from './figures.js'
import { renderTable } from './layout.js'

const ROWS_SHOWN = 10

const TITLES: Record<Grouping, string> = {
  workflow: 'By workflow',
  phase: 'By phase',
  model: 'By model',
  agentType: 'By agent type',
  skill: 'By skill',
  plugin: 'By plugin',
  mcpServer: 'By MCP server',
}

const ADVICE = {
  'long-context': (share: string) =>
    `Long context: ${share} of the tokens went to tries with over ${formatTokens(LONG_CONTEXT_TOKENS)} input a turn.\n  Give each agent a smaller piece, and pass on findings in place of whole files.`,
  'cache-misses': (share: string) =>
    `Cache misses: ${share} of the tokens missed a cache that an earlier agent had filled.\n  Put what agents share first in their prompts.\n  If they start far apart: cordon config subagentPromptCacheTtl=1h`,
}

const percent = (share: number): string => `${Math.round(share * 100)}%`

export function renderUsage(report: UsageReport, days: number): string {
  const period = days === 1 ? 'the last day' : `the last ${days} days`
  if (report.tries === 0) return `No agent has run in ${period}. Rehearsals do not count.`
  const all = totalTokens(report.usage)
  const cells = ({ name, tries, usage }: UsageRow): string[] => {
    const tokens = totalTokens(usage)
    return [
      `  ${printableLine(name, 44)}`,
      String(tries),
      tokens === undefined ? '-' : formatTokens(tokens),
      tokens === undefined || !all ? '-' : percent(tokens / all),
      usage.costUsd === undefined ? '-' : formatCost(usage.costUsd),
    ]
  }
  const rows = GROUPINGS.filter((grouping) => report.by[grouping].length > 0).flatMap((grouping) => {
    const group = report.by[grouping]
    const more = group.length > ROWS_SHOWN ? [[`  and ${group.length - ROWS_SHOWN} more: see --json`]] : []
    return [
      [],
      [TITLES[grouping], 'Tries', 'Tokens', 'Share', 'Cost'],
      ...group.slice(0, ROWS_SHOWN).map(cells),
      ...more,
    ]
  })
  const used = formatUsage(report.usage) || 'no usage reported'
  return [
    `In ${period}: ${count(report.runs, 'run')}, ${count(report.tries, 'try', 'tries')}, ${used}.`,
    renderTable(rows, [1, 2, 3, 4]),
    ...report.flags.map(({ kind, share }) => `\n${ADVICE[kind](percent(share))}`),
  ].join('\n')
}
