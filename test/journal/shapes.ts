// Random workflows for the property test, and what each means, worked out without Cordon.
import fc from 'fast-check'

export const answerTo = (prompt) => `${prompt.length}${prompt.slice(0, 12)}`

/** There are few words, so equal calls are common. A call that does not `use` its input still waits for it. */
const call = fc.record({
  kind: fc.constant('call'),
  word: fc.constantFrom(...'abcdefgh'),
  uses: fc.boolean(),
  edit: fc.oneof({ arbitrary: fc.constant(''), weight: 6 }, fc.constantFrom('reword', 'remove', 'insert')),
})

const group = (part) =>
  fc.record({
    kind: fc.constantFrom('sequence', 'parallel', 'pipeline'),
    parts: fc.array(part, { minLength: 2, maxLength: 3 }),
    edit: fc.oneof({ arbitrary: fc.constant(''), weight: 6 }, fc.constantFrom('sequence', 'parallel')),
  })

const small = fc.oneof(call, group(call))
export const shapes = group(group(fc.oneof(small, call)))

export function edited(shape) {
  if (shape.kind !== 'call') return { ...shape, kind: shape.edit || shape.kind, parts: shape.parts.map(edited) }
  if (shape.edit === 'reword') return { ...shape, word: `${shape.word}!` }
  if (shape.edit === 'remove') return { kind: 'sequence', parts: [] }
  return shape.edit === 'insert' ? { kind: 'sequence', parts: [{ ...shape, word: 'new' }, shape] } : shape
}

/** The script logs each call that it makes and each result that it receives, by the call's place in the shape. */
export const scriptOf = (shape) => `
async function run({ kind, parts, word, uses }, place, input) {
  if (kind === 'call') {
    const prompt = uses ? word + input : word
    log(JSON.stringify({ made: place, prompt }))
    const answer = await agent(prompt, { label: place })
    log(JSON.stringify({ got: place, answer }))
    return String(answer)
  }
  if (kind === 'parallel') return (await parallel(parts.map((part, at) => () => run(part, place + at, input)))).join()
  if (kind === 'pipeline') {
    const stages = parts.map((part, at) => (previous, item) => run(part, place + item.at(-1) + at, previous))
    return (await pipeline([input + 'x', input + 'y'], ...stages)).join()
  }
  for (const [at, part] of parts.entries()) input = await run(part, place + at, input)
  return input
}
return run(${JSON.stringify(shape)}, '/', '')`

/** A clean run's result, and for each call the calls that it waits for. */
export function meaningOf(whole, fails = (_place) => false) {
  const waits = new Map()
  const inTurn = (parts, place, from) => parts.reduce((before, part, at) => run(part, place + at, before), from)
  const joined = (ends) => ({ value: ends.map(({ value }) => value).join(), after: ends.flatMap(({ after }) => after) })
  function run({ kind, parts, word, uses }, place, from) {
    if (kind === 'sequence') return inTurn(parts, place, from)
    if (kind === 'parallel') return joined(parts.map((part, at) => run(part, place + at, from)))
    if (kind === 'pipeline')
      return joined([...'xy'].map((item) => inTurn(parts, place + item, { ...from, value: from.value + item })))
    waits.set(place, from.after)
    const value = fails(place) ? 'null' : answerTo(uses ? word + from.value : word)
    return { value, after: [...new Set([...from.after, place])] }
  }
  return { result: run(whole, '/', { value: '', after: [] }).value, waits }
}
