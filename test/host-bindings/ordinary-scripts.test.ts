import { expect, it } from 'vitest'
import { finishRun } from '../support/run.js'

it.each([
  [0.1, '0.3', 'completed'],
  [0.01, '19.99', 'completed'],
  [0.1, '0.35', 'failed'],
])('holds a multiple of %s to decimal arithmetic: %s', async (step, text, status) => {
  const script = `return agent('A', { schema: { type: 'number', multipleOf: ${step} } })`
  expect(await finishRun(script, { backend: () => ({ text }) })).toMatchObject({ status })
})

it('says each fault of a schema once', async () => {
  const { error } = await finishRun("await agent('A', { schema: { prefixItems: [], items: [{}] } })")
  expect(error.message.match(/schema is invalid/g)).toHaveLength(1)
  expect(error.message.match(/\/items must be object/g)).toHaveLength(1)
})

it('has every method of the standard console', async () => {
  const methods = `assert clear debug error info log table trace warn dir dirxml count countReset
    group groupCollapsed groupEnd time timeLog timeEnd`.split(/\s+/)
  const run = await finishRun("for (const method of args) console[method]('x')", { args: methods })
  expect(run.error).toBeUndefined()
})

it('says why a thrown string has no position', async () => {
  const { error } = await finishRun("throw 'no args'")
  expect(error).toEqual({ code: 'script-error', message: expect.stringMatching(/^no args .*Throw an Error/) })
})

it('shows the right form to a script that gives parallel() promises', async () => {
  expect((await finishRun('await parallel([Promise.resolve(1)])')).error.message).toContain('() =>')
})
