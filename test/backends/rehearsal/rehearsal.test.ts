import { describe, expect, test, vi } from 'vitest'
import { rehearsalBackend } from '../../../src/backends/rehearsal/index.js'
import { answer, answers, request, validator } from './support.js'

const string = { type: 'string' }
const object = (properties, rest = {}) => ({ type: 'object', properties, required: Object.keys(properties), ...rest })

const SCHEMAS = {
  'no keywords': {},
  'enum without type': { enum: ['a', 2, null, { b: 1 }] },
  'enum narrowed by type': { type: 'integer', enum: ['a', 1.5, 4] },
  const: { const: { a: [1] } },
  'const null': { const: null },
  'a list of types': { type: ['null', 'integer'], minimum: 40 },
  'keywords without type': { properties: { a: { minimum: 5 } }, required: ['a', 'b'] },
  'open bounds': { type: 'number', exclusiveMinimum: 0, exclusiveMaximum: 0.001 },
  'one possible integer': { type: 'integer', exclusiveMinimum: 6, exclusiveMaximum: 8 },
  'far bounds': { type: 'integer', maximum: -1e12 },
  'a fractional multiple': { type: 'number', multipleOf: 0.1, minimum: 0.25, maximum: 0.95 },
  'two multiples': {
    allOf: [
      { type: 'integer', multipleOf: 6 },
      { multipleOf: 4, minimum: 100 },
    ],
  },
  'a long string': { type: 'string', minLength: 5000 },
  'an empty string': { type: 'string', maxLength: 0 },
  'unique booleans': { type: 'array', items: { type: 'boolean' }, minItems: 2, uniqueItems: true },
  'all of an enum': { type: 'array', items: { enum: [...'abcdefghijkl'] }, minItems: 12, uniqueItems: true },
  'many unique objects': { type: 'array', items: object({ id: string }), minItems: 200, uniqueItems: true },
  'a draft 7 tuple': { type: 'array', items: [string, { type: 'integer' }], additionalItems: false, minItems: 2 },
  'a 2020-12 tuple': { type: 'array', prefixItems: [{ const: 1 }, string], items: { type: 'null' }, minItems: 4 },
  contains: { type: 'array', items: { type: 'integer' }, contains: { const: 77 }, minContains: 2, maxContains: 2 },
  'an array that must be empty': { type: 'array', items: false },
  $defs: object({ a: { $ref: '#/$defs/a~1b%20c' } }, { $defs: { 'a/b c': { const: 3 } } }),
  definitions: {
    $schema: 'http://json-schema.org/draft-07/schema#',
    $ref: '#/definitions/x',
    definitions: { x: string },
  },
  $anchor: object({ a: { $ref: '#here' } }, { $defs: { x: { $anchor: 'here', type: 'boolean' } } }),
  $id: object({ a: { $ref: 'urn:x:a' } }, { $defs: { x: { $id: 'urn:x:a', type: 'integer' } } }),
  'a tree': object({ children: { type: 'array', items: { $ref: '#' } } }),
  'a linked list': object({ next: { anyOf: [{ $ref: '#' }, { type: 'null' }] } }),
  'a wide recursion': { properties: Object.fromEntries([...'abcdefghij'].map((key) => [key, { $ref: '#' }])) },
  allOf: { allOf: [object({ a: { minimum: 3 } }), object({ a: { type: 'integer', maximum: 3 }, b: string })] },
  'oneOf that overlaps': { oneOf: [{ type: 'integer' }, { type: 'number', minimum: 2 }] },
  'oneOf by required key': {
    type: 'object',
    properties: { a: string, b: string },
    oneOf: [{ required: ['a'] }, { required: ['b'] }],
  },
  'a tagged union': { oneOf: [object({ kind: { const: 'a' }, a: string }), object({ kind: { const: 'b' } })] },
  'anyOf with a dead branch': { type: 'string', anyOf: [{ type: 'null' }, false, { minLength: 40 }] },
  not: { enum: [1, 2, 3], not: { enum: [1, 3] } },
  'not a string': { not: string },
  'if, then, else': JSON.parse(
    '{"type":"object","properties":{"ok":{"type":"boolean"}},"required":["ok"],"if":{"properties":{"ok":{"const":true}}},"then":{"required":["value"]},"else":{"required":["error"]}}',
  ),
  'a forbidden optional key': {
    type: 'object',
    properties: { a: false, b: { type: 'string', minLength: 2, maxLength: 1 } },
  },
  dependentRequired: object({ a: string }, { dependentRequired: { a: ['b'], b: ['c'] } }),
  maxProperties: { type: 'object', properties: { a: string, b: string, c: string }, required: ['c'], maxProperties: 1 },
  'a map': { type: 'object', additionalProperties: { type: 'integer' }, minProperties: 9 },
  patternProperties: {
    type: 'object',
    patternProperties: { '^x-\\d+$': string },
    additionalProperties: false,
    minProperties: 2,
  },
  propertyNames: { type: 'object', propertyNames: { enum: ['a', 'b'] }, minProperties: 2 },
  unevaluatedProperties: { allOf: [object({ a: string })], unevaluatedProperties: false },
  'a pattern with a length': { type: 'string', pattern: '^[a-z]+$', minLength: 30, maxLength: 32 },
  'two patterns': { type: 'string', allOf: [{ pattern: '^src/' }, { pattern: '\\.ts$' }] },
}

