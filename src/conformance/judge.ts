import { isDeepStrictEqual } from 'node:util'
import { isObject } from '../common/json.js'
import { clip } from '../common/text.js'
import type { Json } from '../contract/json.js'
import type { Expectation } from './case.js'
import type { Call, End } from './protocol.js'

/** What the runner saw of one run. */
export interface Observation {
  /** The adapter's last message, or `killed` when the case had the engine killed. */
  end: End | { status: 'killed'; [field: string]: unknown }
  /** One for each try, in the order that they came. */
  calls: Call[]
  /** The prompts of the calls that the engine gave up. */
  cancelled: string[]
  /** The most calls that were open at once. */
  peak: number
}

const show = (value: unknown): string => clip(JSON.stringify(value) ?? 'nothing', 400)

/** Each way in which a run was not as its case expects. Empty for a pass. */
export function judge(expected: Expectation, { end, calls, cancelled, peak }: Observation): string[] {
  const differences: string[] = []
  const differ = (what: string, wanted: unknown, got: unknown): void => {
    differences.push(`${what}: expected ${show(wanted)}, got ${show(got)}`)
  }
  const compare = (what: string, pattern: Json | undefined, actual: unknown, loose = false): void => {
    if (pattern !== undefined && !matches(pattern, actual, loose)) differ(what, pattern, actual)
  }

  if (matches(expected.status, end.status)) {
    compare('result', expected.result, end.result ?? null)
    compare('error', expected.error, end.error, true)
    compare('logs', expected.logs, end.logs)
    compare('report', expected.report, end.report, true)
  } else {
    const detail = end.status === 'completed' ? end.result : end.error
    differences.push(`status: expected ${show(expected.status)}, got "${end.status}" with ${show(detail)}`)
  }

  const prompts = calls.map((call) => call.prompt)
  if (!Array.isArray(expected.calls)) compare('number of calls', expected.calls, calls.length)
  else if (!matchesInOrder(expected.calls, prompts)) {
    const asWritten = expected.calls.map((group) => (group.length === 1 ? group[0] : group))
    differ('calls', asWritten, prompts)
  }

  for (const [prompt, patterns] of Object.entries(expected.requests)) {
    const tries = calls.filter((call) => call.prompt === prompt)
    for (const [index, pattern] of patterns.entries()) {
      compare(`try ${index + 1} of ${show(prompt)}`, pattern, tries[index], true)
    }
  }
  compare('cancelled calls', expected.cancelled?.toSorted(), cancelled.toSorted())
  compare('most calls at once', expected.peak, peak)
  return differences
}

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
