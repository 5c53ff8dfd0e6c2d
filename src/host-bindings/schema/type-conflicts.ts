// For each JSON type, why no value of it can meet all of a schema's parts. It guards against a wrong refusal by naming
// only certain conflicts; satisfiable.ts has the search.

/** The keywords that are looked at. ajv has already checked their types. */
export interface Keywords {
  type?: string | string[]
  nullable?: boolean
  enum?: unknown[]
  const?: unknown
  $ref?: string
  not?: Keywords | boolean
  allOf?: unknown[]
  anyOf?: unknown[]
  oneOf?: unknown[]
  required?: string[]
  properties?: Record<string, unknown>
  patternProperties?: Record<string, unknown>
  additionalProperties?: unknown
  propertyNames?: unknown
  items?: unknown
  prefixItems?: unknown[]
  additionalItems?: unknown
  contains?: unknown
  uniqueItems?: boolean
  [bound: string]: unknown
}

/** Why nothing can meet all of `schemas`, one step further into the value. */
export type Inspect = (schemas: unknown[], step: string) => string | undefined

type Check = (parts: Keywords[], subject: string, deeper: Inspect) => string | undefined

const CHECKED_ITEMS = 32

function numbers(parts: Keywords[], keyword: string): number[] {
  return parts.map((part) => part[keyword]).filter((bound) => typeof bound === 'number')
}

const lowest = (parts: Keywords[], keyword: string): number => Math.max(-Infinity, ...numbers(parts, keyword))
const highest = (parts: Keywords[], keyword: string): number => Math.min(Infinity, ...numbers(parts, keyword))

function crossed(parts: Keywords[], subject: string, measure: string): string | undefined {
  const [low, high] = [lowest(parts, `min${measure}`), highest(parts, `max${measure}`)]
  return low > high ? `${subject} has min${measure} ${low} over max${measure} ${high}` : undefined
}

function numeric(integer: boolean): Check {
  return (parts, subject) => {
    const [low, high] = [lowest(parts, 'minimum'), highest(parts, 'maximum')]
    const [above, below] = [lowest(parts, 'exclusiveMinimum'), highest(parts, 'exclusiveMaximum')]
    if (low > high) return `${subject} has minimum ${low} over maximum ${high}`
    if (above >= Math.min(high, below) || low >= below) return `${subject} has bounds that leave no number`
    // Only whole steps, and bounds small enough for the arithmetic to be exact.
    for (const step of [...(integer ? [1] : []), ...numbers(parts, 'multipleOf').filter(Number.isInteger)]) {
      const first = step * Math.max(Math.ceil(low / step), Math.floor(above / step) + 1)
      if (Number.isSafeInteger(first) && (first > high || first >= below)) {
        return `${subject} has bounds that leave no ${step === 1 ? 'integer' : `multiple of ${step}`}`
      }
    }
    return undefined
  }
}

function schemasOfKey(
  { properties = {}, patternProperties = {}, additionalProperties = true }: Keywords,
  key: string,
): unknown[] {
  const named = Object.hasOwn(properties, key) ? [properties[key]] : []
  const matched = Object.entries(patternProperties).filter(([pattern]) => new RegExp(pattern, 'u').test(key))
  const schemas = [...named, ...matched.map(([, schema]) => schema)]
  return schemas.length > 0 ? schemas : [additionalProperties]
}

const object: Check = (parts, subject, deeper) => {
  const required = new Set(parts.flatMap((part) => part.required ?? []))
  const most = highest(parts, 'maxProperties')
  if (required.size > most) return `${subject} requires ${required.size} keys, and maxProperties is ${most}`
  for (const { not, additionalProperties, patternProperties, properties = {} } of parts) {
    const banned = typeof not === 'object' && Object.keys(not).length === 1 ? not.required : undefined
    if (banned?.every((key) => required.has(key))) return `${subject} both requires and forbids ${banned.join(', ')}`
    if (
      additionalProperties === false &&
      !patternProperties &&
      lowest(parts, 'minProperties') > Object.keys(properties).length
    ) {
      return `${subject} has fewer allowed keys than minProperties`
    }
  }
  const names = parts.flatMap((part) => part.propertyNames ?? [])
  for (const key of required) {
    const reason = deeper(
      parts.flatMap((part) => schemasOfKey(part, key)),
      key,
    )
    if (reason) return reason
    if (names.length > 0 && deeper([...names, { const: key }], key))
      return `${subject} requires ${key}, which propertyNames forbids`
  }
  return crossed(parts, subject, 'Properties')
}

function schemaOfItem({ prefixItems, items = true, additionalItems = true }: Keywords, index: number): unknown {
  return Array.isArray(items) ? (items[index] ?? additionalItems) : (prefixItems?.[index] ?? items)
}

const array: Check = (parts, subject, deeper) => {
  const least = lowest(parts, 'minItems')
  const tupleLength = Math.max(
    ...parts.map(({ prefixItems, items }) => (Array.isArray(items) ? items : (prefixItems ?? [])).length),
  )
  for (let index = 0; index < Math.min(least, tupleLength + 1, CHECKED_ITEMS); index++) {
    const reason = deeper(
      parts.map((part) => schemaOfItem(part, index)),
      String(index),
    )
    if (reason) return reason
  }
  for (const { contains, minContains, uniqueItems, items } of parts) {
    if (contains !== undefined && minContains !== 0 && (highest(parts, 'maxItems') === 0 || deeper([contains], '*'))) {
      return `${subject} must contain an item that it cannot hold`
    }
    const choices = (items as Keywords | undefined)?.enum?.length ?? Infinity
    if (uniqueItems && tupleLength === 0 && least > choices)
      return `${subject} needs ${least} unique items from an enum of ${choices}`
  }
  return crossed(parts, subject, 'Items')
}

export const TYPE_CHECKS: Record<TypeName, Check> = {
  null: (): undefined => undefined,
  boolean: (): undefined => undefined,
  string: (parts, subject) => crossed(parts, subject, 'Length'),
  number: numeric(false),
  integer: numeric(true),
  object,
  array,
}

export type TypeName = 'null' | 'boolean' | 'string' | 'number' | 'integer' | 'object' | 'array'
