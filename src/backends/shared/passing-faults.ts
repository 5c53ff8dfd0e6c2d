import { AgentError, type AgentErrorKind } from '../../contract/errors.js'

const PASSING: readonly AgentErrorKind[] = ['rate-limit', 'overloaded', 'unreachable', 'server-error']

/** Whether the run tries again after this error, so that the turns already paid for are still of use. */
export function canCarryOn(error: unknown): error is AgentError {
  return error instanceof AgentError && PASSING.includes(error.kind)
}
