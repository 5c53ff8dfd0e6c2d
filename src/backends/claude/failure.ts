import { printableLine } from '../../common/text.js'
import { AgentError, type AgentErrorKind } from '../../contract/errors.js'
import type { Usage } from '../../contract/usage.js'
import { httpError } from '../shared/http-errors.js'
import type { ApiRetry, LimitInfo, Result } from './messages.js'

/** Claude Code's own names for a failure, where they say more than the HTTP status. */
const KINDS: Record<string, AgentErrorKind> = {
  authentication_failed: 'auth',
  oauth_org_not_allowed: 'auth',
  account_on_hold: 'auth',
  verification_required: 'auth',
  cloud_credential_error: 'auth',
  billing_error: 'quota',
  usage_limit_reached: 'quota',
  error_max_turns: 'turn-limit',
  refusal: 'refusal',
  max_output_tokens: 'failed',
}

const SHORTEST_RETRY_AFTER_MS = 1000
const LOGIN_MEND = 'Run "claude auth login", or set ANTHROPIC_API_KEY.'

/** Whether the run's own back-off should take the place of this retry. Others renew a login or a dead connection. */
export function isForLoad({ error_status: status, error, retry_delay_ms: delayMs }: ApiRetry): boolean {
  // A 429 with no Retry-After may be a spend cap. Only a retry that fails brings the provider's words, which tell.
  if (status === 429 && delayMs < SHORTEST_RETRY_AFTER_MS) return false
  return status !== null && (status === 429 || status >= 500) && KINDS[error] === undefined
}

export function retryFailure(retry: ApiRetry, usage: Usage | undefined): AgentError {
  const { kind, message } = httpError({ status: retry.error_status ?? undefined, body: retry.error })
  return new AgentError(kind, message, { retryAfterMs: Math.ceil(retry.retry_delay_ms), usage })
}

/** Older versions name a subscription's limit as they name a rate limit, and tell them apart only in words. */
const PLAN_LIMIT = /You've (hit|reached) your [\w -]{0,40}limit|out of (extra )?usage/i

function kindOf(result: Result, errorName: string | undefined, body: string): AgentErrorKind {
  if (result.startup_failure_reason) return 'setup'
  if (errorName === 'rate_limit' && PLAN_LIMIT.test(body)) return 'quota'
  if (/lost mid-response/.test(body)) return 'server-error'
  const named = [result.subtype, result.stop_reason, result.api_error, errorName].map((name) => KINDS[name ?? ''])
  const status = result.api_error_status ?? undefined
  const kind =
    named.find(Boolean) ?? httpError({ status, body: `${body} ${result.api_error_params?.connection_code}` }).kind
  if (kind !== 'failed' || status !== undefined) return kind
  if (result.api_error === 'connection_failed') return 'unreachable'
  return errorName === 'server_error' ? 'server-error' : kind
}

/** `errorName` is the `error` of the turn's last assistant message, and `limit` the last news of the subscription. */
export function resultFailure(
  result: Result,
  { errorName, limit }: { errorName?: string; limit?: LimitInfo },
  usage: Usage | undefined,
): AgentError {
  const words = printableLine(result.errors?.join('; ') || result.result || result.subtype, 500)
  const resetsAt = limit?.status === 'rejected' && !limit.isUsingOverage ? limit.resetsAt : undefined
  const kind = resetsAt && result.api_error_status === 429 ? 'quota' : kindOf(result, errorName, words)
  const retryAfterMs = resetsAt ? Math.max(0, resetsAt * 1000 - Date.now()) : httpError({ body: words }).retryAfterMs
  const message = kind === 'auth' ? `claude: ${words}. ${LOGIN_MEND}` : `claude: ${words}`
  return new AgentError(kind, message, { usage, retryAfterMs })
}
