import { Ajv } from 'ajv'
import { describe, expect, it } from 'vitest'
import { objectRooted, strictSchema } from '../../../src/backends/shared/strict-schema.js'
import { anthropicToolFault, openAiStrictFault } from '../../support/fake-model/schema-rules.js'

const fits = (schema, value) => new Ajv({ strict: false }).validate(schema, value)
const STRING = { type: 'string' }
const object = (properties, required = Object.keys(properties), more = {}) => ({
  type: 'object',
  properties,
  required,
  ...more,
})

// Each row: the script's schema, an answer that the strict form allows, and what the script gets.
it.each([
  ['an optional key', object({ a: STRING, b: STRING }, ['a']), { a: 'x', b: null }, { a: 'x' }],
  ['an optional key that may be null', object({ a: { type: ['string', 'null'] } }, []), { a: null }, { a: null }],
  ['nullable', object({ a: { type: 'string', nullable: true } }, []), { a: null }, { a: null }],
  [
    'optional keys in an array',
    object({ a: { type: 'array', items: object({ b: STRING }, []) } }),
    { a: [{ b: null }, { b: '' }] },
    { a: [{}, { b: '' }] },
  ],
  [
    'an enum without a type',
    object({ a: { enum: ['x', 2] }, b: { const: true } }, ['b']),
    { a: 2, b: true },
    { a: 2, b: true },
  ],
  ['an enum of objects', object({ a: { enum: [{ k: 1 }] } }), { a: '{"k":1}' }, { a: { k: 1 } }],
  [
    'a map',
    { type: 'object', additionalProperties: { type: 'number' } },
    { value: [{ key: 'k', value: 1 }] },
    { k: 1 },
  ],
  [
    'named keys beside a map',
    object({ a: STRING }, ['a'], { additionalProperties: { type: 'number' } }),
    {
      a: 'x',
      other_entries: [
        { key: 'k', value: 1 },
        { key: 'a', value: 2 },
      ],
    },
    { a: 'x', k: 1 },
  ],
  [
    'a free object, and any value',
    object({ a: { type: 'object' }, b: {} }),
    { a: '{"k":null}', b: 'null' },
    { a: { k: null }, b: null },
  ],
  ['a required key with no schema', object({ a: STRING }, ['a', 'b']), { a: '1', b: '1' }, { a: '1', b: 1 }],
  [
    'a reference',
    { ...object({ a: { $ref: '#/$defs/a~1b%20c', description: 'd' } }), $defs: { 'a/b c': object({ k: STRING }, []) } },
    { a: { k: null } },
    { a: {} },
  ],
  [
    'allOf',
    { allOf: [object({ a: STRING }), object({ a: { minLength: 1 }, b: STRING }, [])] },
    { a: 'x', b: null },
    { a: 'x' },
  ],
  [
    'a tagged union',
    {
      oneOf: [
        object({ t: { const: 1 }, v: { type: ['string', 'null'] } }),
        object({ t: { const: 2 }, v: STRING }, ['t']),
      ],
    },
    { value: { t: 2, v: null } },
    { t: 2 },
  ],
  [
    'a union that an answer would not decide',
    object({ a: { anyOf: [STRING, { type: 'object' }] } }),
    { a: '"{}"' },
    { a: '{}' },
  ],
  ['a tuple', object({ a: { type: 'array', items: [STRING, { type: 'number' }] } }), { a: '["x",1]' }, { a: ['x', 1] }],
  ['an array at the root', { type: 'array', items: STRING, uniqueItems: true }, { value: ['x'] }, ['x']],
  [
    'a string at the root',
    { $schema: 'http://json-schema.org/draft-07/schema#', enum: ['yes'] },
    { value: 'yes' },
    'yes',
  ],
  ['a forbidden key', object({ a: STRING, b: false }, []), { a: null }, {}],
])('carries %s', (_name, schema, answer, value) => {
  const strict = strictSchema(schema)
  expect(openAiStrictFault(strict.schema)).toBeUndefined()
  expect(fits(strict.schema, answer)).toBe(true)
  expect(JSON.parse(strict.restore(JSON.stringify(answer)))).toEqual(value)
  expect(fits(schema, value)).toBe(true)
})

