import { listedValues, optionsOf, type Shape, wireKeys, wireType } from './shape.js'

// Each option is compared with every other, and a value with every option.
const MAX_OPTIONS = 64

/** One shape for a choice among several, or `undefined` when an answer would not show which was chosen. */
export function unionOf(choices: readonly Shape[], notes: string[]): Shape | undefined {
  const options = choices.flatMap(optionsOf)
  const [first] = options
  if (!first || options.length > MAX_OPTIONS) return undefined
  if (options.length === 1) return { ...first, notes: [...notes, ...first.notes] }
  const distinct = options.every((option, at) => options.slice(0, at).every((other) => toldApart(option, other)))
  const inner = choices.flatMap((choice) => (choice.kind === 'union' ? choice.notes : []))
  return distinct ? { kind: 'union', options, notes: [...notes, ...inner] } : undefined
}

function toldApart(left: Shape, right: Shape): boolean {
  if (wireType(left) !== wireType(right)) return true
  // Scalars come back as they are, whichever option they belong to.
  if (left.kind === 'scalar' && right.kind === 'scalar') return true
  if (left.kind !== 'object' || right.kind !== 'object') return false
  const keys = new Set(wireKeys(left))
  const otherKeys = wireKeys(right)
  if (keys.size !== otherKeys.length || otherKeys.some((key) => !keys.has(key))) return true
  const tags = new Map(left.fields.map((field) => [field.name, listedValues(field)]))
  return right.fields.some((field) => {
    const [ours, theirs] = [tags.get(field.name), listedValues(field)]
    if (!ours || !theirs) return false
    const taken = new Set(ours)
    return !theirs.some((value) => taken.has(value))
  })
}
