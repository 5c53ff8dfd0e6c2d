import type { Json, JsonSchema } from '../../../contract/json.js'

/** How a part of a script's schema travels to a strict provider and back. */
export type Shape = { notes: string[] } & (
  | { kind: 'scalar'; type: ScalarType; values?: Json[]; keywords: JsonSchema }
  | { kind: 'array'; items: Shape; keywords: JsonSchema }
  /** `others` describes the keys that `fields` does not name. They travel as a list of entries. */
  | { kind: 'object'; fields: ShapeField[]; others?: Shape }
  /** An object with no named keys. It travels as a list of entries. */
  | { kind: 'map'; values: Shape }
  /** No option is itself a union, and a value's outermost level tells which one it is. */
  | { kind: 'union'; options: Shape[] }
  /** What strict mode cannot describe travels as JSON inside a string. */
  | { kind: 'text'; schema: JsonSchema }
)

export type ScalarType = 'string' | 'number' | 'integer' | 'boolean' | 'null'

export interface ShapeField {
  name: string
  shape: Shape
  required: boolean
}

/** The key under which an object's unnamed keys travel. */
export const OTHERS_KEY = 'other_entries'

/** Thrown when a schema as a whole has no strict form. */
export class NotStrict extends Error {}

export function optionsOf(shape: Shape): Shape[] {
  return shape.kind === 'union' ? shape.options : [shape]
}

export function allowsNull(shape: Shape): boolean {
  return optionsOf(shape).some((option) => option.kind === 'scalar' && option.type === 'null')
}

export function jsonType(value: Json): string {
  return value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value
}

/** The JSON type that a shape has on the wire. */
export function wireType(shape: Shape): string {
  if (shape.kind === 'scalar') return shape.type === 'integer' ? 'number' : shape.type
  return shape.kind === 'text' ? 'string' : shape.kind === 'map' ? 'array' : shape.kind
}

export function wireKeys(shape: Shape & { kind: 'object' }): string[] {
  return [...shape.fields.map(({ name }) => name), ...(shape.others ? [OTHERS_KEY] : [])]
}

/** The few values that a field can have on the wire, when they are listed. */
export function listedValues({ shape, required }: ShapeField): Json[] | undefined {
  return required && shape.kind === 'scalar' ? shape.values : undefined
}
