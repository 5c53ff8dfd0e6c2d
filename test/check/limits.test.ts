import { describe, expect, test } from 'vitest'
import { checkWorkflow } from '../../src/check/check.js'
import { checkBody, META } from './support.js'

const LIMIT = 512 * 1024
const codes = ({ diagnostics }) => diagnostics.map(({ code }) => code)
const times = (amount, piece, separator = '') => Array.from({ length: amount }, (_, n) => piece(n)).join(separator)

describe('size', () => {
  const full = `${META}//`.padEnd(LIMIT, 'x')

  test('a BOM does not count', async () => {
    expect((await checkWorkflow(`\ufeff${full}`)).ok).toBe(true)
  })

  test('it is counted in bytes, and the refusal gives the size, the limit and the hash', async () => {
    expect(await checkWorkflow(`${full.slice(0, -1)}é`)).toMatchObject({
      ok: false,
      sha256: expect.stringMatching(/^[0-9a-f]{64}$/),
      diagnostics: [{ code: 'script-too-large', message: expect.stringMatching(/524,289 bytes.*512 KiB/) }],
    })
  })
})

describe('code that would crash or stall a parser is refused', () => {
  test.each(
    Object.entries({
      brackets: '['.repeat(250_000) + ']'.repeat(250_000),
      blocks: '{'.repeat(250_000) + '}'.repeat(250_000),
      templates: `${'`${'.repeat(50_000)}1${'}`'.repeat(50_000)}`,
      arrows: `${'a=>'.repeat(100_000)}1`,
      'a chain of members': `args${'.a'.repeat(50_000)}`,
      'a chain of operators': `1${'+1'.repeat(50_000)}`,
      'a pattern of groups': `/${'('.repeat(100_000)}${')'.repeat(100_000)}/`,
      'many names in deep scopes': `${'{'.repeat(400)}${'args;'.repeat(50_000)}${'}'.repeat(400)}`,
      'one name declared again and again': 'var a;'.repeat(50_000),
      'one pattern of many names': `const [${times(30_000, (n) => `a${n}`, ',')}] = args`,
    }),
  )('%s', async (_name, body) => {
    expect(codes(await checkBody(body))).toEqual(['script-too-complex'])
  })

  test.each([
    ['8192 characters', (size) => `;/${'a'.repeat(size)}/`, 8192, 8193],
    ['1500 levels', (size) => `args${'.a'.repeat(size)}`, 1000, 1500],
  ])('the bound of %s does not wait for the stack to run out', async (bound, make, within, past) => {
    expect(codes(await checkBody(make(within)))).toEqual([])
    expect((await checkBody(make(past))).diagnostics).toMatchObject([{ message: expect.stringContaining(bound) }])
  })

  test('deep nesting after a type annotation never reaches esbuild', async () => {
    const report = await checkBody(`let a: number = 1\n${'['.repeat(250_000)}`)
    expect(codes(report)).toEqual(['typescript-syntax'])
  })
})

describe('large scripts of the usual kinds pass', () => {
  test.each(
    Object.entries({
      'a prompt joined from 1,000 strings': `await agent(${times(1000, (n) => `'line ${n}'`, ' +\n')})`,
      'a chain of 300 else-ifs': times(300, (n) => `if (args === ${n}) return ${n}`, '\nelse '),
      'a schema 60 levels deep': `await agent('a', { schema: ${'{ items: '.repeat(60)}{}${' }'.repeat(60)} })`,
      '3,000 functions that call each other': `function f0() { return agent('a') }${times(3000, (n) => `\nfunction f${n + 1}() { return f${n}() }`)}\nawait f3000()`,
      '3,000 constants that hold each other': `const c0 = ['Read']${times(3000, (n) => `\nconst c${n + 1} = [...c${n}]`)}\nawait agent('a', { tools: c0 })`,
    }),
  )('%s', async (_name, body) => {
    expect((await checkBody(body)).diagnostics).toEqual([])
  })
})

test('a script names at most 64 children, however often', async () => {
  const calls = (amount) => times(amount, (n) => `workflow('w${n}'); await workflow('w0')\n`)
  expect(codes(await checkBody(calls(64)))).toEqual([])
  expect((await checkBody(calls(65))).diagnostics).toMatchObject([{ code: 'size-limit', line: 66 }])
})

test('one long constant at many sites does not blow up the report', async () => {
  const report = await checkBody(`const P = '${'x'.repeat(100_000)}'\n${'agent(P, { label: P })\n'.repeat(3000)}`)
  expect(report.agents).toHaveLength(3000)
  expect(JSON.stringify(report).length).toBeLessThan(3_000_000)
})
