// Each provider's errors and stop reasons, and what becomes of them. The tests send each row to every back end that
// speaks its protocol, and docs/faults.md shows the same rows.
import type { AgentErrorKind } from '../../../src/contract/errors.js'
import type { Answer, Fault, RawResponse, Reply, Wire } from '../../support/fake-model/index.js'

/** `answer` is a success with the whole text. */
export type Verdict = AgentErrorKind | 'answer'

/** `cli` is for the agent program, where it differs from `api`: a program hides some of what the provider said. */
export type Row = [what: string, reply: Reply, verdict: Verdict, more?: { cli?: Verdict; resetInMs?: number }]

export const TEXT = 'THE TEXT'
const HOUR = 3_600_000

const stop = (reason: string): Answer => ({ text: TEXT, reason })
const usual = (error: Fault): Reply => ({ error })
const cutAfter = (frames: number): Answer => ({ text: TEXT, edit: (all) => all.slice(0, frames) })
const inStream = (frames: number, data: Wire): Answer => ({
  text: TEXT,
  edit: (all) => [...all.slice(0, frames), { event: data.type, data }],
})

const anthropic = (status: number, type: string, message: string, more = {}): RawResponse => ({
  status,
  body: { type: 'error', error: { type, message, ...more } },
})
const openai = (status: number, code: string | null, message: string, more = {}): RawResponse => ({
  status,
  body: { error: { message, type: status < 500 ? 'invalid_request_error' : 'server_error', code, ...more } },
})
const responseFailed = (code: string, message: string) =>
  inStream(3, { type: 'response.failed', sequence_number: 3, response: { id: 'r', error: { code, message } } })
const openRouter = (code: number, message: string, metadata?: Wire): RawResponse => ({
  status: code,
  body: { error: { code, message, metadata } },
})
const google = (code: number, status: string, message: string): RawResponse => ({
  status: code,
  body: { error: { code, status, message } },
})

/** A reply whose time of reset is an hour after it is sent. */
function resetInAnHour(make: (at: number) => RawResponse): RawResponse {
  const now = () => make(Date.now() + HOUR)
  return {
    status: now().status,
    get body() {
      return now().body
    },
    get headers() {
      return now().headers
    },
  }
}
const IN_AN_HOUR = { resetInMs: HOUR }
const INVALID = 'invalid_request_error'

const ANTHROPIC: Row[] = [
  ['400, a bad request', usual('invalid'), 'failed'],
  [
    '400, the prompt is too long',
    anthropic(400, INVALID, 'prompt is too long: 1000001 tokens > 1000000 maximum'),
    'failed',
  ],
  ['400, no credit', usual('quota'), 'quota'],
  [
    '400, a spend limit of your own',
    resetInAnHour((at) => {
      const [day, time] = new Date(at).toISOString().slice(0, 16).split('T')
      const words = `You have reached your specified API usage limits. You will regain access on ${day} at ${time} UTC.`
      return anthropic(400, INVALID, words)
    }),
    'quota',
    IN_AN_HOUR,
  ],
  ['400, the organization is disabled', anthropic(400, INVALID, 'This organization has been disabled.'), 'auth'],
  ['400, output was filtered', anthropic(400, INVALID, 'Output blocked by content filtering policy'), 'refusal'],
  ['401 `authentication_error`', usual('auth'), 'auth'],
  ['402 `billing_error`', anthropic(402, 'billing_error', 'Check your payment details.'), 'quota'],
  ['403 `permission_error`', anthropic(403, 'permission_error', 'Your API key does not have permission.'), 'auth'],
  ['404 `not_found_error`', usual('no-model'), 'failed'],
  ['409 `conflict_error`', anthropic(409, 'conflict_error', 'Conflict'), 'server-error'],
  ['413 `request_too_large`', anthropic(413, 'request_too_large', 'Request exceeds the maximum size'), 'failed'],
  ['429 `rate_limit_error`', usual('rate-limit'), 'rate-limit'],
  [
    "429, the tier's spend cap",
    anthropic(429, 'rate_limit_error', 'You have reached your API usage limits.', {
      details: { error_code: 'enforced_spend_limit_reached' },
    }),
    'quota',
  ],
  ['500 `api_error`', usual('server-error'), 'server-error'],
  ['504 `timeout_error`', anthropic(504, 'timeout_error', 'Request timed out'), 'server-error'],
  ['529 `overloaded_error`', usual('overloaded'), 'overloaded'],
  ['`overloaded_error` in a stream', inStream(1, anthropic(529, 'overloaded_error', 'Overloaded').body), 'overloaded'],
  [
    'A stream that ends in mid-text: Claude Code asks again with no stream',
    cutAfter(3),
    'server-error',
    { cli: 'answer' },
  ],
  ['A stream that ends before its stop reason', cutAfter(5), 'server-error'],
  ['`end_turn`', stop('end_turn'), 'answer'],
  ['`end_turn` with no text, twice', {}, 'failed'],
  ['`stop_sequence`', stop('stop_sequence'), 'answer'],
  ['`tool_use` with no tool', stop('tool_use'), 'server-error', { cli: 'failed' }],
  ['`max_tokens` in every response', stop('max_tokens'), 'failed'],
  ['`model_context_window_exceeded`', stop('model_context_window_exceeded'), 'failed'],
  ['`pause_turn` in every response', stop('pause_turn'), 'turn-limit', { cli: 'failed' }],
  ['`refusal`', stop('refusal'), 'refusal'],
  ['Any other stop reason', stop('novel_reason'), 'failed'],
]

