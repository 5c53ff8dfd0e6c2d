import { Ajv } from 'ajv'
import fc from 'fast-check'
import { expect, it } from 'vitest'
import { checkSchema, validate } from '../../src/host-bindings/schema/main.js'
import { whyUnsatisfiable } from '../../src/host-bindings/schema/satisfiable.js'

const needs = (schema, rest = {}) => ({ type: 'object', required: ['a'], properties: { a: schema }, ...rest })
const NEVER = { type: 'integer', minimum: 2, maximum: 1 }
const check = (schema) => checkSchema(JSON.stringify(schema))

it.each([
  [needs(false)],
  [needs({ not: {} })],
  [needs(needs(NEVER))],
  [needs({ $ref: '#' })],
  [needs({ $ref: '#/$defs/n' }, { $defs: { n: NEVER } })],
  [needs(true, { not: { required: ['a'] } })],
  [needs(true, { maxProperties: 0 })],
  [needs(true, { propertyNames: { enum: ['b'] } })],
  [needs(true, { patternProperties: { '^a': false } })],
  [{ type: 'object', minProperties: 1, additionalProperties: false }],
  [{ type: 'string', enum: [1, 2] }],
  [{ const: 'a', enum: ['b'] }],
  [{ enum: [1, 2], minimum: 3 }],
  [{ type: 'string', minLength: 3, maxLength: 2 }],
  [{ type: 'number', exclusiveMinimum: 1, maximum: 1 }],
  [{ type: 'integer', minimum: 1.2, maximum: 1.8 }],
  [{ type: 'integer', minimum: 1, maximum: 4, multipleOf: 5 }],
  [{ allOf: [{ type: 'string' }, { type: 'number' }] }],
  [{ anyOf: [NEVER, false] }],
  [{ type: 'string', oneOf: [{ type: 'null' }, { type: 'array' }] }],
  [{ type: 'array', minItems: 1, items: NEVER }],
  [{ type: 'array', minItems: 2, prefixItems: [true], items: false }],
  [{ type: 'array', minItems: 3, uniqueItems: true, items: { enum: [1, 2] } }],
  [{ type: 'array', contains: NEVER }],
])('refuses %j', (schema) => {
  expect(check(schema)).toMatch(/^no answer can satisfy/)
})

it.each([
  [{ type: 'object', properties: { a: NEVER } }, {}],
  [{ type: 'array', items: NEVER }, []],
  [{ minimum: 2, maximum: 1 }, 'text'],
  [{ ...NEVER, nullable: true }, null],
  [needs({ anyOf: [{ $ref: '#' }, { type: 'null' }] }), { a: { a: null } }],
  [{ type: 'object', required: ['a1'], patternProperties: { '^a': true }, additionalProperties: false }, { a1: 0 }],
  [{ $schema: 'https://json-schema.org/draft/2020-12/schema', prefixItems: [{ type: 'string' }] }, ['a']],
  [{ $schema: 'http://json-schema.org/draft-04/schema#', items: [{ type: 'string' }] }, ['a']],
  [{ $id: 'same', type: 'string', format: 'whatever', unknownKeyword: 1 }, 'a'],
  [{ $id: 'same', type: 'number' }, 1],
])('takes %j', (schema, answer) => {
  expect(check(schema)).toBeUndefined()
  expect(validate(JSON.stringify(schema), JSON.stringify(answer))).toBeUndefined()
})

it.each([
  [{ $async: true, type: 'string' }, 1, 'must be string'],
  [{ required: ['constructor'] }, {}, 'constructor'],
  [{ additionalProperties: false }, { extra: 1 }, '"extra"'],
  [needs({ enum: ['x', 'y'] }), { a: 'z' }, '/a must be equal to one of the allowed values: ["x","y"]'],
  [{ prefixItems: [{ type: 'string' }] }, [1], '/0 must be string'],
])('under %j, finds the fault in %j', (schema, answer, problem) => {
  expect(validate(JSON.stringify(schema), JSON.stringify(answer))).toContain(problem)
})

it('never refuses a schema that ajv finds a value for', () => {
  const small = fc.integer({ min: 0, max: 3 })
  const key = fc.constantFrom('a', 'b')
  const scalars = [null, true, 0, 1, 2, 3, 0.5, 1.5, '', 'a', 'ab']
  const values = [
    ...scalars,
    [],
    {},
    ...scalars.flatMap((x) => [[x], [x, x], [x, 7], { a: x }, { b: x }, { a: x, b: 0 }]),
  ]
  const { schema } = fc.letrec((tie) => {
    const inner = fc.oneof({ maxDepth: 2 }, fc.boolean(), tie('schema'))
    const list = fc.array(inner, { minLength: 1, maxLength: 2 })
    const bounds = [
      'minimum',
      'maximum',
      'exclusiveMinimum',
      'exclusiveMaximum',
      'minLength',
      'maxLength',
      'minItems',
      'maxItems',
      'minProperties',
      'maxProperties',
    ]
    const keywords = {
      type: fc.constantFrom('null', 'string', 'number', 'integer', 'object', 'array'),
      enum: fc.shuffledSubarray(values, { minLength: 1, maxLength: 3 }),
      required: fc.uniqueArray(key),
      properties: fc.dictionary(key, inner),
      multipleOf: fc.constantFrom(0.5, 2, 3),
      uniqueItems: fc.boolean(),
      ...Object.fromEntries(bounds.map((name) => [name, small])),
      ...Object.fromEntries(
        ['additionalProperties', 'propertyNames', 'items', 'contains', 'not'].map((name) => [name, inner]),
      ),
      ...Object.fromEntries(['allOf', 'anyOf', 'oneOf'].map((name) => [name, list])),
    }
    const entry = fc.oneof(...Object.entries(keywords).map(([name, value]) => fc.tuple(fc.constant(name), value)))
    return {
      schema: fc
        .tuple(keywords.type, fc.array(entry, { maxLength: 5 }))
        .map(([type, entries]) => Object.fromEntries([['type', type], ...entries])),
    }
  })
  const ajv = new Ajv({ strict: false, validateSchema: false })
  let refused = 0
  const sound = fc.property(schema, (candidate) => {
    if (whyUnsatisfiable(candidate) === undefined) return
    refused++
    const fits = ajv.compile(candidate)
    expect(values.filter((value) => fits(value))).toEqual([])
  })
  fc.assert(sound, { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 1500) })
  expect(refused).toBeGreaterThan(50)
})
