import * as z from 'zod/mini'
import { agentDefinitionSchema } from '../../common/schemas.js'
import type { AgentRequest } from '../../contract/backend.js'
import { TOOL_NAMES } from '../../contract/policy.js'
import { policySchema } from '../../policy/schema.js'

const optional = z.optional
const text = z.string()
const tools = z.array(z.enum(TOOL_NAMES))

export const requestSchema = z.object({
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
