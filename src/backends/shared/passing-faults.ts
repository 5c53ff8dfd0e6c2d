import { AgentError, type AgentErrorKind } from '../../contract/errors.js'

const PASSING: readonly AgentErrorKind[] = ['rate-limit', 'overloaded', 'unreachable', 'server-error']

/** Whether the run may try again after this error, so that the turns already paid for are still of use. */
export function canCarryOn(error: unknown): error is AgentError {
  if (!(error instanceof AgentError)) return false
  return PASSING.includes(error.kind) || (error.kind === 'quota' && error.retryAfterMs !== undefined)
}
