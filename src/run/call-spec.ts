// From what the sandbox asked for to what the host will do. The bindings have made these checks already, but the
// sandbox may be lying.
import { createHash } from 'node:crypto'
import { resolve } from 'node:path'
import type { AgentRequest } from '../contract/backend.js'
import { type JsonSchema, jsonExcess } from '../contract/json.js'
import { SIZES } from '../contract/limits.js'
import type { CallMessage } from '../sandbox/protocol.js'
import type { RunContext } from './context.js'
import { toolsFor } from './reach.js'

export interface CallSpec {
  /** All of a request that is the same for every try. */
  request: Omit<AgentRequest, 'try' | 'tryId'>
  schemaJson?: string
  stallMs: number
  /** Equal for calls that a resume takes to be the same. It is stored, so what goes into it is part of the format. */
  key: string
  /** Equal for calls that share a prefix in the provider's prompt cache. */
  prefix: string
}

/** `undefined` for a call that the bindings would never have sent. */
export function specify(call: CallMessage, agentId: number, run: RunContext): CallSpec | undefined {
  const { prompt, schemaJson, label, phase, agentType, isolation } = call
  const { options, settings, recorder, runId, head } = run
  const { policy, cwd } = settings
  const definition = settings.agentTypes.find(({ name }) => name === agentType)
  const schema = schemaJson === undefined ? undefined : parseSchema(schemaJson)
  const unknownType = agentType !== undefined && !definition
  const outsideGit = isolation !== undefined && head === undefined
  if (schema === null || ((unknownType || outsideGit) && !options.backend.traits?.rehearsal)) return undefined
  if (unknownType)
    recorder.warn('unknown-agent-type', `There is no agent type "${agentType}". In a real run that call throws.`)
  if (outsideGit)
    recorder.warn(
      'worktree-outside-git',
      "isolation 'worktree' needs a git repository. In a real run that call throws.",
    )

  const model = call.model ?? definition?.model
  const effort = call.effort ?? definition?.effort
  const { granted: tools, withheld } = toolsFor(policy, definition, call.tools)
  const persona = definition && [definition.name, definition.instructions, definition.maxTurns]
  const prefix = JSON.stringify([schemaJson, model, effort, persona, tools, isolation, policy])
  return {
    request: {
      ...{ prompt, schema, model, effort, label, phase, agentType, definition, isolation, head, cwd, runId, agentId },
      // The back end gets its own copy: the policy is checked again for every call.
      policy: { ...policy },
      tools,
      askableTools: options.onPermission ? withheld : [],
      protectedFolders: options.runsDir === undefined ? undefined : [resolve(options.runsDir)],
      promptCacheTtl: options.promptCache?.ttl,
    },
    schemaJson,
    stallMs: Math.min(call.stallMs ?? settings.limits.stallMs, 2 ** 31 - 1),
    key: createHash('sha256').update(prefix).update(prompt, 'utf16le').digest('base64url'),
    prefix,
  }
}

function parseSchema(json: string): JsonSchema | null {
  try {
    return json.startsWith('{') && !jsonExcess(json, SIZES.schema, SIZES.schemaDepth) ? JSON.parse(json) : null
  } catch {
    return null
  }
}