const PATTERNS = [
  '^[A-Z]{2,5}-\\d+$',
  '^[0-9a-f]{40}$',
  '^v?\\d+\\.\\d+\\.\\d+(-[\\w.]+)?$',
  '^(feat|fix|docs)(\\([a-z-]+\\))?: .{10,72}$',
  '^https?://[^\\s/]+/\\S*$',
  '^[^@\\s]+@[^@\\s]+\\.[a-z]{2,}$',
  '^(?!/)(?!.*\\.\\.).+\\.md$',
  '^(?=.*\\d)(?=.*[A-Z])[A-Za-z\\d]{8,}$',
  '^\\p{Lu}\\p{Ll}+$',
  '^(["x])[a-c]+\\1$',
  '\\bTODO\\b',
  '^[😀-😎]{2}$',
  '^(a+)+$',
]

describe('answers fit, by ajv', () => {
  test.each([...Object.entries(SCHEMAS), ...PATTERNS.map((pattern) => [pattern, { type: 'string', pattern }])])(
    '%s',
    async (_, schema) => {
      const validate = validator(schema)
      expect((await answers(schema)).filter((value) => !validate(value))).toEqual([])
    },
  )

  test('formats look like what they name', async () => {
    const formatted = (format) => ({ type: 'string', format })
    const value = await answer(object({ at: formatted('date-time'), link: formatted('uri'), id: formatted('uuid') }))
    expect(Date.parse(value.at)).not.toBeNaN()
    expect(new URL(value.link).hostname).toBe('made-up.invalid')
    expect(value.id).toMatch(/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/)
  })

  test('a property named __proto__ is an ordinary one', async () => {
    const value = await answer(JSON.parse('{"properties":{"__proto__":{"const":1},"constructor":{"const":2}}}'))
    expect(Object.entries(value)).toEqual([
      ['__proto__', 1],
      ['constructor', 2],
    ])
  })
})

