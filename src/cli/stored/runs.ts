import { printableLine } from '../../contract/text.js'
import { listRuns } from '../../journal/runs.js'
import { stateDirs } from '../../policy/folders.js'
import { type RunSummary, summariseRuns } from '../../run/run-summary.js'
import { print, printJson, tell } from '../output.js'
import { formatUsage } from '../render/figures.js'
import { renderTable } from '../render/table.js'

export interface RunsFlags {
  newest?: number
  json?: boolean
}

export async function showRuns({ newest, json }: RunsFlags): Promise<void> {
  const runs = await summariseRuns(listRuns(stateDirs().runs).slice(0, newest))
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

/** `2026-03-01 14:05`, in the local time zone. */
export function formatTime(at: number): string {
  const date = new Date(at)
  const pad = (part: number): string => String(part).padStart(2, '0')
  const day = `${date.getFullYear()}-${pad(date.getMonth() + 1)}-${pad(date.getDate())}`
  return `${day} ${pad(date.getHours())}:${pad(date.getMinutes())}`
}
