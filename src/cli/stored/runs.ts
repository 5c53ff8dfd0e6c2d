import { printableLine } from '../../common/text.js'
import type { RunSummary } from '../../contract/outcome.js'
import { listStoredRuns } from '../../journal/runs.js'
import { print, printJson, tell } from '../../operator/output.js'
import { stateDirs } from '../../policy/folders.js'
import { summariseRuns } from '../../run/run-summary.js'
import { formatTime, formatUsage } from '../../views/text/figures.js'
import { renderTable } from '../../views/text/layout.js'

export interface RunsFlags {
  newest?: number
  json?: boolean
}

export async function showRuns({ newest, json }: RunsFlags): Promise<void> {
  const runs = await summariseRuns(listStoredRuns(stateDirs().runs).slice(0, newest))
  if (json) printJson(runs)
  else if (runs.length === 0) tell('No run is stored yet.')
  else print(renderRuns(runs))
}

export function renderRuns(runs: RunSummary[]): string {
  const rows = runs.map(({ runId, status, startedAt, name = '', backend = '', agents, usage = {}, error }) => [
    runId,
    startedAt === undefined ? '' : formatTime(startedAt),
    status,
    printableLine(name, 40),
    printableLine(backend, 20),
    agents ? String(agents.total) : '',
    [
      agents?.failed && `${agents.failed} failed`,
      formatUsage(usage),
      error && error.code !== status && printableLine(error.code),
    ]
      .filter(Boolean)
      .join(', '),
  ])
  return renderTable([['RUN', 'STARTED', 'STATUS', 'WORKFLOW', 'BACK END', 'AGENTS', ''], ...rows], [5])
}
