import { printableLine } from '../../common/text.js'
import { AgentError, type AgentErrorKind } from '../../contract/errors.js'
import type { Usage } from '../../contract/usage.js'

/** What is known of a provider's refusal. Without a status, as in a stream or behind a CLI, the text decides. */
interface HttpFailure {
  status?: number
  /** By lower-case name. */
  headers?: Readonly<Record<string, string | undefined>>
  /** The response's body, or an agent program's account of it. */
  body?: string
  usage?: Usage
}

// Money has run out. Providers send this as 400, 402, 403 or 429, so the status cannot tell it from a rate limit.
const QUOTA =
  /insufficient[_ ](quota|balance|credits)|billing_(error|hard_limit|not_active)|credit[_ ]balance|credits are depleted|spend(ing)?[_ ](limit|cap)|usage[_ ]limit|usage_not_included|(key|budget) limit exceeded|budget[_ ](has been )?exceeded|PerDay|per-day|daily quota|quota_exceeded|quota will reset/i
// OpenAI's words for an empty quota. Gemini uses the same for a limit by the minute, and then says when to retry.
const QUOTA_UNLESS_TIMED = /exceeded your current quota|quota exceeded/i
// OpenRouter holds credit back for requests that are running, and answers 402 until they end.
const HELD_CREDIT = /in[_ -]flight[_ ](budget|requests)/i
const BAD_KEY =
  /authentication_error|invalid[_ ](x-)?api[_ -]key|incorrect api key|API[_ ]KEY[_ ](INVALID|not valid|expired)|UNAUTHENTICATED/i
// These hold for the whole account, whatever status they come with.
const BAD_ACCOUNT =
  /\b(organi[sz]ation|account|workspace|project|access) (has been|is|was) (disabled|deactivated|suspended|terminated|archived|on hold|not active)|disabled organi[sz]ation|account_deactivated|access_terminated|(location|territory) (is )?not supported|not available in your (country|region)|unsupported (countries|country)|must be a member of an organization|identity verification is required|accept (the|our) (updated|new) terms|service tier is not allowed/i
const NO_SUCH_MODEL =
  /model_not_found|is not found for API version|not a valid model|(access to|permission to use) (the |this )?(specified )?model/i
const REFUSAL =
  /content[_ ](filter|policy|management policy)|invalid_prompt|usage polic(y|ies)|(cyber|bio)_policy|policy_violation|requires moderation|was flagged|flagged_input|guardrail|request blocked:/i
// One request is larger than the model's context or the whole allowance, so no wait lets it through.
const NEVER_FITS =
  /request too large for|context_length_exceeded|exceed_context_size|exceeds the (available )?context|prompt is too long/i
const BAD_SCHEMA =
  /invalid[_ ](json_)?schema|schema is too complex|grammar is too large|grammar compilation|failed to (parse grammar|initialize samplers)|schema conversion failed|response_format|output_config\.format|output_format|text\.format|too many (optional parameters|parameters with union)/i
// OpenRouter quotes the prompt that it flagged.
const QUOTED_PROMPT = /("flagged_input":\s*)"(?:[^"\\]|\\.)*"/

/** A request is too long, and a shorter one may pass. */
export const TOO_LONG =
  /context[_ ](length|size|window|limit)|exceed_context|(prompt|input) (is )?too long|exceeds the (available )?context|request[_ ]too[_ ]large|too many (input )?tokens|input token count|maximum (prompt length|number of tokens)|model token limit|range of input length|reduce the length|"model_length"/i
export const ABOUT_MEDIA = /image|vision|multi-?modal|\bpdf\b|\bdocument\b/i

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 }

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
  const text = body.slice(0, 16_384).replace(QUOTED_PROMPT, '$1""')
  const waitMs = retryAfter(headers, text, now)
  const isSubscriptionSpent = status === 429 && headers['anthropic-ratelimit-unified-status'] === 'rejected'
  const kind = isSubscriptionSpent ? 'quota' : kindOf(status, text, waitMs !== undefined)
  const retryAfterMs = kind === 'quota' ? (resetIn(headers, text, now) ?? waitMs) : waitMs
  const words = printableLine(providerMessage(text), 500)
  const message = status === undefined ? words : `HTTP ${status}${words && `: ${words}`}`
  return new AgentError(kind, message || 'The provider failed, and gave no reason.', { retryAfterMs, usage })
}

