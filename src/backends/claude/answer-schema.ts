import { isObject } from '../../common/json.js'
import type { Json, JsonSchema } from '../../contract/json.js'
import { objectRooted, type ProviderSchema } from '../shared/strict-schema.js'

/** The tool through which Claude Code takes a structured answer. */
export const ANSWER_TOOL = 'StructuredOutput'

const PLAIN = new Set([
  ...['type', 'enum', 'const', 'required', 'format', 'title', 'description', 'default', 'examples', '$comment'],
  ...['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf', 'minLength', 'maxLength'],
  ...['minItems', 'maxItems', 'uniqueItems', 'minProperties', 'maxProperties'],
])

function compiles(pattern: Json): boolean {
  try {
    return Boolean(new RegExp(String(pattern), 'u'))
  } catch {
    return false
  }
}

/** Whether a schema means the same in draft-07, by which Claude Code checks it, and in 2020-12, by which the API does. */
function isPortable(schema: Json): boolean {
  if (!isObject(schema)) return typeof schema === 'boolean'
  return Object.entries(schema).every(([keyword, value]) => {
    if (['items', 'additionalProperties', 'propertyNames', 'not'].includes(keyword)) return isPortable(value)
    if (['properties', '$defs', 'definitions', 'anyOf', 'oneOf', 'allOf'].includes(keyword)) {
      return Object.values(value ?? {}).every(isPortable)
    }
    if (keyword === '$ref') return /^#(\/|$)/.test(String(value))
    return keyword === 'pattern' ? compiles(value) : PLAIN.has(keyword)
  })
}

/**
 * The schema for Claude Code's answer tool, or `undefined` when it must be asked for in words.
 * Claude Code drops a schema that it cannot compile without saying so, and the API limits a tool's top-level keys.
 */
export function answerSchema(schema: JsonSchema): ProviderSchema | undefined {
  const rooted = objectRooted(schema)
  const keys = Object.keys(rooted.schema.properties ?? {})
  return isPortable(rooted.schema) && keys.every((key) => /^[\w.-]{1,64}$/.test(key)) ? rooted : undefined
}
