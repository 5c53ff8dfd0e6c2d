import { isObject, jsonShape } from '../../../common/json.js'
import { tried } from '../../../common/peek.js'
import { SIZES } from '../../../common/sizes.js'
import type { Json, JsonSchema } from '../../../contract/json.js'
import { allowsNull, jsonType, listedValues, OTHERS_KEY, type Shape, wireKeys, wireType } from './shape.js'

/** JSON text as a value, or `undefined` when it is none, or nests too deeply to be written out again. */
export function parseAnswer(text: string): Json | undefined {
  return jsonShape(text).depth > SIZES.jsonDepth ? undefined : tried(() => JSON.parse(text))
}

/** A value in the script's own terms. What does not have the expected form is left for validation to judge. */
export function restoreValue(shape: Shape, value: Json): Json {
  switch (shape.kind) {
    case 'scalar':
      return value
    case 'text': {
      const parsed = typeof value === 'string' ? parseAnswer(value) : undefined
      return parsed === undefined ? value : parsed
    }
    case 'array':
      return Array.isArray(value) ? value.map((item) => restoreValue(shape.items, item)) : value
    case 'map':
      return restoreEntries(shape.values, value) ?? value
    case 'object':
      return isObject(value) ? restoreObject(shape, value) : value
    case 'union': {
      const candidates = shape.options.filter((option) => wireType(option) === jsonType(value))
      const chosen = candidates.length === 1 ? candidates[0] : candidates.find((option) => isOption(option, value))
      return chosen ? restoreValue(chosen, value) : value
    }
  }
}

function restoreObject(shape: Shape & { kind: 'object' }, value: JsonSchema): JsonSchema {
  const restored = new Map(Object.entries(value))
  for (const { name, shape: field, required } of shape.fields) {
    const given = restored.get(name)
    if (given === null && !required && !allowsNull(field)) restored.delete(name)
    else if (given !== undefined) restored.set(name, restoreValue(field, given))
  }
  const others = shape.others && restoreEntries(shape.others, restored.get(OTHERS_KEY))
  if (others) {
    restored.delete(OTHERS_KEY)
    const named = new Set(shape.fields.map(({ name }) => name))
    for (const [key, other] of Object.entries(others)) if (!named.has(key)) restored.set(key, other)
  }
  return Object.fromEntries(restored)
}

function restoreEntries(values: Shape, list: Json | undefined): JsonSchema | undefined {
  const isEntry = (entry: Json): entry is { key: string; value: Json } =>
    isObject(entry) && typeof entry.key === 'string' && 'value' in entry
  if (!Array.isArray(list) || !list.every(isEntry)) return undefined
  return Object.fromEntries(list.map(({ key, value }) => [key, restoreValue(values, value)]))
}

function isOption(option: Shape, value: Json): boolean {
  if (option.kind !== 'object' || !isObject(value)) return false
  return (
    option.fields.every(
      (field) => Object.hasOwn(value, field.name) && (listedValues(field)?.includes(value[field.name] as Json) ?? true),
    ) &&
    wireKeys(option).length === Object.keys(value).length &&
    (!option.others || OTHERS_KEY in value)
  )
}