it('keeps descriptions and bounds, and tells the model the rules that it drops', () => {
  const { schema } = strictSchema(
    object({ a: { type: 'string', description: 'A name.', pattern: '^x' }, b: { type: 'integer', minimum: 1 } }),
  )
  expect(schema.properties).toEqual({
    a: { type: 'string', description: 'A name. JSON Schema rules: {"pattern":"^x"}' },
    b: { type: 'integer', minimum: 1 },
  })
})

it('leaves a wrong answer for validation to judge', () => {
  const { restore } = strictSchema(object({ a: STRING }))
  const deep = `${'['.repeat(100_000)}${']'.repeat(100_000)}`
  for (const text of ['no', '{"a":null}', '{"a":"x","extra":1}', '[]', deep]) expect(restore(text)).toBe(text)
})

it('treats __proto__ as a key like any other', () => {
  const { restore } = strictSchema({ type: 'object', additionalProperties: STRING })
  expect(restore('{"value":[{"key":"__proto__","value":"x"}]}')).toBe('{"__proto__":"x"}')
  const named = strictSchema(
    JSON.parse('{"type":"object","properties":{"__proto__":{"type":"string"},"constructor":{"type":"string"}}}'),
  )
  expect(named.restore('{"__proto__":"x","constructor":null}')).toBe('{"__proto__":"x"}')
})

describe('has no strict form for', () => {
  const doubling = (join) => ({
    $ref: '#/$defs/0',
    $defs: Object.fromEntries(
      Array.from({ length: 21 }, (_, n) => [n, n === 20 ? STRING : join({ $ref: `#/$defs/${n + 1}` })]),
    ),
  })
  const nested = (depth) => (depth === 0 ? STRING : object({ a: nested(depth - 1) }))
  const many = (length) => Array.from({ length }, (_, n) => `k${n}`)

  it.each([
    ['any value', {}],
    ['a free object', { type: 'object' }],
    ['a condition at the root', { ...object({ a: STRING }), not: { required: ['b'] } }],
    ['recursion', object({ children: { type: 'array', items: { $ref: '#' } } })],
    ['a cycle of references', { $ref: '#/$defs/a', $defs: { a: { $ref: '#/$defs/a' } } }],
    ['a reference to another document', object({ a: { $ref: 'other.json' } })],
    ['a reference to an inherited key', object({ a: { $ref: '#/constructor' } })],
    ['properties that double 20 times', doubling((next) => object({ a: next, b: next, c: next }))],
    ['allOf that doubles 20 times', doubling((next) => ({ allOf: [next, next, next] }))],
    ['11 levels', nested(11)],
    ['1,001 enum values', object({ a: { enum: many(1001) } })],
    ['5,001 keys', object(Object.fromEntries(many(5001).map((name) => [name, STRING])))],
  ])('%s', (_name, schema) => expect(strictSchema(schema)).toBeUndefined())

  it('more unions than the provider takes', () => {
    const schema = object({ a: STRING, b: STRING }, [])
    expect(strictSchema(schema, { maxUnions: 2 })).toBeDefined()
    expect(strictSchema(schema, { maxUnions: 1 })).toBeUndefined()
  })
})

it('gives a lenient provider an object at the root, with references that still hold', () => {
  const tree = {
    $id: 'urn:tree',
    type: 'array',
    items: { anyOf: [{ $ref: '#' }, { $ref: '#/$defs/leaf' }] },
    $defs: { leaf: STRING },
  }
  const { schema, restore } = objectRooted(tree)
  expect(anthropicToolFault(schema)).toBeUndefined()
  expect([fits(schema, { value: ['a', ['b']] }), fits(schema, { value: [[1]] })]).toEqual([true, false])
  expect(restore('{"value":["a"]}')).toBe('["a"]')
  expect(objectRooted({ $schema: 'x', ...object({ value: STRING }) }).restore('{"value":"a"}')).toBe('{"value":"a"}')
})
