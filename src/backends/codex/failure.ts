import { AgentError, type AgentErrorKind } from '../../contract/errors.js'
import type { Usage } from '../../contract/usage.js'
import { stopFailure } from '../shared/answers.js'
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
  inferenceHookDenied: 'refusal',
  contextWindowExceeded: 'failed',
  modelNotFound: 'failed',
}

/** Codex words a 500 like overload. */
const SERVER_ERROR = /may cause temporary errors/
/** It words a response that the model left incomplete like a broken stream. */
const INCOMPLETE = /Incomplete response returned, reason: (\w+)/

/** `waits` has what Codex said elsewhere: how long it meant to wait before a retry, and until a plan's limit is reset. */
export function turnFailure(
  error: TurnError,
  usage?: Usage,
  waits: { retryMs?: number; resetMs?: number } = {},
): AgentError {
  const { message, additionalDetails, codexErrorInfo: info } = error
  const body = [!message.startsWith('Reconnecting') && message, additionalDetails].filter(Boolean).join(' ')
  const told = typeof info === 'string' ? undefined : Object.values(info ?? {})[0]?.httpStatusCode
  // Codex passes on the body of a 400 as it came, and leaves out the status.
  const status = told ?? (/^\s*\{\s*"error"/.test(body) ? 400 : undefined)
  const reason = INCOMPLETE.exec(body)?.[1]
  const read = (reason && stopFailure(reason, '')) || httpError({ status, body })
  const named = typeof info === 'string' ? BY_NAME[info] : undefined
  const kind = named ?? (SERVER_ERROR.test(body) ? 'server-error' : read.kind)
  const waitMs = kind === 'quota' ? (waits.resetMs ?? resetInWords(body)) : waits.retryMs
  return new AgentError(kind, `codex: ${read.message}`, { usage, retryAfterMs: waitMs ?? read.retryAfterMs })
}

/** Codex gives a time of reset as `3:05 PM` or `Jan 2nd, 2027 3:05 PM`, in this machine's zone. */
function resetInWords(body: string): number | undefined {
  const [, day = new Date().toDateString(), time] =
    /try again at (\w+ \d+\w\w, \d{4})? ?(\d+:\d\d [AP]M)/i.exec(body) ?? []
  const at = time ? Date.parse(`${day.replace(/\w\w,/, ',')} ${time}`) : Number.NaN
  return Number.isNaN(at) ? undefined : Math.max(0, at - Date.now())
}

/** Whether to let Codex try again by itself: to renew a login, or to fall back from WebSockets to HTTP. */
export function isOwnRetry(error: TurnError): boolean {
  const { kind } = turnFailure(error)
  const details = error.additionalDetails ?? ''
  if (INCOMPLETE.test(details)) return false
  if (kind === 'server-error') return /^stream disconnected/.test(details)
  return kind !== 'rate-limit' && kind !== 'overloaded' && kind !== 'refusal'
}
