import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Effort } from '../../../src/backends/rehearsal/effort.js'
import { Pattern } from '../../../src/backends/rehearsal/pattern.js'
import { answer, validator } from './support.js'

const settings = { seed: 3, numRuns: Number(process.env.FUZZ_RUNS ?? 200) }
const small = fc.nat(4)
const key = fc.constantFrom('a', 'b', 'id', 'file name', 'é', '')

// Every schema here can be satisfied, so an answer must be found.
const { schema: satisfiable } = fc.letrec((tie) => ({
  schema: fc.oneof(
    { maxDepth: 4, depthSize: 'medium' },
    tie('scalar'),
    tie('array'),
    tie('tuple'),
    tie('object'),
    fc.array(tie('schema'), { minLength: 1, maxLength: 3 }).map((anyOf) => ({ anyOf })),
    fc.array(tie('schema'), { minLength: 1, maxLength: 3 }).map((ways) => ({
      oneOf: ways.map((way, tag) => ({
        type: 'object',
        properties: { tag: { const: tag }, way },
        required: ['tag', 'way'],
      })),
    })),
    tie('schema').map((schema) => ({ allOf: [{ description: 'any' }, schema] })),
  ),
  scalar: fc.oneof(
    fc.constantFrom(
      {},
      { type: 'boolean' },
      { type: 'null' },
      { type: ['string', 'null'] },
      { $ref: '#/$defs/shared' },
    ),
    fc
      .uniqueArray(fc.oneof(fc.string(), fc.integer(), fc.boolean()), { minLength: 1 })
      .map((values) => ({ enum: values })),
    fc
      .tuple(fc.nat(50), small)
      .map(([minLength, more]) => ({ type: 'string', minLength, maxLength: minLength + more })),
    fc
      .tuple(fc.integer(), fc.nat(2000))
      .map(([minimum, more]) => ({ type: 'integer', minimum, maximum: minimum + more })),
    fc
      .tuple(fc.integer({ min: -999, max: 999 }), fc.integer({ min: 1, max: 5000 }))
      .map(([low, more]) => ({ type: 'number', exclusiveMinimum: low / 10, exclusiveMaximum: low / 10 + more / 1000 })),
    fc
      .tuple(fc.integer({ min: -999, max: 999 }), fc.constantFrom(0.25, 0.5, 2, 7))
      .map(([minimum, multipleOf]) => ({ type: 'number', minimum, multipleOf })),
  ),
  array: fc
    .tuple(tie('schema'), fc.nat(3), small)
    .map(([items, minItems, more]) => ({ type: 'array', items, minItems, maxItems: minItems + more })),
  tuple: fc
    .array(tie('schema'), { minLength: 1, maxLength: 3 })
    .map((prefixItems) => ({ type: 'array', prefixItems, items: false, minItems: prefixItems.length })),
  object: fc
    .tuple(fc.dictionary(key, tie('schema'), { maxKeys: 4, noNullPrototype: true }), small, fc.boolean())
    .map(([properties, required, open]) => ({
      type: 'object',
      properties,
      required: Object.keys(properties).slice(0, required),
      additionalProperties: open,
    })),
}))

test('every answer to a satisfiable schema passes ajv', async () => {
  await fc.assert(
    fc.asyncProperty(satisfiable, fc.nat(), async (part, seed) => {
      const schema = { ...part, $defs: { shared: { type: 'string', pattern: '^[a-c]{2}-\\d+$' } } }
      const validate = validator(schema)
      validate(await answer(schema, seed))
      expect(validate.errors).toBeNull()
    }),
    settings,
  )
}, 0)

const { pattern } = fc.letrec((tie) => ({
  pattern: fc.array(tie('piece'), { maxLength: 3 }).map((pieces) => pieces.join('')),
  piece: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom('a', 'b', '.', '\\d', '\\W', '[^a]', '[a-c1]', '^', '$', '\\b', '\\B', '\\p{L}'),
    fc.tuple(tie('pattern'), tie('pattern')).map(([left, right]) => `(?:${left}|${right})`),
    fc
      .tuple(tie('pattern'), fc.constantFrom('*', '+', '?', '{2}', '{1,2}?'))
      .map(([body, times]) => `(${body})${times}`),
    fc.tuple(fc.constantFrom('=', '!'), tie('pattern')).map(([sign, body]) => `(?${sign}${body})`),
  ),
}))

test('patterns match what RegExp matches', () => {
  fc.assert(
    fc.property(pattern, fc.string({ unit: fc.constantFrom(...'ab1 é'), maxLength: 6 }), (source, text) => {
      expect(new Pattern(source, new Effort()).matches(text)).toBe(new RegExp(source, 'u').test(text))
    }),
    settings,
  )
}, 0)
