import type { Json, JsonSchema } from '../../contract/json.js'
import type { Dice } from './dice.js'
import type { SchemaDocument } from './document.js'

/** Where in the answer a value goes. */
export interface Place {
  /** The nearest property name. */
  name: string
  /** Shared by all the fields of one array item, so that items repeat as wholes and a script's de-duplication ends. */
  serial: number
  depth: number
  /** Goes at both ends of each string, where the schema leaves room, so that the answer can be followed. */
  mark?: string
}

/** One attempt at a value that fits all of `parts`. */
export interface Draft {
  /** Schemas that all apply, with their references followed and their choices made. */
  parts: JsonSchema[]
  place: Place
  /** From 0. The first attempt is the most natural one; later ones stray further. */
  attempt: number
  /** Leaves out all that is optional. */
  sparse: boolean
  dice: Dice
  document: SchemaDocument
  /** A value for a place inside this one, or `undefined` when none was found. */
  inner(schemas: Json[], place: Partial<Place>): Json | undefined
}

/** Serials run from 1 to this, unless an array needs more. */
export const SERIALS = 6
