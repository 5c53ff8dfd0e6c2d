import { isDeepStrictEqual } from 'node:util'
import { isObject } from '../common/json.js'
import type { Json } from '../contract/json.js'

const MATCHERS: Record<string, (operand: Json, actual: unknown, loose: boolean) => boolean> = {
  $oneOf: (choices, actual, loose) => Array.isArray(choices) && choices.some((it) => matches(it, actual, loose)),
  $includes: (part, actual, loose) =>
    Array.isArray(actual)
      ? actual.some((item) => matches(part, item, loose))
      : typeof actual === 'string' && typeof part === 'string' && actual.includes(part),
  $length: (length, actual) => typeof actual === 'string' && actual.length === length,
  $atMost: (most, actual) => typeof actual === 'number' && typeof most === 'number' && actual <= most,
}

/** Whether a value fits a case's pattern. A `loose` one lets objects have more keys, and takes a missing key as `null`. */
export function matches(pattern: Json, actual: unknown, loose = false): boolean {
  if (Array.isArray(pattern)) {
    if (!Array.isArray(actual) || actual.length !== pattern.length) return false
    return pattern.every((item, index) => matches(item, actual[index], loose))
  }
  if (!isObject(pattern)) return pattern === (loose ? (actual ?? null) : actual)
  const [first = '', operand = null] = Object.entries(pattern)[0] ?? []
  if (first.startsWith('$') && MATCHERS[first]) return MATCHERS[first](operand, actual, loose)
  if (!isObject(actual)) return false
  if (!loose && !isDeepStrictEqual(Object.keys(pattern).sort(), Object.keys(actual).sort())) return false
  return Object.entries(pattern).every(([key, field]) => matches(field, actual[key], loose))
}

/** Whether `prompts` are those of `groups`, group after group, in any order within each. */
export function matchesInOrder(groups: string[][], prompts: string[]): boolean {
  const rest = [...prompts]
  const fits = groups.every((group) => isDeepStrictEqual(rest.splice(0, group.length).sort(), group.toSorted()))
  return fits && rest.length === 0
}
