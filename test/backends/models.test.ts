import { expect, it } from 'vitest'
import { DIALECTS } from '../../src/backends/dialects.js'
import { withModelNames } from '../../src/backends/models.js'
import { attempt } from '../support/attempt.js'

async function ask(kind, asked, maps = {}) {
  const echo = ({ model, effort }) => ({ text: JSON.stringify({ model, effort }) })
  const tried = attempt(withModelNames(Object.assign(echo, { traits: { name: kind } }), DIALECTS[kind], maps), asked)
  return { ...JSON.parse((await tried.reply).text), notices: tried.notices() }
}

it.each([
  ['claude', 'Opus', 'opus'],
  ['claude', 'sonnet[1m]', 'sonnet[1m]'],
  ['claude', 'best', 'best'],
  ['claude', 'inherit', undefined],
  ['claude', undefined, undefined],
  ['codex', 'haiku', 'gpt-6-luna'],
  ['codex', 'gpt-5.5', 'gpt-5.5'],
  ['anthropic', undefined, 'claude-sonnet-5-5'],
  ['anthropic', 'fable', 'claude-fable-5-2'],
  ['anthropic', 'claude-opus-4-5', 'claude-opus-4-5'],
  ['openai', 'opus', 'gpt-6.1-sol'],
  ['compatible', 'qwen3:8b', 'qwen3:8b'],
  ['gemini', 'opus', 'pro'],
  ['acp', 'sonnet', 'sonnet'],
  ['command', '--any words', '--any words'],
])('%s takes %s as %s', async (kind, model, expected) => {
  expect(await ask(kind, { model })).toEqual({ model: expected, notices: [] })
})

it.each([
  ['codex', 'claude-opus-4-5', 'gpt-6.1-sol'],
  ['anthropic', 'opus[1m]', 'claude-opus-5-5'],
  ['anthropic', 'best', 'claude-fable-5-2'],
  ['codex', 'opusplan', 'gpt-6.1-terra'],
  ['compatible', 'sonnet', undefined],
  ['claude', '--dangerously-skip-permissions', undefined],
  ['claude', 'a; rm b', undefined],
  ['gemini', 'a/../../b', undefined],
  ['anthropic', '\x1b[2J', 'claude-sonnet-5-5'],
])('%s cannot honour %j, and says that %s answers', async (kind, model, expected) => {
  const { model: chosen, notices } = await ask(kind, { model })
  expect(chosen).toBe(expected)
  expect(notices).toEqual([expect.stringContaining(`so ${expected ?? 'its default model'} answers`)])
  expect(notices[0]).not.toContain('\x1b')
})

it("puts the operator's maps first, and finds nothing inherited in them", async () => {
  const models = { Opus: 'big', default: 'small' }
  expect((await ask('compatible', { model: 'opus' }, { models })).model).toBe('big')
  expect((await ask('compatible', { model: 'haiku' }, { models })).model).toBe('small')
  expect((await ask('codex', { model: 'claude-opus-5' }, { models })).model).toBe('big')
  expect((await ask('command', {}, { models })).model).toBe('small')
  expect((await ask('codex', { model: 'constructor' }, { models })).model).toBe('constructor')
})

it('passes on only an effort that the back end or settings know', async () => {
  expect(await ask('codex', { effort: 'HIGH' })).toEqual({ effort: 'high', notices: [] })
  expect(await ask('compatible', { effort: 'max' }, { efforts: { max: 'high' } })).toEqual({
    effort: 'high',
    notices: [],
  })
  expect(await ask('codex', { effort: 'x"\ny=1' })).toEqual({ notices: [expect.stringContaining('"efforts.codex"')] })
})
