import { unescape as percentDecode } from 'node:querystring'
import { isDeepStrictEqual } from 'node:util'
import { isObject } from '../../../common/json.js'
import type { Json, JsonSchema } from '../../../contract/json.js'
import {
  jsonType,
  listedValues,
  NotStrict,
  OTHERS_KEY,
  optionsOf,
  type ScalarType,
  type Shape,
  type ShapeField,
  wireKeys,
  wireType,
} from './shape.js'

// These can call for keys or items that `properties` and `items` do not name, so a closed form might admit no valid answer.
const OPAQUE = [
  ...['not', 'if', 'dependencies', 'dependentRequired', 'dependentSchemas', 'patternProperties', 'minProperties'],
  ...['maxProperties', 'unevaluatedProperties', 'unevaluatedItems', 'prefixItems', 'contains'],
]
const NUMERIC = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf']
/** What a keyword says of a schema that names no type. */
const IMPLIED_TYPES = {
  object: ['properties', 'required', 'additionalProperties'],
  array: ['items', 'minItems', 'maxItems'],
  string: ['pattern', 'format', 'minLength', 'maxLength'],
  number: NUMERIC,
}
// Providers refuse some of these, or some of their values. The model reads them as words, and Cordon enforces them.
const AS_WORDS = ['pattern', 'format', 'minLength', 'maxLength', 'uniqueItems', 'propertyNames', 'default']

const MAX_DEPTH = 48
/** Characters of schema looked at in all, which bounds the time that references can multiply. */
const MAX_WORK = 2_000_000

/** The shape of a script's schema, with references inlined. Throws `NotStrict` for one that recurs or grows too large. */
export function readShape(root: JsonSchema): Shape {
  let work = 0

  function read(node: Json | undefined, depth: number): Shape {
    const schema = node === undefined || node === true ? {} : isObject(node) ? node : { not: {} }
    work += 200 + JSON.stringify(schema).length
    if (depth > MAX_DEPTH || work > MAX_WORK) throw new NotStrict()
    const shape = readComposed(schema, depth + 1)
    if (shape) return shape
    // The model sees this part alone, so it could not follow a reference out of it.
    if (/"\$(ref|dynamicRef|recursiveRef)":/.test(JSON.stringify(schema))) throw new NotStrict()
    return { kind: 'text', schema, notes: [] }
  }

  function readComposed(schema: JsonSchema, depth: number): Shape | undefined {
    if ('$id' in schema || '$dynamicRef' in schema || '$recursiveRef' in schema) throw new NotStrict()
    if (OPAQUE.some((keyword) => keyword in schema)) return undefined
    if (!['$ref', 'allOf', 'anyOf', 'oneOf'].some((keyword) => keyword in schema)) return readPlain(schema, depth)
    const flat = flatten(schema, depth)
    if (!flat) return undefined
    const keyword = ['anyOf', 'oneOf'].find((name) => name in flat)
    if (!keyword) return read(flat, depth)
    const { [keyword]: branches, description, title, ...rest } = flat
    const options: Shape[] = []
    for (const branch of listOf(branches).filter((branch) => branch !== false)) {
      options.push(read(Object.keys(rest).length > 0 ? { allOf: [rest, branch] } : branch, depth))
    }
    // Where exactly one branch may hold, a key's presence can decide, and the wire always has every key.
    const decidedByPresence = keyword === 'oneOf' && 'properties' in rest
    return decidedByPresence ? undefined : unionOf(options, notesOf(flat))
  }

  /** The schema with its `$ref` and `allOf` merged in. */
  function flatten(node: Json | undefined, depth: number): JsonSchema | undefined {
    if (!isObject(node)) return node === true ? {} : undefined
    work += 200 + JSON.stringify(node).length
    if (depth > MAX_DEPTH || work > MAX_WORK) throw new NotStrict()
    const { $ref, allOf, ...own } = node
    let merged: JsonSchema | undefined = own
    for (const part of [...($ref === undefined ? [] : [follow(root, $ref)]), ...listOf(allOf)]) {
      const flat = flatten(part, depth + 1)
      merged = flat && mergeSchemas(merged, flat)
      if (!merged) return undefined
      work += JSON.stringify(merged).length
    }
    return merged
  }

  function readPlain(schema: JsonSchema, depth: number): Shape | undefined {
    const declared =
      schema.type === undefined ? undefined : [schema.type, schema.nullable === true ? 'null' : []].flat()
    const values = 'const' in schema ? [schema.const as Json] : Array.isArray(schema.enum) ? schema.enum : undefined
    if (values) return readListed(values, declared, schema)
    const implied = Object.entries(IMPLIED_TYPES).filter(([, keywords]) => keywords.some((name) => name in schema))
    const options = (declared ?? implied.map(([type]) => type)).map((type) => readTyped(type, schema, depth))
    return options.every((option) => option !== undefined) ? unionOf(options, notesOf(schema)) : undefined
  }

  function readTyped(type: Json, schema: JsonSchema, depth: number): Shape | undefined {
    if (type === 'object') return readObject(schema, depth)
    if (type === 'array') {
      if (Array.isArray(schema.items) || schema.items === false) return undefined
      return {
        kind: 'array',
        items: read(schema.items, depth),
        keywords: pick(schema, ['minItems', 'maxItems']),
        notes: [],
      }
    }
    const keywords = type === 'number' || type === 'integer' ? pick(schema, NUMERIC) : {}
    return { kind: 'scalar', type: type as ScalarType, keywords, notes: [] }
  }

  function readObject(schema: JsonSchema, depth: number): Shape | undefined {
    const properties = new Map(Object.entries(isObject(schema.properties) ? schema.properties : {}))
    const required = new Set(listOf(schema.required) as string[])
    const extra = schema.additionalProperties
    const fields = [...new Set([...properties.keys(), ...required])]
      .filter((name) => properties.get(name) !== false || required.has(name))
      .map(
        (name): ShapeField => ({
          name,
          required: required.has(name),
          shape: read(properties.get(name) ?? extra, depth),
        }),
      )
    // An object that names its keys and merely fails to forbid others is closed: its author wants those keys.
    const others = isObject(extra) || extra === true ? read(extra, depth) : undefined
    if (properties.size === 0 && extra !== false) {
      if (!others || others.kind === 'text') return undefined
      if (fields.length === 0) return { kind: 'map', values: others, notes: [] }
    }
    if (!isObject(extra) || Object.keys(extra).length === 0) return { kind: 'object', fields, notes: [] }
    return fields.some(({ name }) => name === OTHERS_KEY) ? undefined : { kind: 'object', fields, others, notes: [] }
  }

  const { $schema, $id, $defs, definitions, ...body } = root
  return read(body, 0)
}