/** Whether a provider refused a request for its strict schema, so that it may serve one that asks in words. */
export function refusesSchema({ kind, message }: AgentError): boolean {
  return kind === 'failed' && BAD_SCHEMA.test(message)
}

/** Whether a failure says that the provider has no such model. */
export function lacksModel({ kind, message }: AgentError): boolean {
  const saysSo = /^(\w+: )?HTTP 404\b|issue with the selected model|model.{0,120} (does not exist|not found)/i
  return kind === 'failed' && (saysSo.test(message) || NO_SUCH_MODEL.test(message))
}

function kindOf(status: number | undefined, text: string, timed: boolean): AgentErrorKind {
  if (status === 401) return 'auth'
  // These can quote the script's own words, which must not pass for a reason to stop the run.
  if (BAD_SCHEMA.test(text) && status !== 429 && status !== 503) return 'failed'
  if (BAD_ACCOUNT.test(text)) return 'auth'
  if (status === 404 || NO_SUCH_MODEL.test(text)) return 'failed'
  if (HELD_CREDIT.test(text)) return 'rate-limit'
  if (status === 402 || QUOTA.test(text) || (!timed && QUOTA_UNLESS_TIMED.test(text))) return 'quota'
  if (REFUSAL.test(text)) return 'refusal'
  if (status === 403 || status === 407 || BAD_KEY.test(text)) return 'auth'
  if (NEVER_FITS.test(text)) return 'failed'
  if (status === 429) return 'rate-limit'
  if (status === 498 || status === 503 || status === 529) return 'overloaded'
  if (status === 408 || status === 409 || (status !== undefined && status >= 499)) return 'server-error'
  if (status !== undefined && status >= 400) return 'failed'
  return BY_TEXT.find(([words]) => words.test(text))?.[1] ?? (timed ? 'rate-limit' : 'failed')
}

type Headers = NonNullable<HttpFailure['headers']>

const amount = (value = ''): number => (/^\d+(\.\d+)?$/.test(value.trim()) ? Number(value) : Number.NaN)

function firstWait(...waits: number[]): number | undefined {
  const wait = waits.find(Number.isFinite)
  return wait === undefined ? undefined : Math.max(0, Math.ceil(wait))
}

function retryAfter(headers: Headers, text: string, now: number): number | undefined {
  const header = headers['retry-after'] ?? ''
  const [, inText = ''] =
    /(?:retryDelay\W{1,8}|(?:try again|retry|reset) (?:in|after) )((?:\d+(?:\.\d+)? ?(?:ms|[smhd])){1,4})/i.exec(
      text,
    ) ?? []
  const parts = [...inText.toLowerCase().matchAll(/([\d.]+) ?(ms|[smhd])/g)]
  return firstWait(
    amount(headers['retry-after-ms']),
    amount(header) * 1000,
    header.endsWith('GMT') ? Date.parse(header) - now : Number.NaN,
    inText ? parts.reduce((sum, [, digits, unit = '']) => sum + Number(digits) * Number(UNIT_MS[unit]), 0) : Number.NaN,
  )
}

/** The time until a quota is reset, in each form that a provider gives it. */
function resetIn(headers: Headers, text: string, now: number): number | undefined {
  const field = (name: string): string | undefined => new RegExp(`"${name}":\\s*"?(\\d+)`, 'i').exec(text)?.[1]
  const [, day, time] = /regain access on (\d{4}-\d\d-\d\d) at (\d\d:\d\d) UTC/.exec(text) ?? []
  // OpenRouter counts in milliseconds, and other servers give this header other meanings.
  const resetAtMs = amount(headers['x-ratelimit-reset'] ?? field('x-ratelimit-reset'))
  return firstWait(
    amount(headers['anthropic-ratelimit-unified-reset'] ?? field('resets_at')) * 1000 - now,
    amount(field('resets_in_seconds')) * 1000,
    day ? Date.parse(`${day}T${time}Z`) - now : Number.NaN,
    resetAtMs > 1e12 ? resetAtMs - now : Number.NaN,
  )
}

function providerMessage(text: string): string {
  try {
    // Gemini's compatible endpoint puts its error in a list.
    const [parsed] = [JSON.parse(text)].flat()
    const found = [parsed.error?.message, parsed.error, parsed.message].find((value) => typeof value === 'string')
    return found ?? text
  } catch {
    return text
  }
}
