// What an agent saw, in the form that the journal stores and that `--reuse inputs` checks.
import { createHash } from 'node:crypto'
import type { Json } from './json.js'

/** One use of a tool that can be checked. */
export interface SeenUse {
  tool: string
  /** As JSON text, with a tab and a word in place of the project's folder and the scratch folder. */
  input: string
  /** A digest of the result. For a command, of all that it could read. */
  saw: string
}

/** All that one call's agent saw. Most of it is digests. */
export interface AgentInputs {
  /** The call's key, less the policy and the tools. */
  call: string
  /** The back end, its settings, and the model and effort that it was asked for. */
  model: string
  /** The name that the model gave for itself. */
  answeredBy?: string
  /** Its tools, and what bounds them. */
  reach: string
  /** Its instructions, skills and environment. */
  briefing: string
  gitStatus?: string
  uses: SeenUse[]
  /** Files that it wrote outside a worktree, as it left them. */
  left?: { path: string; saw: string }[]
  /** The project's folder and the date, where its words depend on them. */
  folder?: string
  date?: string
  /** Whether it was refused anything. Its own run has the details. */
  denied?: boolean
  /** Why only a resume of its own run may keep the result. */
  ownRunOnly?: string
  /** Why nothing may. */
  unusable?: string
  /** Of all the above and the result, so that damage to either shows. */
  seal: string
}

export type UnsealedInputs = Omit<AgentInputs, 'seal'>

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
