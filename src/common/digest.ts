// Guards against reusing a result for other inputs than its own. Each part is hashed with its length, so no two lists
// of parts run together, and a seal ties the inputs to the result.

import { createHash } from 'node:crypto'
import type { UnsealedInputs } from '../contract/inputs.js'
import type { Json } from '../contract/json.js'

export const sha256Of = (data: string | Buffer): string => createHash('sha256').update(data).digest('hex')

export function digestOf(...parts: (string | Buffer)[]): string {
  const hash = createHash('sha256')
  for (const part of parts) {
    if (typeof part === 'string') hash.update(`${part.length}:${part}`)
    else hash.update(`${part.length}:`).update(part)
  }
  return hash.digest('base64url').slice(0, 22)
}

/** Equal for agents that saw the same, whatever they answered. */
export function inputsDigest(inputs: UnsealedInputs): string {
  const { denied, call, model, answeredBy, reach, briefing, gitStatus, folder, date, ownRunOnly, unusable } = inputs
  const uses = inputs.uses.map(({ tool, input, saw }) => [tool, input, saw])
  const left = inputs.left?.map(({ path, saw }) => [path, saw])
  return digestOf(
    JSON.stringify([
      call,
      model,
      answeredBy,
      reach,
      briefing,
      gitStatus,
      uses,
      left,
      folder,
      date,
      ownRunOnly,
      unusable,
      denied,
    ]),
  )
}

export const sealOf = (inputs: UnsealedInputs, result: Json): string =>
  digestOf(inputsDigest(inputs), JSON.stringify(result))
