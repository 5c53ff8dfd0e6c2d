import { AgentError, type AgentErrorKind } from '../../contract/errors.js'

const PASSING: readonly AgentErrorKind[] = ['rate-limit', 'overloaded', 'unreachable', 'server-error']

/** Whether the run tries again after this error, so that the turns already paid for are still of use. */
export function isPassing(error: unknown): boolean {
  return error instanceof AgentError && PASSING.includes(error.kind)
}
