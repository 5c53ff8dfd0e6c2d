// What a model passes to a tool, read in the way that models really write it.
import * as z from 'zod'
import { isObject } from '../common/json.js'
import { CordonError } from '../contract/errors.js'
import type { Json, JsonSchema } from '../contract/json.js'

/** A schema as a tool declares it. Some providers refuse the `$schema` key. */
export function inputSchemaOf(schema: z.ZodType): JsonSchema & { type: 'object' } {
  const { $schema, ...rest } = z.toJSONSchema(schema)
  return rest as JsonSchema & { type: 'object' }
}

/** Many models fill a field that they do not mean with `null` or `''`, and Gemini CLI adds one of its own to every tool. */
function isMeant([name, value]: [string, unknown]): boolean {
  return value !== null && value !== '' && name !== 'wait_for_previous'
}

/** Throws `invalid-input`. An unknown field is a fault: it may be a misspelt `args`, without which the wrong work is paid for. */
export function readInput<Input>(schema: z.ZodType<Input>, given: unknown): Input {
  const meant = isObject(given) && Object.entries(given).filter(isMeant)
  const { data, error } = schema.safeParse(meant ? Object.fromEntries(meant) : (given ?? {}))
  if (!error) return data
  const faults = error.issues.map(({ path, message }) => [...path, message].join(': '))
  throw new CordonError('invalid-input', `The tool's input does not fit its schema. ${faults.join('; ')}.`)
}

/** How JSON begins, and prose such as `[urgent] review src` does not. */
const MEANT_AS_JSON = /^(\{\s*["']|\[\s*["'{[])/

/** Models send an object or an array as its JSON text. Other text stays text. Throws `invalid-args`. */
export function decodeArgs(args: unknown): Json | undefined {
  const text = typeof args === 'string' ? args.trim() : ''
  if (!/^[[{]/.test(text)) return args as Json | undefined
  try {
    return JSON.parse(text)
  } catch (error) {
    if (!MEANT_AS_JSON.test(text)) return args as string
    const mend = 'Mend it, or begin with a word if it is meant as text.'
    throw new CordonError('invalid-args', `args is not valid JSON: ${(error as Error).message}. ${mend}`)
  }
}
