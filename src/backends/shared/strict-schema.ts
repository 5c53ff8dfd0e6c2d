import { isObject } from '../../common/json.js'
import type { Json, JsonSchema } from '../../contract/json.js'
import { readShape } from './schema/read.js'
import { parseAnswer, restoreValue } from './schema/restore.js'
import { NotStrict, type Shape } from './schema/shape.js'
import { writeSchema } from './schema/write.js'

/** A schema in a provider's terms, and the way back from its answer. */
export interface ProviderSchema {
  schema: JsonSchema
  /** The answer as JSON text in the terms of the script's schema. Text that is not JSON stays as it is. */
  restore(text: string): string
}

const ROOT_KEY = 'value'

/**
 * A script's schema as strict providers take it: an object at the root, every object closed, every key required.
 * `undefined` when it has no such form: then put `schemaInstruction` in the prompt.
 */
export function strictSchema(
  schema: JsonSchema,
  { maxUnions = Number.POSITIVE_INFINITY } = {},
): ProviderSchema | undefined {
  try {
    const shape = readShape(schema)
    // JSON in a string would gain nothing over asking for plain JSON.
    if (shape.kind === 'text') return undefined
    const wrapped = shape.kind !== 'object'
    const root: Shape = wrapped
      ? { kind: 'object', fields: [{ name: ROOT_KEY, shape, required: true }], notes: [] }
      : shape
    return {
      schema: writeSchema(root, maxUnions),
      restore: (text) => rewrite(text, (value) => restoreValue(shape, wrapped ? unwrap(value) : value)),
    }
  } catch (error) {
    if (error instanceof NotStrict) return undefined
    throw error
  }
}

/** A script's schema for a provider that takes any schema whose root is a plain object. */
export function objectRooted({ $schema, ...schema }: JsonSchema): ProviderSchema {
  if (schema.type === 'object' && !['anyOf', 'oneOf', 'allOf'].some((keyword) => keyword in schema)) {
    return { schema, restore: (text) => text }
  }
  const { $id, ...body } = schema
  const moved: JsonSchema = JSON.parse(JSON.stringify(body), (key, value) =>
    key === '$ref' && typeof value === 'string' && /^#(\/|$)/.test(value)
      ? `#/properties/${ROOT_KEY}${value.slice(1)}`
      : value,
  )
  return {
    schema: { type: 'object', properties: { [ROOT_KEY]: moved }, required: [ROOT_KEY], additionalProperties: false },
    restore: (text) => rewrite(text, unwrap),
  }
}

/** Asks in words for an answer that fits a schema. */
export function schemaInstruction(schema: JsonSchema): string {
  return `Your final message must be one JSON value that fits this JSON Schema, with nothing before or after it:\n${JSON.stringify(schema)}`
}

function unwrap(value: Json): Json {
  return isObject(value) && Object.keys(value).join() === ROOT_KEY ? (value[ROOT_KEY] as Json) : value
}

function rewrite(text: string, change: (value: Json) => Json): string {
  const value = parseAnswer(text)
  return value === undefined ? text : JSON.stringify(change(value))
}
