import { totalTokens } from '../../common/usage.js'
import type { Usage } from '../../contract/usage.js'
import type { AgentStatus } from '../../run/run-state.js'
import { STATUS_MARKS } from '../agent-facts.js'
import { formatDuration, formatTokens } from '../text/figures.js'
import { type Cell, cell, type Look } from './layout.js'

export const DIM: Look = { dim: true }

export const MARKS: Record<AgentStatus, { mark: string; look: Look }> = {
  queued: { mark: STATUS_MARKS.queued, look: DIM },
  running: { mark: STATUS_MARKS.running, look: { color: 'cyan' } },
  done: { mark: STATUS_MARKS.done, look: { color: 'green' } },
  reused: { mark: STATUS_MARKS.reused, look: { color: 'blue' } },
  failed: { mark: STATUS_MARKS.failed, look: { color: 'red' } },
  unfinished: { mark: STATUS_MARKS.unfinished, look: { color: 'yellow' } },
}

/** Below this width the view uses fewer words and columns. */
export const ROOMY = 72

/** The columns that end each row of a table. */
export function figures({ usage, elapsedMs }: { usage: Usage; elapsedMs?: number }, columns: number): Cell[] {
  const tokens = totalTokens(usage)
  const used = cell(tokens === undefined ? '' : `${formatTokens(tokens)} tok`, DIM, 10)
  const elapsed = cell(elapsedMs === undefined ? '' : formatElapsed(elapsedMs), DIM, 7)
  return (columns >= ROOMY ? [used, elapsed] : [elapsed]).map((each) => ({ ...each, right: true }))
}

/** In whole seconds, so that a running clock does not flicker. */
export function formatElapsed(ms: number): string {
  return ms < 1000 ? '<1s' : formatDuration(ms - (ms % 1000)).replace('.0s', 's')
}