const OPENAI: Row[] = [
  ['400, a bad request', usual('invalid'), 'failed'],
  [
    '400 `context_length_exceeded`',
    openai(400, 'context_length_exceeded', 'Your input exceeds the context window.'),
    'failed',
  ],
  [
    '400 `invalid_prompt`',
    openai(400, 'invalid_prompt', 'Your prompt was flagged as violating our usage policy.'),
    'refusal',
  ],
  ['400 `billing_hard_limit_reached`', openai(400, 'billing_hard_limit_reached', 'Hard limit reached.'), 'quota'],
  ['400, the organization is disabled', openai(400, null, 'This organization has been disabled.'), 'auth'],
  [
    '400, the service tier is not allowed',
    openai(400, null, 'The requested service tier is not allowed for this project.'),
    'auth',
  ],
  ['401 `invalid_api_key`', usual('auth'), 'auth'],
  [
    '403, an unsupported country',
    openai(403, 'unsupported_country_region_territory', 'Country, region, or territory not supported'),
    'auth',
  ],
  ['403 `model_not_found`', openai(403, 'model_not_found', 'Project p does not have access to model m'), 'failed'],
  ['404 `model_not_found`', usual('no-model'), 'failed'],
  ['429 `rate_limit_exceeded`', usual('rate-limit'), 'rate-limit'],
  ['429 `slow_down`', openai(429, 'slow_down', 'Slow down.', { type: 'rate_limit_error' }), 'rate-limit'],
  [
    '429, one request is over the limit',
    openai(429, 'rate_limit_exceeded', 'Request too large for m on tokens per min.'),
    'failed',
    { cli: 'rate-limit' },
  ],
  ['429 `insufficient_quota`', usual('quota'), 'quota'],
  [
    '429 `credit_balance_exhausted`',
    openai(429, 'credit_balance_exhausted', 'No credits.', { type: 'insufficient_quota' }),
    'quota',
  ],
  ['429 `project_spend_limit_exceeded`', openai(429, 'project_spend_limit_exceeded', 'Limit reached.'), 'quota'],
  [
    "429 `usage_limit_reached`, a plan's limit",
    resetInAnHour((at) =>
      openai(429, null, 'The usage limit has been reached', {
        type: 'usage_limit_reached',
        resets_at: Math.floor(at / 1000),
      }),
    ),
    'quota',
    IN_AN_HOUR,
  ],
  ['500', usual('server-error'), 'server-error'],
  ['503 `server_is_overloaded`', usual('overloaded'), 'overloaded'],
  ['`failed` with `server_error`', responseFailed('server_error', 'An error occurred.'), 'server-error'],
  ['`failed` with `rate_limit_exceeded`', responseFailed('rate_limit_exceeded', 'Rate limit reached.'), 'rate-limit'],
  [
    '`failed` with `insufficient_quota`',
    responseFailed('insufficient_quota', 'You exceeded your current quota.'),
    'quota',
  ],
  ['`failed` with `context_length_exceeded`', responseFailed('context_length_exceeded', 'Too long.'), 'failed'],
  ['A stream that ends before its status', cutAfter(5), 'server-error'],
  ['`completed`', TEXT, 'answer'],
  ['`completed`, with commentary first', { commentary: 'Let me see.', text: TEXT }, 'answer'],
  ['`completed` with only commentary, twice', { commentary: 'Let me see.' }, 'failed'],
  ['`completed` with no text, twice', {}, 'failed'],
  ['`incomplete`: `max_output_tokens`', stop('max_output_tokens'), 'failed'],
  ['`incomplete`: `content_filter`', stop('content_filter'), 'refusal'],
  ['`incomplete` for any other reason', stop('novel_reason'), 'failed'],
  [
    '`incomplete` with no reason',
    {
      ...stop('novel_reason'),
      edit: (all) => JSON.parse(JSON.stringify(all).replaceAll('{"reason":"novel_reason"}', 'null')),
    },
    'failed',
  ],
]

