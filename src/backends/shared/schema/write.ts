import type { Json, JsonSchema } from '../../../contract/json.js'
import { allowsNull, NotStrict, OTHERS_KEY, optionsOf, type Shape, type ShapeField } from './shape.js'

// OpenAI's documented limits for strict mode.
const MAX_NESTING = 10
const MAX_PROPERTIES = 5000
const MAX_ENUM_VALUES = 1000
const MAX_NAME_CHARACTERS = 120_000
const LONG_ENUM = { values: 250, characters: 15_000 }
// Inlined references repeat their descriptions, and each request carries them all.
const MAX_NOTE_CHARACTERS = 256 * 1024

const NULL: Shape = { kind: 'scalar', type: 'null', keywords: {}, notes: [] }
const KEY: Shape = { kind: 'scalar', type: 'string', keywords: {}, notes: [] }

/** The strict schema for a shape: every object closed, every key required. Throws `NotStrict` past a provider's limits. */
export function writeSchema(root: Shape, maxUnions: number): JsonSchema {
  const left = {
    properties: MAX_PROPERTIES,
    enumValues: MAX_ENUM_VALUES,
    names: MAX_NAME_CHARACTERS,
    notes: MAX_NOTE_CHARACTERS,
    unions: maxUnions,
  }

  function spend(allowance: keyof typeof left, amount: number): void {
    left[allowance] -= amount
    if (left[allowance] < 0) throw new NotStrict()
  }

  function write(shape: Shape, depth: number): JsonSchema {
    const description = [...shape.notes, ...encodingNote(shape)].join(' ')
    spend('notes', description.length)
    return { ...writeBody(shape, depth), ...(description !== '' && { description }) }
  }

  function writeBody(shape: Shape, depth: number): JsonSchema {
    switch (shape.kind) {
      case 'text':
        return { type: 'string' }
      case 'scalar':
        return { type: shape.type, ...shape.keywords, ...(shape.values && { enum: countEnum(shape.values) }) }
      case 'union':
        spend('unions', 1)
        return { anyOf: shape.options.map((option) => write(option, depth)) }
      case 'array':
        if (depth >= MAX_NESTING) throw new NotStrict()
        return { type: 'array', items: write(shape.items, depth + 1), ...shape.keywords }
      case 'map': {
        const entry = [required('key', KEY), required('value', shape.values)]
        return { type: 'array', items: writeObject(entry, depth + 1) }
      }
      case 'object': {
        const others =
          shape.others && required(OTHERS_KEY, { kind: 'map', values: shape.others, notes: ['Any other keys.'] })
        return writeObject(others ? [...shape.fields, others] : shape.fields, depth)
      }
    }
  }

  function writeObject(fields: ShapeField[], depth: number): JsonSchema {
    if (depth >= MAX_NESTING) throw new NotStrict()
    const names = fields.map(({ name }) => name)
    spend('properties', names.length)
    spend('names', names.join('').length)
    const properties = Object.fromEntries(fields.map((field) => [field.name, write(orNull(field), depth + 1)]))
    return { type: 'object', properties, required: names, additionalProperties: false }
  }

  function countEnum(values: Json[]): Json[] {
    const characters = values.join('').length
    if (values.length > LONG_ENUM.values && characters > LONG_ENUM.characters) throw new NotStrict()
    spend('enumValues', values.length)
    spend('names', characters)
    return values
  }

  return write(root, 0)
}

function required(name: string, shape: Shape): ShapeField {
  return { name, shape, required: true }
}

function orNull({ shape, required }: ShapeField): Shape {
  if (required || allowsNull(shape)) return shape
  const options = shape.kind === 'union' ? optionsOf(shape) : [{ ...shape, notes: [] }]
  return { kind: 'union', options: [...options, NULL], notes: [...shape.notes, 'Optional: null leaves it out.'] }
}

function encodingNote(shape: Shape): string[] {
  if (shape.kind === 'map') return ['A map, as a list of entries with distinct keys.']
  if (shape.kind !== 'text') return []
  const fits = Object.keys(shape.schema).length > 0 ? ` that fits this schema: ${JSON.stringify(shape.schema)}` : '.'
  return [`A JSON value, written out as JSON text in this string${fits}`]
}
