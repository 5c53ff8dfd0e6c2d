// Guards against paying an agent to try for a schema that nothing can satisfy. It is sound, not complete: when unsure,
// or out of steps, it passes the schema.

import { isObject } from '../../common/json.js'
import { SIZES } from '../../common/sizes.js'
import { type Inspect, type Keywords, TYPE_CHECKS, type TypeName } from './type-conflicts.js'

const STEPS = 20_000
const TYPES = Object.keys(TYPE_CHECKS) as TypeName[]

function isKeywords(schema: unknown): schema is Keywords {
  return isObject(schema)
}

function typeOf(value: unknown): TypeName {
  if (value === null) return 'null'
  if (Array.isArray(value)) return 'array'
  return Number.isInteger(value) ? 'integer' : (typeof value as TypeName)
}

function allowsType({ type, nullable }: Keywords, name: TypeName): boolean {
  const listed = type === undefined ? TYPES : [type].flat()
  return (
    listed.includes(name) || (name === 'integer' && listed.includes('number')) || (name === 'null' && nullable === true)
  )
}

function pointAt(root: unknown, ref: string): unknown {
  if (ref !== '#' && !ref.startsWith('#/')) return true
  const steps = ref
    .split('/')
    .slice(1)
    .map((step) => decodeURIComponent(step).replaceAll('~1', '/').replaceAll('~0', '~'))
  return steps.reduce((at, step) => (at as Record<string, unknown> | undefined)?.[step], root) ?? true
}

/** A listed value as keywords that only it meets, so that the checks on types apply to it. */
function pinned(value: unknown): Keywords {
  if (typeof value === 'number') return { minimum: value, maximum: value }
  if (typeof value === 'string') return { minLength: [...value].length, maxLength: [...value].length }
  return {}
}

function listedValues(parts: Keywords[]): unknown[] | undefined {
  const lists = parts.flatMap((part) => [...(part.enum ? [part.enum] : []), ...('const' in part ? [[part.const]] : [])])
  // Objects count as equal, since telling them apart would only find rarer conflicts.
  return lists[0]?.filter((value) => lists.every((list) => typeof value === 'object' || list.includes(value)))
}

export function whyUnsatisfiable(root: unknown): string | undefined {
  // A nested `$id` changes what `#` means.
  const followsRefs = !JSON.stringify({ ...(root as object), $id: undefined }).includes('"$id":')
  let steps = 0

  /** All that must hold at once, or `undefined` if one part forbids everything. */
  function gather(schemas: unknown[]): Keywords[] | undefined {
    const all = new Set(schemas)
    for (const schema of all) {
      if (schema === false) return undefined
      if (!isKeywords(schema)) continue
      if (schema.not === true || (isKeywords(schema.not) && Object.keys(schema.not).length === 0)) return undefined
      for (const part of schema.allOf ?? []) all.add(part)
      if (followsRefs && typeof schema.$ref === 'string') all.add(pointAt(root, schema.$ref))
    }
    return [...all].filter(isKeywords)
  }

  function inspect(schemas: unknown[], where: string, depth: number, chosen: unknown[] = []): string | undefined {
    if (++steps > STEPS) return undefined
    const subject = where || 'the answer'
    if (depth > SIZES.jsonDepth) return 'it requires itself without end'
    const parts = gather(schemas)
    if (!parts) return `${subject} must be present, and is forbidden`

    const choice = parts
      .flatMap((part) => [part.anyOf, part.oneOf])
      .find((branches) => branches && !chosen.includes(branches))
    if (choice)
      return unlessAnyPasses(choice, (branch) => inspect([...parts, branch], where, depth, [...chosen, choice]))

    const deeper: Inspect = (inner, step) => inspect(inner, `${where}/${step}`, depth + 1)
    const types = TYPES.filter((name) => parts.every((part) => allowsType(part, name)))
    const values = listedValues(parts)?.filter((value) => types.includes(typeOf(value)))
    if (types.length === 0) return `${subject} must be of types that exclude each other`
    if (values?.length === 0) return `${subject} has an enum or const with no value that fits`
    if (values)
      return unlessAnyPasses(values, (value) => TYPE_CHECKS[typeOf(value)]([...parts, pinned(value)], subject, deeper))
    return unlessAnyPasses(types, (name) => TYPE_CHECKS[name](parts, subject, deeper))
  }

  try {
    return inspect([root], '', 0)
  } catch {
    // Too deep for the stack, or a reference into something that is no schema.
    return undefined
  }
}

function unlessAnyPasses<Option>(options: Option[], why: (option: Option) => string | undefined): string | undefined {
  let first: string | undefined
  for (const option of options) {
    const reason = why(option)
    if (reason === undefined) return undefined
    first ??= reason
  }
  return first
}