const COMPATIBLE: Row[] = [
  ['400, a bad request', usual('invalid'), 'failed'],
  ['401', usual('auth'), 'auth'],
  ['404, no such model', usual('no-model'), 'failed'],
  ['429', usual('rate-limit'), 'rate-limit'],
  ['500', usual('server-error'), 'server-error'],
  ['OpenRouter: 402, no credit', openRouter(402, 'Insufficient credits'), 'quota'],
  [
    'OpenRouter: 402, credit is held for running requests',
    openRouter(402, 'Retry later.', { limit_source: 'openrouter_in_flight_budget' }),
    'rate-limit',
  ],
  [
    'OpenRouter: 403, the prompt was flagged',
    openRouter(403, 'Forbidden', { reasons: ['violence'], flagged_input: 'This organization has been disabled' }),
    'refusal',
  ],
  ['OpenRouter: 403, a guardrail', openRouter(403, 'Request blocked: prompt injection patterns detected'), 'refusal'],
  ["OpenRouter: 403, the key's limit", openRouter(403, 'Key limit exceeded'), 'quota'],
  ['OpenRouter: 408', openRouter(408, 'Timed out'), 'server-error'],
  [
    'OpenRouter: 429, a daily limit',
    resetInAnHour((at) =>
      openRouter(429, 'Rate limit exceeded: free-models-per-day', { headers: { 'X-RateLimit-Reset': `${at}` } }),
    ),
    'quota',
    IN_AN_HOUR,
  ],
  ['OpenRouter: 502', openRouter(502, 'The model is down'), 'server-error'],
  ['OpenRouter: 503', openRouter(503, 'No provider is available'), 'overloaded'],
  ['OpenRouter: 429 in a stream', inStream(2, openRouter(429, 'Provider returned error').body), 'rate-limit'],
  ['OpenRouter: 502 in a stream', inStream(2, openRouter(502, 'Provider returned error').body), 'server-error'],
  [
    'llama.cpp: 400, the context is full',
    openai(400, null, 'Too long', { type: 'exceed_context_size_error' }),
    'failed',
  ],
  [
    'llama.cpp: 503, the model is loading',
    openai(503, null, 'Loading model', { type: 'unavailable_error' }),
    'overloaded',
  ],
  [
    'Gemini: 400, an unsupported location',
    { status: 400, body: [google(400, 'FAILED_PRECONDITION', 'User location is not supported for the API use.').body] },
    'auth',
  ],
  ['A stream that ends before its finish reason', cutAfter(3), 'server-error'],
  ['`stop`', stop('stop'), 'answer'],
  ['`stop` with no text, twice', {}, 'failed'],
  ['`eos`', stop('eos'), 'answer'],
  ['`tool_calls` with no tool', stop('tool_calls'), 'server-error'],
  ['`length`', stop('length'), 'failed'],
  ['`content_filter`', stop('content_filter'), 'refusal'],
  ['`error`', stop('error'), 'server-error'],
  ['vLLM: `abort`', stop('abort'), 'server-error'],
  ['DeepSeek: `insufficient_system_resource`', stop('insufficient_system_resource'), 'overloaded'],
  ['Any other finish reason', stop('novel_reason'), 'failed'],
]

const GEMINI: Row[] = [
  ['400 `INVALID_ARGUMENT`', usual('invalid'), 'failed'],
  ['400 `API_KEY_INVALID`', usual('auth'), 'auth'],
  [
    '400 `FAILED_PRECONDITION`',
    google(400, 'FAILED_PRECONDITION', 'User location is not supported for the API use.'),
    'auth',
  ],
  ['403 `PERMISSION_DENIED`', google(403, 'PERMISSION_DENIED', 'Permission denied.'), 'auth'],
  ['404 `NOT_FOUND`', usual('no-model'), 'failed'],
  ['429, a limit by the minute', { error: 'rate-limit', headers: { 'retry-after': '2' } }, 'rate-limit'],
  ["429, a day's quota", usual('quota'), 'quota'],
  ['499 `CANCELLED`', google(499, 'CANCELLED', 'The operation was cancelled.'), 'server-error'],
  ['500 `INTERNAL`', usual('server-error'), 'server-error'],
  ['503 `UNAVAILABLE`', usual('overloaded'), 'overloaded'],
  ['504 `DEADLINE_EXCEEDED`', google(504, 'DEADLINE_EXCEEDED', 'Deadline exceeded.'), 'server-error'],
  ['A stream that ends before its finish reason', cutAfter(1), 'server-error'],
  ['`STOP`', TEXT, 'answer'],
  ['`STOP` with no text, twice', {}, 'failed'],
  ['`MAX_TOKENS` with no text', { reason: 'MAX_TOKENS' }, 'failed'],
  ['`SAFETY` with no text', { reason: 'SAFETY' }, 'refusal'],
  ['`RECITATION` with no text', { reason: 'RECITATION' }, 'refusal'],
  ['`MALFORMED_FUNCTION_CALL`', stop('MALFORMED_FUNCTION_CALL'), 'server-error'],
  ['`MAX_TOKENS` after some text: the cut is hidden', stop('MAX_TOKENS'), 'answer'],
  ['`SAFETY` after some text: the cut is hidden', stop('SAFETY'), 'answer'],
  ['`OTHER` after some text: the cut is hidden', stop('OTHER'), 'answer'],
]

/** By protocol. `api` and `cli` name the harnesses that speak it. */
export const MATRIX = [
  { title: 'Anthropic', api: 'anthropic', cli: 'claude', rows: ANTHROPIC },
  { title: 'OpenAI', api: 'openai', cli: 'codex', rows: OPENAI },
  { title: 'Compatible servers', api: 'compatible', rows: COMPATIBLE },
  { title: 'Gemini', cli: 'gemini', rows: GEMINI },
]
