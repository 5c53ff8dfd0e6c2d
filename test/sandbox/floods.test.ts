import { expect, it } from 'vitest'
import { SIZES } from '../../src/common/sizes.js'
import { finishRun } from '../support/run.js'

const nested = (depth, wrap) => `let value = {}; for (let n = 0; n < ${depth}; n++) value = ${wrap};`

it.each([
  ['a huge prompt', `agent('x'.repeat(${SIZES.prompt + 1}))`, /prompt is longer/],
  ['a huge schema', `agent('A', { schema: { title: 'x'.repeat(${SIZES.schema}) } })`, /schema is longer/],
  ['a deep schema', `(() => { ${nested(100, '{ items: value }')} return agent('A', { schema: value }) })()`, /nests/],
  ['a schema that is only itself', "agent('A', { schema: { $ref: '#' } })", /invalid/],
  ['a schema that points at a server', "agent('A', { schema: { $ref: 'http://127.0.0.1:9/s.json' } })", /resolve/],
  ['a huge model name', "agent('A', { model: 'x'.repeat(1e6) })", /model is longer/],
  ['a sparse list of tools', "agent('A', { tools: new Array(2 ** 32 - 1) })", /up to 128/],
  ['a sparse fan-out', 'parallel(new Array(2 ** 32 - 1))', /up to 4096/],
])('throws for %s, and starts no agent', async (_, call, message) => {
  const { result, requests } = await finishRun(`return ${call}.catch(String)`)
  expect(result).toMatch(message)
  expect(requests).toEqual([])
})

it.each([
  ['a huge result', `return 'x'.repeat(${SIZES.result})`],
  ['a deep result', `${nested(SIZES.jsonDepth, '[value]')} return value`],
  ['a result of a million values', 'return new Array(1e6 + 1).fill(0)'],
  ['many large prompts', `const text = 'x'.repeat(${SIZES.prompt}); await parallel(Array(40).fill(() => agent(text)))`],
])('fails for %s with size-limit', async (_, source) => {
  const { error, requests } = await finishRun(source, { limits: { cpuSliceMs: 30_000 } })
  expect(error.code).toBe('size-limit')
  expect(requests).toEqual([])
})

it.each([
  ['short log lines', "for (let n = 0; n < 20000; n++) log('x')", 'log', SIZES.logLines],
  ['long log lines', "for (let n = 0; n < 1000; n++) console.log('x'.repeat(1e5))", 'log', SIZES.logText / SIZES.line],
  ['phases', 'for (let n = 0; n < 20000; n++) phase(n)', 'phase', SIZES.logLines],
  ['warnings', "for (let n = 0; n < 500; n++) await agent('A', { ['option' + n]: 1 })", 'warning', 100],
  ['thrown thunks', 'await parallel(Array(4000).fill(() => { throw 1 }))', 'dropped', SIZES.listed],
])('keeps only the start of a flood of %s', async (_, source, type, most) => {
  const { status, of } = await finishRun(source)
  expect(status).toBe('completed')
  expect(of(type)).toHaveLength(most)
})

it('cuts a huge error, and counts every drop that it does not list', async () => {
  const { error, dropped } = await finishRun(`
    await pipeline(Array(4000).fill(null), item => item)
    throw new Error('x'.repeat(1e7))`)
  expect(error.message).toHaveLength(SIZES.line)
  expect(dropped).toEqual({ thunks: 0, items: 4000 })
})
