// A server's input schema, rewritten so that every provider takes it: one that a provider refuses would fail every agent
// that is offered the tool. It only guides the model, since the server checks its own input, so what is in doubt is left out.

import { isObject } from '../../common/json.js'
import type { Json, JsonSchema } from '../../contract/json.js'

type Node = Record<string, Json>

const MAX_DEPTH = 24
const TYPES = ['string', 'number', 'integer', 'boolean', 'object', 'array', 'null']
const UNIONS = ['allOf', 'anyOf', 'oneOf'] as const

const isText = (value: Json): boolean => typeof value === 'string'
const isNumber = (value: Json): boolean => typeof value === 'number'
const isCount = (value: Json): boolean => Number.isInteger(value) && (value as number) >= 0
const all = (keys: string[], test: (value: Json) => boolean) => keys.map((key) => [key, test] as const)

/** The keywords that hold no schema, each with what draft 2020-12 asks of its value. */
const PLAIN = new Map([
  ...all(['title', 'description', 'format'], isText),
  ...all(['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum'], isNumber),
  ...all(['minLength', 'maxLength', 'minItems', 'maxItems'], isCount),
  ...all(['default', 'const'], () => true),
  ...all(['enum'], (value) => Array.isArray(value) && value.length > 0),
  // Providers' engines have neither look-around nor Unicode classes.
  ...all(['pattern'], (value) => isText(value) && !/\\[pP1-9]|\(\?[<=!]/.test(value as string)),
])

const objects = (value: Json | undefined): Node[] => [value ?? []].flat().filter(isObject)
const fields = (value: Json | undefined): [string, Json][] => (isObject(value) ? Object.entries(value) : [])

interface ToolSchema {
  schema: JsonSchema
  /** The model's input, under the server's own names. */
  restore(input: Record<string, unknown>): Record<string, unknown>
}

export function toolSchema(given: unknown): ToolSchema {
  const root: Node = isObject(given) ? given : {}
  const targetOf = (ref: Json | undefined): Node | undefined => {
    if (typeof ref !== 'string' || !/^#(\/|$)/.test(ref)) return undefined
    const steps = ref.split('/').slice(1)
    const found = steps.reduce<Json>((at, step) => Object(at)[step.replaceAll('~1', '/').replaceAll('~0', '~')], root)
    return isObject(found) ? found : undefined
  }
  // Each target of a reference is written once, under a name of ours.
  const names = new Map<Node, string>()
  const $defs: Node = {}

  function rewrite(node: Json | undefined, depth: number): Node {
    if (!isObject(node) || depth > MAX_DEPTH) return {}
    const inner = (child: Json | undefined): Node => rewrite(child, depth + 1)
    const out: Node = Object.fromEntries(Object.entries(node).filter(([key, value]) => PLAIN.get(key)?.(value)))
    const types = TYPES.filter((type) => [node.type].flat().includes(type))
    if (types.length > 0) out.type = types.length === 1 ? (types[0] as string) : types
    const target = targetOf(node.$ref)
    if (target && !names.has(target)) {
      names.set(target, `d${names.size}`)
      $defs[names.get(target) as string] = inner(target)
    }
    if (target) out.$ref = `#/$defs/${names.get(target)}`
    for (const key of UNIONS) if (objects(node[key]).length > 0) out[key] = objects(node[key]).map(inner)
    if (types.includes('array')) {
      const items = [...objects(node.prefixItems), ...objects(node.items)].map(inner)
      out.items = items.length > 1 ? { anyOf: items } : (items[0] ?? {})
    }
    if (isObject(node.properties)) {
      out.properties = Object.fromEntries(fields(node.properties).map(([key, child]) => [key, inner(child)]))
      const required = Object.keys(node.properties).filter((key) => [node.required].flat().includes(key))
      if (required.length > 0) out.required = required
    }
    const more = node.additionalProperties
    if (more !== undefined) out.additionalProperties = typeof more === 'boolean' ? more : inner(more)
    return out
  }

  // The root must be one object, so the properties of its branches are pooled.
  const properties = new Map<string, Json>()
  const required = new Set<Json>()
  const pooled = new Set<Node>()
  const pool = (node: Node, isCertain: boolean): void => {
    if (pooled.has(node) || pooled.size > 1000) return
    pooled.add(node)
    for (const [key, child] of fields(node.properties)) {
      const [earlier, next] = [properties.get(key), rewrite(child, 1)]
      const isNew = earlier === undefined || JSON.stringify(earlier) === JSON.stringify(next)
      properties.set(key, isNew ? next : { anyOf: [earlier, next] })
    }
    if (isCertain) for (const key of [node.required ?? []].flat()) required.add(key)
    for (const part of [...objects(targetOf(node.$ref)), ...objects(node.allOf)]) pool(part, isCertain)
    for (const branch of [...objects(node.anyOf), ...objects(node.oneOf)]) pool(branch, false)
  }
  pool(root, true)

  const own = new Map<string, string>()
  for (const key of properties.keys()) {
    let name = key.replace(/[^\w.-]/g, '_').slice(0, 64) || '_'
    for (let count = 2; name !== key && (properties.has(name) || own.has(name)); count++)
      name = `${name.slice(0, 58)}_${count}`
    own.set(name, key)
  }
  const schema: Node = {
    type: 'object',
    properties: Object.fromEntries([...own].map(([name, key]) => [name, properties.get(key) as Json])),
    required: [...own].flatMap(([name, key]) => (required.has(key) ? name : [])),
    ...(names.size > 0 && { $defs }),
  }
  return {
    schema,
    restore: (input) =>
      Object.fromEntries(Object.entries(input).map(([name, value]) => [own.get(name) ?? name, value])),
  }
}
