import { isObject } from '../../common/json.js'
import type { Json, JsonSchema } from '../../contract/json.js'
import { boundsOf, dependenciesOf, listOf, ofItem, type SchemaDocument, typesOf } from './document.js'

/**
 * Whether a made-up value will do. It steers the search through `oneOf`, `not` and `if`, which ajv may not do
 * on the host's thread. The run's own validation has the last word.
 */
export function fits(value: Json, schema: Json | undefined, document: SchemaDocument): boolean {
  if (!isObject(schema)) return schema !== false
  document.visit(schema)
  const holds = (other: Json | undefined): boolean => fits(value, other, document)
  return document.effort.nested(
    () =>
      (typesOf(schema)?.some((type) => isOfType(value, type)) ?? true) &&
      (schema.const === undefined || isSame(value, schema.const, document)) &&
      (!Array.isArray(schema.enum) || schema.enum.some((choice) => isSame(value, choice, document))) &&
      fitsOwnType(value, schema, document) &&
      document.companions(schema).every(holds) &&
      (!Array.isArray(schema.anyOf) || schema.anyOf.some(holds)) &&
      (!Array.isArray(schema.oneOf) || schema.oneOf.filter(holds).length === 1) &&
      (schema.not === undefined || !holds(schema.not)) &&
      (schema.if === undefined || holds(holds(schema.if) ? schema.then : schema.else)),
  )
}

/** Equality as JSON Schema means it: the order of keys does not count. */
export function isSame(a: Json | undefined, b: Json | undefined, document: SchemaDocument): boolean {
  document.effort.spend(0.1)
  if (typeof a !== 'object' || typeof b !== 'object' || !a || !b) return a === b
  const [keys, others] = [Object.keys(a), Object.keys(b)]
  document.effort.spend((keys.length + others.length) / 10)
  if (Array.isArray(a) !== Array.isArray(b) || keys.length !== others.length) return false
  return keys.every((key) => isSame((a as JsonSchema)[key], (b as JsonSchema)[key], document))
}

function isOfType(value: Json, type: Json): boolean {
  if (type === 'integer') return Number.isInteger(value)
  if (value === null) return type === 'null'
  return type === (Array.isArray(value) ? 'array' : typeof value)
}

function fitsOwnType(value: Json, schema: JsonSchema, document: SchemaDocument): boolean {
  const within = (amount: number, lowKey: string, highKey: string, floor?: number): boolean => {
    const [low, high] = boundsOf([schema], lowKey, highKey, floor)
    return low <= amount && amount <= high
  }
  if (typeof value === 'number') {
    const [above, below] = boundsOf([schema], 'exclusiveMinimum', 'exclusiveMaximum', Number.NEGATIVE_INFINITY)
    const divides = typeof schema.multipleOf !== 'number' || Number.isInteger(value / schema.multipleOf)
    return within(value, 'minimum', 'maximum', Number.NEGATIVE_INFINITY) && above < value && value < below && divides
  }
  if (typeof value === 'string') {
    document.effort.spend(value.length / 20)
    const matches = typeof schema.pattern !== 'string' || document.pattern(schema.pattern).matches(value)
    return matches && within([...value].length, 'minLength', 'maxLength')
  }
  if (Array.isArray(value)) {
    document.effort.spend(value.length)
    const contained = (): number => value.filter((item) => fits(item, schema.contains, document)).length
    const isFirst = (item: Json, at: number): boolean => value.findIndex((it) => isSame(it, item, document)) === at
    return (
      within(value.length, 'minItems', 'maxItems') &&
      value.every((item, at) => fits(item, ofItem(schema, at), document)) &&
      (schema.uniqueItems !== true || value.every(isFirst)) &&
      (schema.contains === undefined ||
        within(contained(), 'minContains', 'maxContains', schema.minContains === 0 ? 0 : 1))
    )
  }
  if (!isObject(value)) return true
  const entries = Object.entries(value)
  document.effort.spend(entries.length)
  return (
    within(entries.length, 'minProperties', 'maxProperties') &&
    listOf(schema.required).every((key) => Object.hasOwn(value, String(key))) &&
    entries.every(([key]) => fits(key, schema.propertyNames, document)) &&
    entries.every(([key, field]) => document.ofProperty(schema, key).every((part) => fits(field, part, document))) &&
    dependenciesOf(schema).every(([key, needs]) => !Object.hasOwn(value, key) || fits(value, needs, document))
  )
}
