import type { AgentStatus } from '../../run/run-state.js'

/** Each status has a shape of its own, so that none is told by colour alone. */
export const STATUS_MARKS: Record<AgentStatus, string> = {
  queued: '○',
  running: '●',
  done: '✓',
  reused: '↺',
  failed: '✗',
  unfinished: '–',
}
