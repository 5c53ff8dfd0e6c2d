import { Ajv } from 'ajv'
import fc from 'fast-check'
import { expect, it } from 'vitest'
import { strictSchema } from '../../../src/backends/shared/strict-schema.js'
import { openAiStrictFault } from '../../support/fake-model/schema-rules.js'

const name = fc.constantFrom('a', 'b', 'value', 'key', 'other_entries')
const literal = fc.constantFrom('x', 'null', 1, 2.5, true, null)
const DEFS = { item: { type: 'object', properties: { a: { type: 'string' }, b: { enum: [1, null] } } } }

const { node } = fc.letrec((tie) => {
  const object = fc.record(
    {
      type: fc.constantFrom('object', ['object', 'null']),
      properties: fc.dictionary(name, tie('node'), { maxKeys: 3, noNullPrototype: true }),
      required: fc.uniqueArray(name, { maxLength: 2 }),
      additionalProperties: fc.oneof(fc.constant(true), tie('node')),
    },
    { requiredKeys: ['properties'], noNullPrototype: true },
  )
  const plainObject = fc.record({
    type: fc.constant('object'),
    properties: fc.dictionary(name, fc.constant({ type: 'string' })),
    required: fc.uniqueArray(fc.constant('a')),
  })
  return {
    node: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(
        { type: 'string' },
        { type: 'integer' },
        { type: ['number', 'null'] },
        { type: 'boolean' },
        {},
        { $ref: '#/$defs/item' },
      ),
      fc.record({ enum: fc.uniqueArray(literal, { minLength: 1 }) }),
      { arbitrary: object, weight: 4 },
      fc.record({ type: fc.constant('array'), items: tie('node') }),
      fc.record({ anyOf: fc.array(tie('node'), { minLength: 1, maxLength: 3 }) }),
      fc.record({ allOf: fc.array(plainObject, { minLength: 1, maxLength: 2 }) }),
    ),
  }
})

const ajv = new Ajv({ strict: false, validateSchema: false, code: { optimize: false } })

/** Any answer that a strict provider could give. `undefined` where it finds no text for a part that travels as JSON text. */
function answer(schema, pick) {
  if (schema.anyOf) return answer({ description: schema.description, ...pick(schema.anyOf) }, pick)
  if (schema.enum) return pick(schema.enum)
  if (schema.type === 'object')
    return Object.fromEntries(Object.entries(schema.properties).map(([key, part]) => [key, answer(part, pick)]))
  if (schema.type === 'array') return Array.from({ length: pick([0, 1, 2]) }, () => answer(schema.items, pick))
  if (!schema.description?.includes('JSON text')) {
    return pick(
      { string: ['x', '1', 'null', 'k'], integer: [0, 1], number: [2.5], boolean: [false], null: [null] }[schema.type],
    )
  }
  const inner = JSON.parse(/this schema: (.*)$/.exec(schema.description)?.[1] ?? '{}')
  const fitting = [null, 'x', 1, [], {}, { a: 'x' }].filter(ajv.compile(inner))
  fc.pre(fitting.length > 0)
  return JSON.stringify(pick(fitting))
}

it("turns every answer that the strict form allows into one that the script's schema allows", () => {
  let carried = 0
  fc.assert(
    fc.property(node, fc.infiniteStream(fc.nat()), (body, choices) => {
      const schema = JSON.parse(JSON.stringify({ ...(body as object), $defs: DEFS }))
      const strict = strictSchema(schema)
      fc.pre(strict !== undefined)
      expect(openAiStrictFault(strict.schema)).toBeUndefined()
      const [onWire, forScript] = [ajv.compile(strict.schema), ajv.compile(schema)]
      for (let round = 0; round < 5; round++) {
        const given = answer(strict.schema, (list) => list[choices.next().value % list.length])
        expect(onWire(given)).toBe(true)
        const restored = JSON.parse(strict.restore(JSON.stringify(given)))
        expect(forScript(restored), JSON.stringify({ given, restored })).toBe(true)
        carried++
      }
    }),
    { seed: 5, numRuns: Number(process.env.FUZZ_RUNS ?? 120) },
  )
  expect(carried).toBeGreaterThanOrEqual(600)
})
