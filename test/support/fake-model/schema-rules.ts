import { Ajv2020 } from 'ajv/dist/2020.js'
import type { Wire } from './script.js'

function* subschemas(schema: Wire): Generator<Wire> {
  if (typeof schema !== 'object' || schema === null) return
  yield schema
  const named = ['properties', '$defs', 'definitions'].flatMap((key) => Object.values(schema[key] ?? {}))
  const listed = ['items', 'prefixItems', 'anyOf', 'allOf', 'oneOf'].flatMap((key) => schema[key] ?? [])
  for (const child of [...named, ...listed]) yield* subschemas(child)
}

function firstFault(schema: Wire, faultOf: (node: Wire) => string | undefined) {
  if (schema?.type !== 'object') return 'the root must have type "object"'
  return [...subschemas(schema)].map(faultOf).find(Boolean)
}

const isObject = (node: Wire) => [node.type].flat().includes('object')

function commonFault(node: Wire, unsupported: string[]) {
  const keyword = unsupported.find((key) => key in node)
  if (keyword) return `'${keyword}' is not permitted`
  if (isObject(node) && node.additionalProperties !== false) return "'additionalProperties' must be supplied and false"
}

const NOT_IN_OPENAI = [
  ...['allOf', 'oneOf', 'not', 'if', 'then', 'else', 'dependentRequired', 'dependentSchemas'],
  ...['patternProperties', 'propertyNames', 'minProperties', 'maxProperties', 'uniqueItems', 'contains'],
]

/** OpenAI's rules for a schema in strict mode. */
export function openAiStrictFault(schema: Wire) {
  return firstFault(schema, (node) => {
    if (!('type' in node || 'anyOf' in node || '$ref' in node)) return "schema must have a 'type' key"
    if ([node.type].flat().includes('array') && !node.items) return 'array schema missing items'
    const optional = Object.keys(node.properties ?? {}).find((key) => !node.required?.includes(key))
    if (optional !== undefined) return `'required' must include every key in properties. Missing '${optional}'`
    return commonFault(node, NOT_IN_OPENAI)
  })
}

const NOT_IN_ANTHROPIC = ['oneOf', 'minimum', 'maximum', 'multipleOf', 'minLength', 'maxLength', 'maxItems']

/** Anthropic's rules for an output format or a strict tool. */
export function anthropicStrictFault(schema: Wire) {
  return firstFault(schema, (node) => commonFault(node, NOT_IN_ANTHROPIC))
}

const ajv = new Ajv2020()

/** Anthropic's rules for any tool's input. */
export function anthropicToolFault(schema: Wire) {
  if (schema?.type !== 'object') return "input_schema.type: Input should be 'object'"
  if (schema.oneOf || schema.allOf || schema.anyOf) {
    return 'input_schema does not support oneOf, allOf, or anyOf at the top level'
  }
  if (Object.keys(schema.properties ?? {}).some((key) => !/^[a-zA-Z0-9_.-]{1,64}$/.test(key))) {
    return "Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'"
  }
  const { $schema: _dialect, ...rest } = schema
  if (!ajv.validateSchema(rest)) return 'JSON schema is invalid. It must match JSON Schema draft 2020-12'
}
