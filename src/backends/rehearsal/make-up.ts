import { isObject } from '../../common/json.js'
import type { Json, JsonSchema } from '../../contract/json.js'
import { makeArray, makeObject } from './containers.js'
import type { Dice } from './dice.js'
import { dependenciesOf, listOf, SchemaDocument, typesOf } from './document.js'
import { type Draft, type Place, SERIALS } from './draft.js'
import { OutOfEffort } from './effort.js'
import { fits } from './fits.js'
import { hopefulChoices, makeBoolean } from './gates.js'
import { makeNumber, makeString } from './scalars.js'

/** A schema that refers to itself would otherwise grow for ever. */
const SPARSE_FROM_DEPTH = 7
const DEEPEST = 70
const ATTEMPTS = 24

const TYPE_HINTS = {
  object: ['properties', 'required', 'additionalProperties', 'patternProperties', 'minProperties', 'propertyNames'],
  array: ['items', 'prefixItems', 'minItems', 'maxItems', 'contains', 'uniqueItems'],
  number: ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'],
}
const TYPES = ['string', 'number', 'integer', 'boolean', 'object', 'array', 'null']

/** A value that fits `schema`, or `undefined` when a bounded search finds none. */
export function makeUp(schema: JsonSchema, dice: Dice, mark?: string): Json | undefined {
  for (const sparseFrom of [SPARSE_FROM_DEPTH, 0]) {
    try {
      const place = { name: 'answer', serial: dice.between(1, SERIALS), depth: 0, mark }
      const value = search([schema], place, { dice, document: new SchemaDocument(schema), sparseFrom })
      if (value !== undefined) return value
    } catch (error) {
      if (!(error instanceof OutOfEffort)) throw error
    }
  }
  return undefined
}

interface Search {
  dice: Dice
  document: SchemaDocument
  sparseFrom: number
}

function search(schemas: Json[], place: Place, context: Search): Json | undefined {
  const { dice, document, sparseFrom } = context
  document.effort.spend(schemas.length)
  if (place.depth > DEEPEST || schemas.includes(false)) return undefined
  const fitsAll = (value: Json): boolean => schemas.every((schema) => fits(value, schema, document))
  const inner: Draft['inner'] = (inside, at) => search(inside, { ...place, ...at, depth: place.depth + 1 }, context)
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const sparse = place.depth >= sparseFrom || document.effort.isAmple
    const draft: Draft = { parts: [], place, attempt, sparse, dice, document, inner }
    for (const schema of schemas) collectParts(schema, draft)
    const choices = draft.parts.map((part) => (part.const === undefined ? part.enum : [part.const])).find(Array.isArray)
    const value = choices ? pickFitting(hopefulChoices(choices, draft), dice, fitsAll) : makeByType(draft)
    // A constant costs nothing to pick, but it may be large and be picked many times.
    if (choices) document.effort.spend(JSON.stringify(value ?? null).length / 20)
    if (value !== undefined && fitsAll(value)) return value
  }
  return undefined
}

function pickFitting(choices: Json[], dice: Dice, isFitting: (value: Json) => boolean): Json | undefined {
  const first = dice.pick(choices)
  return first !== undefined && isFitting(first) ? first : dice.pick(choices.filter(isFitting))
}

/** Follows references, and takes one way at each choice. */
function collectParts(schema: Json | undefined, draft: Draft): void {
  const { parts, attempt, dice, document } = draft
  if (!isObject(schema)) return
  document.effort.spend(parts.length / 10)
  if (parts.includes(schema)) return
  parts.push(schema)
  document.visit(schema)
  const applying: (Json | undefined)[] = document.companions(schema)
  for (const ways of [listOf(schema.anyOf), listOf(schema.oneOf)]) {
    const isNull = (way: Json): boolean => isObject(way) && way.type === 'null'
    const preferred = ways.filter((way) => isNull(way) === draft.sparse)
    applying.push(dice.pick(attempt === 0 && preferred.length > 0 ? preferred : ways))
  }
  if (schema.if !== undefined) applying.push(...(dice.flip() ? [schema.if, schema.then] : [schema.else]))
  if (attempt % 2 === 1) for (const [, needs] of dependenciesOf(schema)) applying.push(needs)
  for (const part of applying) document.effort.nested(() => collectParts(part, draft))
}

function makeByType(draft: Draft): Json | undefined {
  const type = chooseType(draft)
  if (type === 'object') return makeObject(draft)
  if (type === 'array') return makeArray(draft)
  if (type === 'string') return makeString(draft)
  if (type === 'number' || type === 'integer') return makeNumber(draft, type === 'integer')
  if (type === 'boolean') return makeBoolean(draft)
  return type === 'null' ? null : undefined
}

function chooseType({ parts, attempt, sparse, dice }: Draft): string | undefined {
  const stated = parts.map(typesOf).filter((types) => types !== undefined)
  const allows = (types: Json[], type: string): boolean =>
    types.includes(type) || (type === 'integer' && types.includes('number'))
  const allowed = TYPES.filter((type) => stated.every((types) => allows(types, type)))
  if (attempt >= ATTEMPTS / 3) return dice.pick(allowed)
  if (stated.length === 0) {
    const hinted = Object.entries(TYPE_HINTS).find(([, keys]) => parts.some((part) => keys.some((key) => key in part)))
    return hinted?.[0] ?? 'string'
  }
  if (sparse && allowed.includes('null')) return 'null'
  const natural = allowed.filter((type) => type !== 'null' && !(type === 'integer' && allowed.includes('number')))
  return dice.pick(natural) ?? allowed[0]
}
