// Guards against code that no check or reviewer has seen, such as an agent's answer passed to `eval`. Node's flag
// against code generation does not reach an isolate, so `eval` and all four function constructors are replaced.

import { plant, replaceConstructor } from './intrinsics.js'

const { EvalError } = globalThis

function refuse(road: string): never {
  throw new EvalError(`${road} would run code that the check has not seen. Write the code in the script.`)
}

export function poisonCodeGeneration(): void {
  plant(globalThis, 'eval', () => refuse('eval()'))
  const samples = [() => {}, async () => {}, function* () {}, async function* () {}]
  for (const { constructor: real } of samples) {
    const { name } = real
    // biome-ignore lint/complexity/useArrowFunction: `new` must reach the refusal
    replaceConstructor(real, function (): never {
      return refuse(`${name}()`)
    })
  }
}
