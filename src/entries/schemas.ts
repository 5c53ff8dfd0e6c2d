// The source of the files in schemas/, which `npm run snapshots` writes.
import * as z from 'zod/mini'
import { HOST_MESSAGES, type MessageToHost, questionId, REJECTIONS } from '../backends/host/protocol.js'
import {
  agentDefinitionSchema,
  agentFailureSchema,
  branchSchema,
  diagnosticSchema,
  dropSchema,
  layerSchema,
  patchSchema,
  runErrorSchema,
  runStatusSchema,
  usageSchema,
} from '../common/schemas.js'
import type { AgentRequest } from '../contract/backend.js'
import { EVENT_FORMAT } from '../contract/events.js'
import type { Outcome } from '../contract/outcome.js'
import { TOOL_NAMES } from '../contract/policy.js'
import { runEventSchema } from '../journal/event-schema.js'
import { controlSchema } from '../operator/live/protocol.js'
import { policySchema } from '../policy/schema.js'
import { lockSchema } from '../run/lock/format.js'

const optional = z.optional
const text = z.string()
const tools = z.array(z.enum(TOOL_NAMES))

const requestSchema = z.object({
  prompt: text,
  schema: optional(z.record(text, z.any())),
  model: optional(text),
  effort: optional(text),
  label: optional(text),
  phase: optional(text),
  agentType: optional(text),
  definition: optional(agentDefinitionSchema),
  tools,
  limitedTools: optional(tools),
  mcpTools: optional(z.array(text)),
  toolRules: optional(z.array(text)),
  askableTools: tools,
  policy: policySchema,
  cwd: text,
  root: optional(text),
  isolation: optional(z.literal('worktree')),
  head: optional(text),
  protectedFolders: optional(z.array(text)),
  promptCacheTtl: optional(z.enum(['5m', '1h'])),
  runId: text,
  agentId: z.int().check(z.nonnegative()),
  try: z.int().check(z.positive()),
  tryId: text,
  allowance: optional(z.partial(z.object({ tokens: z.number(), costUsd: z.number() }))),
  followUp: optional(z.object({ conversation: z.any(), message: text })),
} satisfies Record<keyof AgentRequest, unknown>) satisfies z.ZodMiniType<AgentRequest>

const tryId = text
const tool = z.object({ name: text, description: text, inputSchema: z.record(text, z.any()), isReadOnly: z.boolean() })

const MESSAGES_TO_HOST = [
  z.object({
    type: z.literal('agent-request'),
    tryId,
    request: requestSchema,
    tools: optional(z.array(tool)),
    instructions: optional(text),
  }),
  z.object({ type: z.literal('agent-cancel'), tryId }),
  z.object({ type: z.literal('agent-release'), tryId, agentId: requestSchema.shape.agentId }),
  z.object({ type: z.literal('authorization'), tryId, id: questionId, allowed: z.boolean(), reason: optional(text) }),
  z.object({ type: z.literal('tool-result'), tryId, id: questionId, text, isError: z.boolean() }),
  z.object({ type: z.literal('input-rejected'), tryId: optional(tryId), reason: z.enum(REJECTIONS), message: text }),
] as const satisfies readonly z.ZodMiniType<MessageToHost>[]

const whole = z.int().check(z.nonnegative())
const agent = { agentId: whole, label: optional(text) }

const outcomeSchema = z.object({
  runId: text,
  status: runStatusSchema,
  result: z.any(),
  error: optional(runErrorSchema),
  agents: z.object({ total: whole, live: whole, reused: whole, failed: whole }),
  usage: usageSchema,
  saved: optional(usageSchema),
  dropped: z.object({ thunks: whole, items: whole }),
  failures: z.array(
    z.union([
      z.object({ kind: z.literal('agent'), ...agent, phase: optional(text), ...agentFailureSchema.shape }),
      dropSchema,
    ]),
  ),
  denials: z.array(z.object({ tool: text, count: whole, flag: optional(text) })),
  phases: z.array(z.object({ title: text, agents: whole })),
  patches: z.array(z.object({ ...agent, ...patchSchema.shape })),
  branches: optional(z.array(z.object({ ...agent, ...branchSchema.shape }))),
  warnings: z.array(text),
  diagnostics: z.array(diagnosticSchema),
  script: optional(z.object({ name: text, filename: text, sha256: text })),
  backend: optional(text),
  rehearsal: z.boolean(),
  containment: z.array(layerSchema),
  durationMs: z.number(),
} satisfies Record<keyof Outcome, unknown>) satisfies z.ZodMiniType<Outcome>

function publish(schema: z.core.$ZodType, title: string, description: string): object {
  const { $schema, ...rules } = z.toJSONSchema(schema, {
    // Draft 7 has validators in the most languages, and `input` leaves objects open to later fields.
    target: 'draft-7',
    io: 'input',
    override({ jsonSchema }) {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum
    },
  })
  return { $schema, title, description, ...rules }
}

/** By file name, less `.json`. */
export const PUBLISHED_SCHEMAS = {
  event: publish(
    z.discriminatedUnion('type', [...runEventSchema.def.options, ...MESSAGES_TO_HOST]),
    'RunEvent',
    `One line that \`cordon run --events\` writes, in format ${EVENT_FORMAT}. Pass over a line whose type you do not know.`,
  ),
  control: publish(
    z.discriminatedUnion('type', [...controlSchema.options, ...HOST_MESSAGES]),
    'Control',
    'One line that `cordon run --events` reads.',
  ),
  outcome: publish(outcomeSchema, 'Outcome', 'How a run ended, as `cordon run --json` prints it.'),
  lock: publish(lockSchema, 'Lock', 'The file that `cordon lock` writes and `--locked` reads.'),
  'command-request': publish(requestSchema, 'AgentRequest', 'What the program of the `command` back end reads.'),
}
