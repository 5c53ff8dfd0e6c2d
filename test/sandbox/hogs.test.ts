import { describe, expect, it } from 'vitest'
import { finishRun, watchRun } from '../support/run.js'

const LOOP = '{ for (;;) {} }'
const quickly = { limits: { cpuSliceMs: 200 } }
const fails = (code) => ({ status: 'failed', error: { code } })

describe('CPU', () => {
  it.each([
    'for (;;) { try { for (;;) {} } catch {} finally { continue } }',
    '(3n ** (10n ** 8n)).toString()',
    'Array.prototype.indexOf.call({ length: 2 ** 53 - 1 }, 1)',
    "/^(a+)+$/.test('a'.repeat(64) + 'b')",
    'const dive = () => { try { dive() } finally { dive() } }; dive()',
    'for (;;) await null',
    'const spin = () => { Promise.resolve().then(spin) }; spin(); return 1',
    'const endless = { then(resolve) { resolve({ then: endless.then }) } }; await endless',
    `await parallel([() => ({ then() ${LOOP} })])`,
    `await pipeline(new Proxy([], { get() ${LOOP} }), item => item)`,
    `await agent('A', { get model() ${LOOP} })`,
    `await agent('A', new Proxy({}, { ownKeys() ${LOOP} }))`,
    `await agent('A', { schema: { toJSON() ${LOOP} } })`,
    `return { toJSON() ${LOOP} }`,
    `throw Object.defineProperty(new Error(), 'stack', { get() ${LOOP} })`,
    `log({ toJSON() ${LOOP} })`,
    "for (;;) log('x'.repeat(1000))",
    "for (;;) try { agent('A') } catch {}",
    `Object.prototype.then = function () ${LOOP}; await parallel([])`,
  ])('ends %s with cpu-limit', async (source) => {
    expect(await finishRun(source, quickly)).toMatchObject(fails('cpu-limit'))
  })

  it.each([
    ['a slow pattern', { type: 'string', pattern: '^(a+)+$' }, `"${'a'.repeat(64)}b"`],
    ['a slow pattern on keys', { patternProperties: { '^(a+)+$': { type: 'number' } } }, `{"${'a'.repeat(64)}b":1}`],
    ['uniqueItems on many objects', { uniqueItems: true }, JSON.stringify([...Array(60_000).keys()].map((n) => [n]))],
    ['references that double at each level', doubling(60), '1'],
  ])('ends %s in a schema with cpu-limit', async (_, schema, text) => {
    const outcome = await finishRun("return agent('A', { schema: args })", {
      limits: { cpuSliceMs: 700 },
      args: schema,
      backend: () => ({ text }),
    })
    expect(outcome).toMatchObject(fails('cpu-limit'))
  })

  it('ends a script that yields often and never stops computing', async () => {
    const source = "for (;;) { for (let at = 0; at < 2e5; at++); await agent('A') }"
    const { error } = await finishRun(source, { limits: { cpuTotalMs: 400, agents: 100_000 } })
    expect(error).toMatchObject({ code: 'cpu-limit', message: expect.stringContaining('in all') })
  })
})

function doubling(levels) {
  const level = (n) => ({ $ref: `#/definitions/${n}` })
  const definitions = Array.from({ length: levels }, (_, n) => [n, { allOf: [level(n + 1), level(n + 1)] }])
  return { definitions: { ...Object.fromEntries(definitions), [levels]: { type: ['number', 'null'] } }, ...level(0) }
}

describe('memory', () => {
  it.each([
    'const all = new Map(); for (let n = 0; ; n++) all.set(n, n)',
    "const all = {}; for (let n = 0; ; n++) all['key' + n] = n",
    "'x'.repeat(2 ** 29 - 30).split('')",
    'new Array(1e8).fill(1.5)',
    'const all = []; for (;;) all.push(new Uint8Array(1 << 20).fill(1))',
    'new ArrayBuffer(8).transfer(2 ** 30)',
    "const all = []; for (;;) try { all.push('x'.repeat(1 << 20).toUpperCase()) } catch {}",
    "let text = 'x'.repeat(1 << 20); while (text.length < 2 ** 28) text += text; return /y/.test(text + '\\u1234')",
    "let tree = ['x'.repeat(1000)]; for (let n = 0; n < 18; n++) tree = [tree, tree]; return tree",
    // ICU's objects live outside the heap, where only the cap on the process counts them.
    "const all = []; const text = 'x'.repeat(1 << 22); for (;;) all.push(new Intl.Segmenter().segment(text))",
  ])('ends %s with memory-limit', async (source) => {
    const outcome = await finishRun(source, { limits: { memoryMb: 16, cpuSliceMs: 30_000 } })
    expect(outcome).toMatchObject(fails('memory-limit'))
  })

  it('holds the heap limit, well below the cap on the process', async () => {
    const source = 'const all = []; while (all.length < 48) all.push(new Uint8Array(1 << 20)); return all.length'
    expect(await finishRun(source, { limits: { memoryMb: 16 } })).toMatchObject(fails('memory-limit'))
    expect(await finishRun(source, { limits: { memoryMb: 64 } })).toMatchObject({ result: 48 })
  })
})

it('lets the host and its other runs go on beside a hog', async () => {
  const hog = watchRun("await agent('A'); for (;;) {}", { limits: { cpuSliceMs: 600_000, cpuTotalMs: 600_000 } })
  await hog.until('agent-finished')
  expect(await finishRun("return agent('B')")).toMatchObject({ status: 'completed', result: 'answer to B' })
  hog.stop()
  expect((await hog.outcome).status).toBe('stopped')
})
