import { unescape as percentDecode } from 'node:querystring'
import { isObject } from '../../common/json.js'
import type { Json, JsonSchema } from '../../contract/json.js'
import { Effort } from './effort.js'
import { Pattern } from './pattern.js'

/** One whole schema: what its parts refer to, and the work that may still be spent on it. */
export class SchemaDocument {
  readonly effort = new Effort()
  readonly #patterns = new Map<string, Pattern>()
  #named?: Map<string, JsonSchema>

  constructor(readonly root: JsonSchema) {}

  pattern(source: string): Pattern {
    const pattern = this.#patterns.get(source) ?? new Pattern(source, this.effort)
    this.#patterns.set(source, pattern)
    return pattern
  }

  /** Pays for one visit to `schema`, which reads each of its lists. */
  visit(schema: JsonSchema): void {
    const lists = Object.values(schema).filter((value) => typeof value === 'object' && value !== null)
    this.effort.spend(lists.reduce<number>((sum, list) => sum + Object.keys(list).length, lists.length) / 10)
  }

  /** The schemas that apply wherever `schema` does: what it refers to, and its `allOf`. Nothing is fetched. */
  companions(schema: JsonSchema): Json[] {
    const references = [schema.$ref, schema.$dynamicRef].filter((reference) => typeof reference === 'string')
    return [...references.map((reference) => this.#resolve(reference)), ...listOf(schema.allOf)]
  }

  /** The schemas that `schema` sets for one property. */
  ofProperty(schema: JsonSchema, key: string): Json[] {
    const found = Object.entries(recordOf(schema.patternProperties))
      .filter(([pattern]) => this.pattern(pattern).matches(key))
      .map(([, property]) => property)
    const declared = recordOf(schema.properties)
    if (Object.hasOwn(declared, key)) found.push(declared[key] as Json)
    return found.length > 0 ? found : [schema.additionalProperties ?? true]
  }

  #resolve(reference: string): Json {
    this.effort.spend(reference.length >> 4)
    const [address = '', fragment = ''] = reference.split('#')
    if (fragment !== '' && !fragment.startsWith('/')) return this.#find(`#${fragment}`) ?? true
    let target: Json | undefined = address === '' ? this.root : this.#find(address)
    for (const step of fragment.split('/').slice(1)) {
      const key = percentDecode(step).replaceAll('~1', '/').replaceAll('~0', '~')
      const holder: object = (typeof target === 'object' && target) || {}
      target = Object.hasOwn(holder, key) ? (holder as JsonSchema)[key] : undefined
    }
    return target ?? true
  }

  #find(name: string): JsonSchema | undefined {
    if (!this.#named) {
      this.#named = new Map()
      const pending: Json[] = [this.root]
      for (const node of pending) {
        if (typeof node !== 'object' || node === null) continue
        for (const child of Object.values(node)) pending.push(child)
        if (!isObject(node)) continue
        const anchor = node.$anchor ?? node.$dynamicAnchor
        if (typeof anchor === 'string') this.#named.set(`#${anchor}`, node)
        if (typeof node.$id === 'string') this.#named.set(lastSegment(node.$id), node)
      }
    }
    return this.#named.get(lastSegment(name))
  }
}

/** The schema that `schema` sets for one place in an array, in draft 7's words or 2020-12's. */
export function ofItem(schema: JsonSchema, index: number): Json {
  const rest = Array.isArray(schema.items) ? schema.additionalItems : schema.items
  return tupleOf(schema)[index] ?? rest ?? true
}

export function tupleOf(schema: JsonSchema): Json[] {
  return listOf(schema.prefixItems ?? schema.items)
}

/** What the presence of a key brings with it, as `[key, schema]`. */
export function dependenciesOf(schema: JsonSchema): [string, Json][] {
  return [schema.dependencies, schema.dependentRequired, schema.dependentSchemas]
    .flatMap((dependencies) => Object.entries(recordOf(dependencies)))
    .map(([key, needs]) => [key, Array.isArray(needs) ? { required: needs } : needs])
}

/** The types that a schema allows, or `undefined` for all. */
export function typesOf(schema: JsonSchema): Json[] | undefined {
  return schema.type === undefined ? undefined : [schema.type, schema.nullable === true ? 'null' : []].flat()
}

/** The tightest bounds that these schemas set, such as by `minItems` and `maxItems`. */
export function boundsOf(parts: JsonSchema[], lowKey: string, highKey: string, floor = 0): [low: number, high: number] {
  return [
    numbersAt(parts, lowKey).reduce((a, b) => Math.max(a, b), floor),
    numbersAt(parts, highKey).reduce((a, b) => Math.min(a, b), Number.POSITIVE_INFINITY),
  ]
}

export function numbersAt(parts: JsonSchema[], key: string): number[] {
  return parts.map((part) => part[key]).filter((value) => typeof value === 'number')
}

export function listOf(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : []
}

export function recordOf(value: Json | undefined): JsonSchema {
  return isObject(value) ? value : {}
}

function lastSegment(id: string): string {
  return id.slice(id.lastIndexOf('/') + 1).replace(/#$/, '')
}
