import { isObject } from '../../common/json.js'
import type { Json, JsonSchema } from '../../contract/json.js'
import type { Dice } from './dice.js'
import {
  boundsOf,
  dependenciesOf,
  listOf,
  numbersAt,
  ofItem,
  recordOf,
  SchemaDocument,
  tupleOf,
  typesOf,
} from './document.js'
import { type Draft, type Place, SERIALS } from './draft.js'
import { OutOfEffort } from './effort.js'
import { fits, isSame } from './fits.js'
import { hopefulChoices, isBestEmpty, makeBoolean } from './gates.js'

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

const TRIES_AT_A_NEW_ITEM = 30

/** Not empty, where it may hold anything: an empty list would leave the rest of a script unrehearsed. */
function makeArray(draft: Draft): Json[] {
  const { parts, place, attempt, dice, document } = draft
  const [fewest, most] = boundsOf(parts, 'minItems', 'maxItems')
  const contained = parts.flatMap((part) => {
    const times = part.contains === undefined ? 0 : (numbersAt([part], 'minContains')[0] ?? 1)
    document.effort.spend(times)
    return Array.from({ length: times }, () => part.contains as Json)
  })
  const tuple = parts.reduce((longest, part) => Math.max(longest, tupleOf(part).length), 0)
  const natural = tuple || (place.depth < 2 ? dice.between(2, 3) : dice.between(1, 2))
  const wanted = draft.sparse || isBestEmpty(draft) ? 0 : attempt < 2 ? natural : dice.between(0, tuple + 3)
  const length = Math.min(most, Math.max(fewest, contained.length, wanted))
  document.effort.spend(length)

  const unique = parts.some((part) => part.uniqueItems === true)
  const firstContained = dice.between(0, length - contained.length)
  const firstSerial = dice.between(0, SERIALS - 1)
  const items: Json[] = []
  while (items.length < length) {
    const at = items.length
    const schemas = [...parts.map((part) => ofItem(part, at)), contained[at - firstContained] ?? true]
    const isTaken = (item: Json): boolean => items.some((other) => isSame(item, other, document))
    let item = draft.inner(schemas, { serial: ((firstSerial + at) % Math.max(SERIALS, length)) + 1 })
    // Distinct items are the natural answer even where the schema does not insist on them.
    const tries = unique ? TRIES_AT_A_NEW_ITEM : at < 3 && typeof item === 'string' ? 3 : 0
    for (let again = 1; again <= tries && item !== undefined && isTaken(item); again++) {
      const others = typeof item === 'object' || !unique ? true : { not: { enum: items } }
      item = draft.inner([...schemas, others], { serial: length + at + again })
    }
    if (item === undefined || (unique && isTaken(item))) break
    items.push(item)
  }
  return items
}

/** With its optional keys too, where they fit. */
function makeObject(draft: Draft): Json {
  const { parts, attempt, dice, document } = draft
  const [fewest, most] = boundsOf(parts, 'minProperties', 'maxProperties')
  const fields = new Map<string, Json>()
  const dependencies = parts.flatMap(dependenciesOf)
  const add = (key: string): void => {
    document.effort.spend(parts.length + dependencies.length + key.length / 20)
    if (fields.has(key)) return
    const schemas = parts.flatMap((part) => document.ofProperty(part, key))
    const value = draft.inner(schemas, { name: key })
    if (value === undefined) return
    fields.set(key, value)
    const needed = dependencies.flatMap(([present, needs]) => (present === key ? listOf(recordOf(needs).required) : []))
    for (const other of needed) document.effort.nested(() => add(String(other)))
  }

  const declared = parts.flatMap((part) => Object.keys(recordOf(part.properties)))
  for (const key of parts.flatMap((part) => listOf(part.required))) add(String(key))
  for (const key of declared) {
    const wanted = !draft.sparse && (attempt < 2 || dice.flip())
    if (fields.size < most && (wanted || fields.size < fewest)) add(key)
  }

  const patterns = parts.flatMap((part) => Object.keys(recordOf(part.patternProperties)))
  const isMap = declared.length === 0 && (patterns.length > 0 || parts.some((part) => part.additionalProperties))
  const size = Math.min(most, Math.max(fewest, isMap && !draft.sparse && attempt < 2 ? 2 : 0))
  for (let serial = 1; fields.size < size && serial <= 2 * size + 8; serial++) {
    const shape: Json = patterns.length > 0 ? { pattern: dice.pick(patterns) as string } : true
    const rules = [{ type: 'string' }, shape, ...parts.map((part) => part.propertyNames ?? true)]
    const key = draft.inner(rules, { name: 'key', serial })
    if (typeof key === 'string') add(key)
  }
  const order = new Set([...declared.filter((key) => fields.has(key)), ...fields.keys()])
  return Object.fromEntries([...order].map((key) => [key, fields.get(key) as Json]))
}

const twoDigits = (n: number, wrap: number): string => String(((n - 1) % wrap) + 1).padStart(2, '0')

