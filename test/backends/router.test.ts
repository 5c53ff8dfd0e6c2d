import { expect, it, vi } from 'vitest'
import { routedBackend } from '../../src/backends/router.js'
import { attempt } from '../support/attempt.js'

const named = (name, traits = {}) =>
  Object.assign(({ model }) => ({ text: `${name}:${model}` }), { traits: { name, ...traits } })

it.each([
  [undefined, 'main:undefined'],
  ['sonnet', 'main:sonnet'],
  ['GPT-5', 'exact:other'],
  ['gpt-6', 'short:gpt-6'],
  ['gpt-5.5', 'long:gpt-5.5'],
])('sends %s to %s', async (model, text) => {
  const routed = routedBackend(named('main'), [
    { pattern: 'gpt*', backend: named('short') },
    { pattern: 'gpt-5*', backend: named('long') },
    { pattern: 'gpt-5', backend: named('exact'), model: 'other' },
  ])
  expect((await attempt(routed, { model }).reply).text).toBe(text)
})

it('promises only what every back end does, and checks and closes each once', async () => {
  const close = vi.fn()
  const preflight = vi.fn(() => Promise.reject(new Error('not installed')))
  const other = named('b', { localProcess: true, measures: { cost: false }, preflight, close })
  const { traits } = routedBackend(named('a', { promptCache: true, measures: { tokens: true, cost: true }, close }), [
    { pattern: 'x', backend: other },
    { pattern: 'y', backend: other },
  ])
  expect(traits).toMatchObject({
    name: 'a+b',
    localProcess: true,
    promptCache: false,
    measures: { tokens: undefined, cost: false },
  })
  await expect(traits.preflight({ policy: { allow: 'read', network: false }, cwd: '/' })).rejects.toThrow(
    'not installed',
  )
  await traits.close()
  expect(close).toHaveBeenCalledTimes(2)
})