describe('answers exercise a script', () => {
  test('arrays have items, optional keys are there, and nullable ones are not null', async () => {
    const schema = {
      properties: { list: { type: 'array', items: { properties: { note: { type: ['string', 'null'] } } } } },
    }
    for (const { list } of await answers(schema)) {
      expect(list.length).toBeGreaterThan(1)
      for (const item of list) expect(item.note).toMatch(/^made-up-note-\d$/)
    }
  })

  test('booleans, enums and scores vary', async () => {
    const all = await answers(
      object({ ok: { type: 'boolean' }, kind: { enum: [1, 2, 3] }, score: { minimum: 0, maximum: 1 } }),
      30,
    )
    expect(new Set(all.map(({ ok }) => ok)).size).toBe(2)
    expect(new Set(all.map(({ kind }) => kind)).size).toBe(3)
    expect(new Set(all.map(({ score }) => score > 0.5)).size).toBe(2)
  })

  test.each([
    ['exists', { type: 'boolean' }, true],
    ['dir_exists', { type: 'boolean' }, true],
    ['testsPassed', { type: 'boolean' }, true],
    ['notFound', { type: 'boolean' }, false],
    ['blocked', { type: 'boolean' }, false],
    ['status', { enum: ['FAILED', 'not_found', 'done'] }, 'done'],
    ['missing', { type: 'array' }, []],
  ])('%s mostly lets a script go on, but not always', async (name, schema, good) => {
    const all = await answers(object({ [name]: schema }), 100)
    const goOn = all.filter((answer) => JSON.stringify(answer[name]) === JSON.stringify(good))
    expect(goOn.length).toBeGreaterThan(65)
    expect(goOn.length).toBeLessThan(100)
  })

  test('a question that is asked again gets other answers', async () => {
    const backend = rehearsalBackend()
    const replies = await Promise.all(
      Array.from({ length: 20 }, (_, agentId) => backend(request({ agentId, schema: { type: 'boolean' } }))),
    )
    expect(new Set(replies.map(({ text }) => text))).toEqual(new Set(['true', 'false']))
  })

  test('items come from a small pool, so a search for new ones runs dry', async () => {
    const all = await answers({ type: 'array', items: object({ file: string, line: { type: 'integer' } }) }, 60)
    expect(new Set(all.flat().map(({ file, line }) => `${file}:${line}`)).size).toBe(6)
  })
})

test('text says that it is made up, and nothing is spent', async () => {
  expect(await rehearsalBackend()(request())).toEqual({
    text: expect.stringMatching(/^Made-up answer.*no model ran/),
    usage: { inputTokens: 0, outputTokens: 0, costUsd: 0 },
  })
})

test('the seed decides the answer, and the run and the order of calls do not', async () => {
  const text = async (seed, fields) => (await rehearsalBackend({ seed })(request(fields))).text
  expect(await text(1, { runId: 'other', agentId: 9 })).toBe(await text(1))
  expect(await text(2)).not.toBe(await text(1))
})

describe('a schema that asks too much fails the call', () => {
  const doubling = Object.fromEntries(
    Array.from({ length: 40 }, (_, n) => [
      n,
      object({ a: { $ref: `#/$defs/${n + 1}` }, b: { $ref: `#/$defs/${n + 1}` } }),
    ]),
  )
  test.each(
    Object.entries({
      'a billion items': { type: 'array', minItems: 1e9 },
      'a billion characters': { type: 'string', minLength: 1e9 },
      'a billion keys': { type: 'object', minProperties: 1e9 },
      'a billion repeats': { type: 'string', pattern: '^((a{1000}){1000}){1000}$' },
      'references that double': { $ref: '#/$defs/0', $defs: { ...doubling, 40: string } },
      'a reference to itself': { $ref: '#' },
      'endless nesting': object({ next: { $ref: '#' } }),
      'a pattern that would backtrack for ever': { const: `${'a'.repeat(60)}!`, pattern: '^(a+)+$' },
      'one large constant many times': { type: 'array', minItems: 20_000, items: { const: ['x'.repeat(200_000)] } },
    }),
  )('%s', async (_, schema) => {
    await expect(answer(schema)).rejects.toMatchObject({
      kind: 'failed',
      message: expect.stringContaining('could not make up'),
    })
  })
})

test("a script's pattern is never run as a RegExp", async () => {
  const exec = vi.spyOn(RegExp.prototype, 'exec')
  await answer({ properties: { a: { pattern: '^(zq+)+$' } }, patternProperties: { '^zq': string } })
  const sources = exec.mock.contexts.map((pattern) => pattern.source)
  exec.mockRestore()
  expect(sources.length).toBeGreaterThan(0)
  expect(sources.filter((source) => source.includes('zq'))).toEqual([])
})
