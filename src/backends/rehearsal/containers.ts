import type { Json } from '../../contract/json.js'
import { boundsOf, dependenciesOf, listOf, numbersAt, ofItem, recordOf, tupleOf } from './document.js'
import { type Draft, SERIALS } from './draft.js'
import { isSame } from './fits.js'
import { isBestEmpty } from './gates.js'

const TRIES_AT_A_NEW_ITEM = 30

/** Not empty, where it may hold anything: an empty list would leave the rest of a script unrehearsed. */
export function makeArray(draft: Draft): Json[] {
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
export function makeObject(draft: Draft): Json {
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
