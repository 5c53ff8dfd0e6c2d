import { isDeepStrictEqual } from 'node:util'
import { isObject } from '../../../common/json.js'
import type { Json, JsonSchema } from '../../../contract/json.js'

const ANNOTATIONS = ['description', 'title', 'default', 'examples', '$comment']

/** One schema that asks for all that two do, or `undefined` when they cannot be written as one. */
export function mergeSchemas(left: JsonSchema, right: JsonSchema): JsonSchema | undefined {
  if (governsOthersKeys(left, right) || governsOthersKeys(right, left)) return undefined
  const merged = new Map(Object.entries(left))
  for (const [keyword, value] of Object.entries(right)) {
    const own = merged.get(keyword)
    const both = own === undefined ? value : mergeKeyword(keyword, own, value)
    if (both === undefined) return undefined
    merged.set(keyword, both)
  }
  return Object.fromEntries(merged)
}

/** `additionalProperties` applies to keys that only the other schema names, which a merge would free from it. */
function governsOthersKeys(schema: JsonSchema, other: JsonSchema): boolean {
  if ((schema.additionalProperties ?? true) === true) return false
  return Object.keys(other.properties ?? {}).some((name) => !Object.hasOwn(Object(schema.properties), name))
}

function mergeKeyword(keyword: string, left: Json, right: Json): Json | undefined {
  if (keyword === 'properties' && isObject(left) && isObject(right)) {
    const shared = Object.entries(right).map(([name, schema]): [string, Json] => [
      name,
      Object.hasOwn(left, name) ? { allOf: [left[name] as Json, schema] } : schema,
    ])
    return { ...left, ...Object.fromEntries(shared) }
  }
  if (keyword === 'required') return [...new Set([left, right].flat())]
  if (keyword === 'type') {
    const allowed = new Set([right].flat())
    const common = [left].flat().filter((type) => allowed.has(type))
    return common.length > 0 ? common : undefined
  }
  return ANNOTATIONS.includes(keyword) || isDeepStrictEqual(left, right) ? left : undefined
}