const FORMATS = new Map<unknown, (n: number) => string>(
  Object.entries<(n: number) => string>({
    date: (n) => `2001-01-${twoDigits(n, 28)}`,
    time: (n) => `12:${twoDigits(n, 59)}:00Z`,
    'date-time': (n) => `2001-01-${twoDigits(n, 28)}T12:00:00Z`,
    duration: (n) => `P${n}D`,
    email: (n) => `made-up-${n}@example.invalid`,
    hostname: (n) => `made-up-${n}.invalid`,
    ipv4: (n) => `192.0.2.${n % 256}`,
    ipv6: (n) => `2001:db8::${n % 10_000}`,
    uri: (n) => `https://made-up.invalid/${n}`,
    url: (n) => `https://made-up.invalid/${n}`,
    iri: (n) => `https://made-up.invalid/${n}`,
    uuid: (n) => `00000000-0000-4000-8000-${String(n).padStart(12, '0')}`,
    'json-pointer': (n) => `/made-up/${n}`,
  }),
)

/** Says that it is made up, wherever the schema leaves room. */
function makeString({ parts, place, attempt, dice, document }: Draft): string {
  const [shortest, longest] = boundsOf(parts, 'minLength', 'maxLength')
  document.effort.spend(shortest / 20)
  const serial = attempt === 0 ? place.serial : dice.between(1, 99)
  const format = parts.map((part) => FORMATS.get(part.format)).find(Boolean)
  const { mark } = place
  const words = `made-up-${place.name.replace(/\W+/g, '-').slice(0, 40)}-${serial}`
  const plain =
    format?.(serial).replace('made-up', mark ? `made-up-${mark}` : '$&') ?? (mark ? `${mark}-${words}-${mark}` : words)
  const patterns = parts.map((part) => part.pattern).filter((pattern) => typeof pattern === 'string')
  if (attempt === 0 || patterns.length === 0) {
    return plain.slice(Math.max(0, plain.length - longest)).padEnd(shortest, 'x')
  }
  const stretch = dice.pick([0, 1, 3, 6, shortest, shortest * 2]) as number
  const sample = (pattern: string): string => document.pattern(pattern).sample(dice, Math.min(stretch, longest))
  const text = dice.flip() ? patterns.map(sample).join('') : sample(dice.pick(patterns) as string)
  // A pattern need not span the string, so filler on one side may reach the least length.
  return dice.pick([
    text.padEnd(shortest, 'x'),
    text.padStart(shortest, 'x'),
    text + plain.slice(0, shortest),
  ]) as string
}

function makeNumber({ parts, place, attempt, dice }: Draft, whole: boolean): number {
  const [minimum, maximum] = boundsOf(parts, 'minimum', 'maximum', Number.NEGATIVE_INFINITY)
  const [above, below] = boundsOf(parts, 'exclusiveMinimum', 'exclusiveMaximum', Number.NEGATIVE_INFINITY)
  const [low, high] = [Math.max(minimum, above), Math.min(maximum, below)]
  const multiples = [...new Set(numbersAt(parts, 'multipleOf'))]
  const isFree = !whole && multiples.length === 0
  const fractional = isFree && high - low <= 2
  if (fractional && attempt > 1) return low + (high - low) / dice.between(2, 9)
  // A `not` or a `oneOf` may rule out whole numbers.
  const step = fractional ? 0.01 : isFree && attempt > 1 ? 0.25 : stepOf(multiples, whole, attempt)
  const first = Math.ceil(low / step) + (Math.ceil(low / step) * step <= above ? 1 : 0)
  const last = Math.floor(high / step) - (Math.floor(high / step) * step >= below ? 1 : 0)
  const wanted = attempt === 0 ? place.serial : dice.between(-3, 10 * attempt)
  // A range such as a score's is tried all over. An open one stays small, as it may be a count of things to do.
  let times = Math.min(Math.max(wanted, first), last)
  if (last - first <= 1000) times = dice.between(first, last)
  else if (times !== wanted) times += times === first ? Math.abs(wanted) : -Math.abs(wanted)
  // Rounded, 3 × 0.1 reads well; unrounded, it may be what divides exactly.
  return (
    (attempt % 2 === 0 && !Number.isInteger(times * step) ? Number((times * step).toPrecision(12)) : times * step) + 0
  )
}

/** A number whose multiples are likely to be multiples of all of these. */
function stepOf(multiples: number[], whole: boolean, attempt: number): number {
  const largest = multiples.reduce((a, b) => Math.max(a, b), multiples.length === 0 ? 1 : 0)
  const divisors = whole ? [...multiples.slice(0, 8), 1] : multiples.slice(0, 8)
  for (let times = 1; times <= 100; times++) {
    if (divisors.every((divisor) => Number.isInteger((largest * times) / divisor))) return largest * times
  }
  return attempt % 2 === 0 ? divisors.reduce((a, b) => a * b) : 1
}
