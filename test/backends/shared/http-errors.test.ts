import { expect, it } from 'vitest'
import { httpError } from '../../../src/backends/shared/http-errors.js'

const body = (error) => JSON.stringify({ error })
const SPENT = 'You exceeded your current quota, please check your plan and billing details.'

it.each([
  ['rate-limit', 429, body({ type: 'rate_limit_error', message: 'Slow down' })],
  ['rate-limit', 429, ''],
  ['rate-limit', 429, body({ message: SPENT, details: [{ retryDelay: '7s' }] })],
  ['quota', 429, body({ message: SPENT, details: [{ quotaId: 'RequestsPerDay' }, { retryDelay: '7s' }] })],
  ['quota', 429, body({ type: 'insufficient_quota', message: SPENT })],
  ['quota', 429, body({ code: 'project_spend_limit_exceeded' })],
  ['quota', 429, body({ code: 'credit_balance_exhausted' })],
  ['quota', 429, body({ type: 'rate_limit_error', details: { error_code: 'enforced_spend_limit_reached' } })],
  ['quota', 400, body({ message: 'Your credit balance is too low' })],
  ['quota', 400, body({ message: 'You have reached your specified workspace API usage limits.' })],
  ['quota', 402, ''],
  // gemini-cli's account of a limit by the minute.
  ['rate-limit', 429, 'You exceeded your current quota.\nSuggested retry after 60s.'],
  ['auth', 401, ''],
  ['auth', 403, body({ type: 'permission_error' })],
  ['auth', 400, body({ message: 'API key not valid.' })],
  ['overloaded', 529, ''],
  ['overloaded', 503, '<html>Service Unavailable</html>'],
  ['server-error', 500, ''],
  ['server-error', 504, ''],
  ['refusal', 400, body({ code: 'content_policy_violation' })],
  ['failed', 400, body({ message: 'prompt is too long' })],
  ['failed', 413, ''],
  ['failed', 429, body({ code: 'rate_limit_exceeded', message: 'Request too large for m on tokens per min' })],
  ['failed', 403, body({ code: 'model_not_found' })],
  // A script chooses these words, and must not stop the run with them.
  ['failed', 404, body({ message: 'model: insufficient_quota' })],
  ['failed', 400, body({ message: "Invalid schema for 'invalid_api_key'" })],
  ['overloaded', undefined, '{"type":"overloaded_error"}'],
  ['rate-limit', undefined, 'Too Many Requests'],
  ['unreachable', undefined, 'connect ECONNREFUSED 127.0.0.1:1'],
  ['server-error', undefined, 'socket hang up'],
  ['failed', undefined, 'something else'],
])('is %s for %s %s', (kind, status, text) => {
  expect(httpError({ status, body: text }).kind).toBe(kind)
})

const NOW = Date.parse('2026-01-01T00:00:00Z')

it.each([
  [{ 'retry-after': '2' }, '', 2000],
  [{ 'retry-after': '0' }, '', 0],
  [{ 'retry-after': '0.5' }, '', 500],
  [{ 'retry-after': 'Thu, 01 Jan 2026 00:00:30 GMT' }, '', 30_000],
  [{ 'retry-after': 'Wed, 31 Dec 2025 00:00:00 GMT' }, '', 0],
  [{ 'retry-after-ms': '120', 'retry-after': '1' }, '', 120],
  [{}, 'Please try again in 250ms.', 250],
  [{}, 'Please try again in 1m30.5s.', 90_500],
  [{}, 'Your quota will reset after 2h0m5s.', 7_205_000],
  [{}, '{"type":"usage_limit_reached","resets_in_seconds":60}', 60_000],
  [
    { 'anthropic-ratelimit-unified-status': 'rejected', 'anthropic-ratelimit-unified-reset': `${NOW / 1000 + 9}` },
    '',
    9000,
  ],
  [{}, '"retryDelay": "7s"', 7000],
  [{ 'retry-after': '-1' }, '', undefined],
  [{ 'retry-after': 'soon GMT' }, '', undefined],
  [{}, '', undefined],
])('reads the wait from %j %s', (headers, text, wait) => {
  expect(httpError({ status: 429, headers, body: text }, NOW).retryAfterMs).toBe(wait)
})

it("gives the provider's words as one short line that is safe for a terminal", () => {
  const { message } = httpError({ status: 400, body: body({ message: `bad\n\x1b[2J${'x'.repeat(5000)}` }) })
  expect(message).toMatch(/^HTTP 400: bad \\u001b\[2Jx+…$/)
  expect(message.length).toBeLessThan(520)
})
