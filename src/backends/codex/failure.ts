import { AgentError, type AgentErrorKind } from '../../contract/errors.js'
import type { Usage } from '../../contract/usage.js'
import { httpError } from '../shared/http-errors.js'
import type { TurnError } from './messages.js'

const BY_NAME: Record<string, AgentErrorKind> = {
  unauthorized: 'auth',
  usageLimitExceeded: 'quota',
  apiKeySpendLimitExceeded: 'quota',
  projectSpendLimitExceeded: 'quota',
  organizationSpendLimitExceeded: 'quota',
  rateLimitExceeded: 'rate-limit',
  serverOverloaded: 'overloaded',
  flexUnavailable: 'overloaded',
  policyCapacityUnavailable: 'overloaded',
  internalServerError: 'server-error',
  cyberPolicy: 'refusal',
  bioPolicy: 'refusal',
  misalignmentPolicyViolation: 'refusal',
  contextWindowExceeded: 'failed',
  modelNotFound: 'failed',
}

/** Codex words a 500 like overload, and an answer that ran out of room like a broken stream. */
const BY_WORDS: [RegExp, AgentErrorKind][] = [
  [/may cause temporary errors/, 'server-error'],
  [/reason: max_output_tokens/, 'failed'],
]

export function turnFailure(error: TurnError, usage?: Usage, retryAfterMs?: number): AgentError {
  const { message, additionalDetails, codexErrorInfo: info } = error
  const body = [!message.startsWith('Reconnecting') && message, additionalDetails].filter(Boolean).join(' ')
  const status = typeof info === 'string' ? undefined : Object.values(info ?? {})[0]?.httpStatusCode
  const read = httpError({ status: status ?? undefined, body })
  const named = typeof info === 'string' ? BY_NAME[info] : undefined
  const kind = named ?? BY_WORDS.find(([words]) => words.test(body))?.[1] ?? read.kind
  return new AgentError(kind, `codex: ${read.message}`, { usage, retryAfterMs: retryAfterMs ?? read.retryAfterMs })
}

/** Whether to let Codex try again by itself: to renew a login, or to fall back from WebSockets to HTTP. */
export function isOwnRetry(error: TurnError): boolean {
  const { kind } = turnFailure(error)
  if (kind === 'server-error') return /^stream disconnected/.test(error.additionalDetails ?? '')
  return kind !== 'rate-limit' && kind !== 'overloaded' && kind !== 'refusal'
}