function readListed(values: Json[], declared: Json[] | undefined, schema: JsonSchema): Shape | undefined {
  const fits = (value: Json): boolean =>
    !declared || declared.includes(jsonType(value)) || (Number.isInteger(value) && declared.includes('integer'))
  const allowed = values.filter(fits)
  const types = [...new Set(allowed.map(jsonType))]
  if (types.includes('object') || types.includes('array')) return undefined
  const options = types.map((type): Shape => {
    const values = type === 'null' ? undefined : allowed.filter((value) => jsonType(value) === type)
    return { kind: 'scalar', type: type as ScalarType, values, keywords: {}, notes: [] }
  })
  return unionOf(options, notesOf(schema))
}

/** What a JSON pointer into the same schema names. Any other reference ends the attempt. */
function follow(root: JsonSchema, reference: Json): Json {
  if (typeof reference !== 'string' || !reference.startsWith('#/')) throw new NotStrict()
  let node: Json = root
  for (const step of reference.slice(2).split('/')) {
    const name = percentDecode(step).replaceAll('~1', '/').replaceAll('~0', '~')
    if (typeof node !== 'object' || node === null || !Object.hasOwn(node, name)) throw new NotStrict()
    node = (node as JsonSchema)[name] as Json
  }
  return node
}

function notesOf(schema: JsonSchema): string[] {
  const rules = pick(schema, AS_WORDS)
  const words = [schema.description ?? schema.title].filter((text) => typeof text === 'string')
  return Object.keys(rules).length > 0 ? [...words, `JSON Schema rules: ${JSON.stringify(rules)}`] : words
}

function pick(schema: JsonSchema, keywords: readonly string[]): JsonSchema {
  return Object.fromEntries(keywords.filter((name) => name in schema).map((name) => [name, schema[name] as Json]))
}

function listOf(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : []
}

const ANNOTATIONS = ['description', 'title', 'default', 'examples', '$comment']

/** One schema that asks for all that two do, or `undefined` when they cannot be written as one. */
function mergeSchemas(left: JsonSchema, right: JsonSchema): JsonSchema | undefined {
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

// Each option is compared with every other, and a value with every option.
const MAX_OPTIONS = 64

/** One shape for a choice among several, or `undefined` when an answer would not show which was chosen. */
function unionOf(choices: readonly Shape[], notes: string[]): Shape | undefined {
  const options = choices.flatMap(optionsOf)
  const [first] = options
  if (!first || options.length > MAX_OPTIONS) return undefined
  if (options.length === 1) return { ...first, notes: [...notes, ...first.notes] }
  const distinct = options.every((option, at) => options.slice(0, at).every((other) => toldApart(option, other)))
  const inner = choices.flatMap((choice) => (choice.kind === 'union' ? choice.notes : []))
  return distinct ? { kind: 'union', options, notes: [...notes, ...inner] } : undefined
}

function toldApart(left: Shape, right: Shape): boolean {
  if (wireType(left) !== wireType(right)) return true
  // Scalars come back as they are, whichever option they belong to.
  if (left.kind === 'scalar' && right.kind === 'scalar') return true
  if (left.kind !== 'object' || right.kind !== 'object') return false
  const keys = new Set(wireKeys(left))
  const otherKeys = wireKeys(right)
  if (keys.size !== otherKeys.length || otherKeys.some((key) => !keys.has(key))) return true
  const tags = new Map(left.fields.map((field) => [field.name, listedValues(field)]))
  return right.fields.some((field) => {
    const [ours, theirs] = [tags.get(field.name), listedValues(field)]
    if (!ours || !theirs) return false
    const taken = new Set(ours)
    return !theirs.some((value) => taken.has(value))
  })
}
