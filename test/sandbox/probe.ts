import { beforeAll } from 'vitest'
import { finishRun } from '../support/run.js'

/** Evaluates each expression inside one real run, and gives `{ value }` or `{ threw }` by expression. */
export function probe(expressions, options?) {
  const seen = new Map()
  beforeAll(async () => {
    const tries = expressions.map(
      (expression) => `await (async () => (${expression}))().then(value => ({ value }), e => ({ threw: String(e) }))`,
    )
    const { result, error } = await finishRun(`return [${tries.join(',\n')}]`, options)
    if (error) throw new Error(error.message)
    for (const [at, expression] of expressions.entries()) seen.set(expression, result[at])
  })
  return (expression) => seen.get(expression)
}
