import { AgentError, type AgentErrorKind } from '../../contract/errors.js'
import { printableLine } from '../../contract/text.js'
import type { Usage } from '../../contract/usage.js'

/** What is known of a provider's refusal. Without a status, as in a stream or behind a CLI, the text decides. */
export interface HttpFailure {
  status?: number
  /** By lower-case name. */
  headers?: Readonly<Record<string, string | undefined>>
  /** The response's body, or an agent program's account of it. */
  body?: string
  usage?: Usage
}

// Money has run out. Providers send this as 400, 402 or 429, so the status cannot tell it from a rate limit.
const QUOTA =
  /insufficient[_ ](quota|balance|credits)|billing_(error|hard_limit|not_active)|credit[_ ]balance|spend_limit|usage_limit|(reached|hit) your [\w ]{0,40}usage limit|PerDay|daily quota|quota_exceeded/i
// OpenAI's words for an empty quota. Gemini uses the same for a limit by the minute, and then says when to retry.
const QUOTA_UNLESS_TIMED = /exceeded your current quota|quota exceeded/i
const BAD_KEY =
  /authentication_error|invalid[_ ](x-)?api[_ -]key|incorrect api key|API[_ ]KEY[_ ](INVALID|not valid|expired)|UNAUTHENTICATED/i
const NO_SUCH_MODEL =
  /model_not_found|is not found for API version|(access to|permission to use) (the |this )?(specified )?model/i
const REFUSAL = /content[_ ](filter|policy)|invalid_prompt|usage polic(y|ies)/i
// One request is larger than the whole allowance, so no wait lets it through.
const NEVER_FITS = /request too large for/i

const BY_TEXT: readonly [RegExp, AgentErrorKind][] = [
  [/rate[_ -]?limit|too many requests|RESOURCE_EXHAUSTED/i, 'rate-limit'],
  [/overloaded|\bUNAVAILABLE\b|high demand|at capacity/i, 'overloaded'],
  [
    /\bE(CONNREFUSED|NOTFOUND|AI_AGAIN|HOSTUNREACH|NETUNREACH|TIMEDOUT)\b|fetch failed|cannot connect|unable to connect|connection (error|refused|failed)|error sending request/i,
    'unreachable',
  ],
  [
    /\b(api|server)_error\b|internal server error|ECONNRESET|socket hang up|other side closed|stream disconnected|\bterminated\b/i,
    'server-error',
  ],
]

/** The error whose kind tells the run what to do about a provider's failure. */
export function httpError({ status, headers = {}, body = '', usage }: HttpFailure, now = Date.now()): AgentError {
  const text = body.slice(0, 16_384)
  const retryAfterMs = retryAfter(headers, text, now)
  const kind = kindOf(status, text, retryAfterMs !== undefined)
  const words = printableLine(providerMessage(text), 500)
  const message = status === undefined ? words : `HTTP ${status}${words && `: ${words}`}`
  return new AgentError(kind, message || 'The provider failed, and gave no reason.', { retryAfterMs, usage })
}

function kindOf(status: number | undefined, text: string, timed: boolean): AgentErrorKind {
  // A 400 can quote the script's own words, which must not pass for a reason to stop the run.
  if (status === 400 && /invalid[_ ](json_)?schema/i.test(text)) return 'failed'
  if (status === 401) return 'auth'
  if (status === 404 || NO_SUCH_MODEL.test(text)) return 'failed'
  if (status === 402 || QUOTA.test(text) || (!timed && QUOTA_UNLESS_TIMED.test(text))) return 'quota'
  if (REFUSAL.test(text)) return 'refusal'
  if (status === 403 || status === 407 || BAD_KEY.test(text)) return 'auth'
  if (NEVER_FITS.test(text)) return 'failed'
  if (status === 429) return 'rate-limit'
  if (status === 503 || status === 529) return 'overloaded'
  if (status === 408 || status === 409 || (status !== undefined && status >= 500)) return 'server-error'
  if (status !== undefined && status >= 400) return 'failed'
  return BY_TEXT.find(([words]) => words.test(text))?.[1] ?? (timed ? 'rate-limit' : 'failed')
}

function retryAfter(headers: NonNullable<HttpFailure['headers']>, text: string, now: number): number | undefined {
  const amount = (value = ''): number => (/^\d+(\.\d+)?$/.test(value.trim()) ? Number(value) : Number.NaN)
  const header = headers['retry-after'] ?? ''
  const [, inText, unit] =
    /(?:retryDelay\W{1,8}|(?:try again|retry) (?:in|after) )(\d+(?:\.\d+)?) ?(ms|s)/i.exec(text) ?? []
  const wait = [
    amount(headers['retry-after-ms']),
    amount(header) * 1000,
    header.endsWith('GMT') ? Math.max(0, Date.parse(header) - now) : Number.NaN,
    amount(inText) * (unit === 'ms' ? 1 : 1000),
  ].find(Number.isFinite)
  return wait === undefined ? undefined : Math.ceil(wait)
}

function providerMessage(text: string): string {
  try {
    const parsed = JSON.parse(text)
    const found = [parsed.error?.message, parsed.error, parsed.message].find((value) => typeof value === 'string')
    return found ?? text
  } catch {
    return text
  }
}
