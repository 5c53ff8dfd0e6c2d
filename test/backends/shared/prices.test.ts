import { expect, it, onTestFinished, vi } from 'vitest'
import { DIALECTS } from '../../../src/backends/dialects.js'
import { Bill, findPricer } from '../../../src/backends/shared/prices.js'

const USAGE = { inputTokens: 1000, outputTokens: 100, cacheReadTokens: 2000, cacheWriteTokens: 400 }
const costOf = async (model: string, source = {}, usage = USAGE) => (await findPricer(model, source))?.(usage)

it('knows the model of every tier, and fetches nothing', async () => {
  const fetch = vi.spyOn(globalThis, 'fetch').mockRejectedValue(new Error('No price may be fetched.'))
  onTestFinished(() => fetch.mockRestore())
  for (const { tiers } of [DIALECTS.anthropic, DIALECTS.openai])
    for (const model of Object.values(tiers)) expect(await costOf(model), model).toBeGreaterThan(0)
  expect(fetch).not.toHaveBeenCalled()
})

it.each([
  ['claude-sonnet-4-5', {}, 0.0066],
  ['claude-sonnet-4-5', { ttl: '1h' }, 0.0075],
  ['us.anthropic.claude-sonnet-4-5-20250929-v1:0', {}, 0.0066],
  ['anthropic/claude-sonnet-4-5', { baseUrl: 'http://127.0.0.1:1/v1' }, 0.0066],
  [
    'claude-sonnet-4-5',
    { prices: { 'claude-sonnet-4-5': { input: 1, output: 0, cacheRead: 0, cacheWrite: 0 } } },
    0.001,
  ],
  ['gpt-6.1-terra', {}, 0.0021],
])('prices %s with %j', async (model, source, cost) => {
  expect(await costOf(model, source)).toBeCloseTo(cost, 8)
})

it("prices an open model only at its own provider's address", async () => {
  expect(await costOf('deepseek-chat', { baseUrl: 'https://api.deepseek.com/v1' })).toBeGreaterThan(0)
  for (const model of ['deepseek-r1:8b', 'gpt-oss:20b', 'constructor'])
    for (const baseUrl of ['http://localhost:11434/v1', 'https://models.example.com/v1'])
      expect(await costOf(model, { baseUrl })).toBeUndefined()
})

it('charges the rate for a long context by the request, not by the sum', async () => {
  const pricer = await findPricer('gpt-6.1-terra', {})
  const bill = new Bill()
  for (const inputTokens of [200_000, 200_000, 300_000]) bill.open(pricer)({ inputTokens, outputTokens: 0 })
  expect(bill.total.costUsd).toBeCloseTo(0.2 + 0.2 + 0.6)
})
