import { messageOf, printableLine } from '../../common/text.js'
import type { RunSummary } from '../../contract/outcome.js'
import { listStoredRuns } from '../../journal/runs.js'
import { print, printJson, tell, warn } from '../../operator/output.js'
import { stateDirs } from '../../policy/folders.js'
import { summariseRuns } from '../../run/stored-run.js'
import { formatTime, formatUsage } from '../../views/text/figures.js'
import { renderTable } from '../../views/text/layout.js'
import { renderUsage } from '../../views/text/usage.js'
import { UsageLedger } from '../../views/usage.js'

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

export interface UsageFlags {
  days: number
  json?: boolean
}

const DAY_MS = 86_400_000

export async function showUsage({ days, json }: UsageFlags): Promise<void> {
  const since = Math.max(0, Date.now() - days * DAY_MS)
  const ledger = new UsageLedger(since)
  for (const { runId, runDir, changedAt } of listStoredRuns(stateDirs().runs)) {
    if (changedAt < since) continue
    await ledger.addRun(runDir).catch((error) => warn(`Run ${runId} is not counted in full: ${messageOf(error)}`))
  }
  if (json) printJson(ledger.report())
  else print(renderUsage(ledger.report(), days))
}
