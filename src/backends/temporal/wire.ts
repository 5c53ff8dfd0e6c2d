import { promisify } from 'node:util'
import { gunzip, gzip } from 'node:zlib'
import * as z from 'zod'
import { jsonExcess } from '../../common/json.js'
import {
  agentDefinitionSchema,
  briefedSchema,
  toolEffectsSchema,
  toolOriginSchema,
  usageSchema,
} from '../../common/schemas.js'
import { SIZES } from '../../common/sizes.js'
import { count, messageOf } from '../../common/text.js'
import { AGENT_ERROR_KINDS, AgentError } from '../../contract/errors.js'
import { TOOL_NAMES } from '../../contract/policy.js'
import { COMMIT_ID } from '../../git/git.js'
import { policySchema } from '../../policy/schema.js'

/**
 * A request has the lowest version that can say it. Workers of version 1 drop the keys that they do not know, so one
 * that carries a restriction which they lack has version 2, and they refuse it.
 */
export const WIRE_VERSIONS = { plain: 1, restricted: 2 } as const

// Temporal refuses a payload over 2 MiB. The rest is room for what it wraps around ours.
const MAX_PACKED_BYTES = 2_000_000
const MAX_UNPACKED_BYTES = 64 * 1024 * 1024

const name = z.string().max(SIZES.name)
const names = z.array(z.string()).optional()
const amount = z.number().nonnegative().optional()
const patch = z.base64().optional()

/** An `AgentRequest` without what only means something on the run's machine. Unknown keys are dropped, except in the policy. */
export const remoteRequest = z.object({
  version: z.literal(Object.values(WIRE_VERSIONS)),
  prompt: z.string(),
  schema: z.record(z.string(), z.json()).optional(),
  model: name.optional(),
  effort: name.optional(),
  label: name.optional(),
  phase: name.optional(),
  agentType: name.optional(),
  definition: z
    .object(agentDefinitionSchema.shape)
    .omit({ isolation: true, inheritsModel: true, ignored: true })
    .optional(),
  tools: z.array(z.enum(TOOL_NAMES)).max(SIZES.tools),
  limitedTools: z.array(z.enum(TOOL_NAMES)).max(SIZES.tools).optional(),
  mcpTools: names,
  toolRules: names,
  policy: z.strictObject(policySchema.shape),
  /** The deny rules of the run's own Claude Code settings, and those that name a path of its machine, with their paths from the run's folder. */
  inheritedDeny: names,
  /** The way from the repository's root to the run's folder, in a git repository. */
  subfolder: z.string().max(4096).optional(),
  /** The folder that the call names: from the run's, or in full when it is an added one. */
  start: z.string().max(4096).optional(),
  head: z.string().regex(COMMIT_ID).optional(),
  isolation: z.literal('worktree').optional(),
  /** The call's changes from its earlier tries. */
  patch,
  promptCacheTtl: z.enum(['5m', '1h']).optional(),
  runId: name,
  agentId: z.int().nonnegative(),
  try: z.int().positive(),
  tryId: name,
  allowance: z.object({ tokens: amount, costUsd: amount }).optional(),
})

const detail = z.string().optional()
const via = z.optional(toolOriginSchema)

const step = z.discriminatedUnion('type', [
  z.object({ type: z.literal('tool-start'), id: z.string(), tool: z.string(), detail, via }),
  z.object({ type: z.literal('tool-end'), id: z.string(), effects: z.optional(toolEffectsSchema) }),
  z.object({ type: z.literal('denied'), tool: z.string(), detail, reason: detail, flag: detail }),
  z.object({ type: z.literal('notice'), message: z.string() }),
])

/** All that a try has done so far. Heartbeats overwrite each other, so each one stands alone. */
export const progress = z.object({
  /** Which worker's go at the try this is, from 1. */
  attempt: z.int(),
  beats: z.int(),
  outputs: z.int(),
  heartbeats: z.int().optional(),
  /** Turns that the model has served. */
  turns: z.int().optional(),
  usage: usageSchema,
  /** Only in the last one, since it may be long. */
  briefed: z.optional(briefedSchema),
  /** The latest steps, and how many came before them. */
  steps: z.array(step),
  skipped: z.int(),
})

export const remoteResult = z.object({
  outcome: z.union([
    z.object({ text: z.string(), model: z.string().optional() }),
    z.object({ kind: z.enum(AGENT_ERROR_KINDS), message: z.string(), retryAfterMs: amount }),
  ]),
  patch,
  progress,
})

export type RemoteRequest = z.infer<typeof remoteRequest>
export type RemoteResult = z.infer<typeof remoteResult>
export type Progress = z.infer<typeof progress>
export type ProgressStep = z.infer<typeof step>

/** A message as compressed JSON. One that Temporal would refuse fails the agent, and `what` names it. */
export async function pack(message: RemoteRequest | RemoteResult, what: string): Promise<Uint8Array> {
  const json = Buffer.from(JSON.stringify(message))
  const tooLarge = (size: string, limit: number): AgentError =>
    new AgentError(
      'failed',
      `${what} is too large for a Temporal payload: ${size}, against a limit of ${count(limit, 'byte')}. Split the work.`,
    )
  if (json.length > MAX_UNPACKED_BYTES) throw tooLarge(count(json.length, 'byte'), MAX_UNPACKED_BYTES)
  const packed = await promisify(gzip)(json)
  if (packed.length > MAX_PACKED_BYTES) throw tooLarge(`${count(packed.length, 'byte')} compressed`, MAX_PACKED_BYTES)
  return packed
}

/** Reads and validates a message. One that makes no sense stops the run, since every other would fare the same. */
export async function unpack<Message>(packed: unknown, shape: z.ZodType<Message>, what: string): Promise<Message> {
  try {
    const json = String(await promisify(gunzip)(packed as Uint8Array, { maxOutputLength: MAX_UNPACKED_BYTES }))
    if (jsonExcess(json, MAX_UNPACKED_BYTES, SIZES.jsonDepth)) throw new Error('it nests too deeply')
    return shape.parse(JSON.parse(json))
  } catch (error) {
    const [issue] = error instanceof z.ZodError ? error.issues : []
    const cause = issue ? `${issue.path.join('.')}: ${issue.message}` : messageOf(error)
    throw new AgentError(
      'setup',
      `${what} is not valid (${cause}). Give the run and its workers one version of Cordon.`,
    )
  }
}
