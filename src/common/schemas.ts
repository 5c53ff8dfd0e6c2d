// The parts of events, options and outcomes, as schemas. The compiler holds them to their types.

import * as z from 'zod/mini'
import type { ToolEffects } from '../contract/backend.js'
import type { AgentInputs } from '../contract/inputs.js'
import type { Json } from '../contract/json.js'
import type { Limits } from '../contract/limits.js'
import { type AgentDefinition, TOOL_NAMES } from '../contract/policy.js'

const optional = z.optional
export const text = z.string()
const texts = z.array(text)
export const whole = z.int().check(z.nonnegative())
export const positive = z.int().check(z.positive())
export const nonNegative = z.number().check(z.nonnegative())
// What JSON.parse gave is JSON, and walking a large answer again would only cost time.
export const json = z.any() as z.ZodMiniType<Json>
export const tool = z.enum(TOOL_NAMES)

export const toolEffectsSchema = z.partial(
  z.object({
    failed: z.boolean(),
    ran: z.enum(['wall', 'outside', 'shell']),
    exitCode: z.nullable(z.int()),
    read: z.array(z.object({ path: text, sha256: z.nullable(text) })),
    wrote: texts,
    hosts: texts,
  }),
) satisfies z.ZodMiniType<ToolEffects>

export const agentInputsSchema = z.object({
  ...{
    call: text,
    model: text,
    answeredBy: z.optional(text),
    reach: text,
    briefing: text,
    gitStatus: z.optional(text),
  },
  uses: z.array(z.object({ tool: text, input: text, saw: text })),
  left: z.optional(z.array(z.object({ path: text, saw: text }))),
  ...z.partial(z.object({ folder: text, date: text, ownRunOnly: text, unusable: text })).shape,
  denied: z.optional(z.boolean()),
  seal: text,
}) satisfies z.ZodMiniType<AgentInputs>

export const toolOriginSchema = z.partial(z.object({ skill: text, plugin: text, mcpServer: text }))

export const briefedSchema = z.object({
  files: z.array(z.object({ path: text, sha256: text })),
  preloaded: z.array(toolOriginSchema),
})

export const limitsSchema = z.object({
  concurrency: positive.check(z.maximum(256)),
  agents: whole,
  items: positive,
  cpuSliceMs: positive,
  cpuTotalMs: positive,
  memoryMb: z.int().check(z.minimum(16), z.maximum(65_536)),
  schemaTries: positive,
  stallMs: positive.check(z.maximum(2 ** 31 - 1)),
  backoffMs: whole.check(z.maximum(2 ** 31 - 1)),
  tokens: optional(nonNegative),
  costUsd: optional(nonNegative),
  timeoutMs: optional(positive.check(z.maximum(2 ** 31 - 1))),
  quotaWaitMs: optional(whole.check(z.maximum(2 ** 31 - 1))),
}) satisfies z.ZodMiniType<Limits>

export const agentDefinitionSchema = z.object({
  name: text,
  description: optional(text),
  instructions: text,
  tools: optional(texts),
  disallowedTools: optional(texts),
  model: optional(text),
  effort: optional(text),
  maxTurns: optional(positive),
  isolation: optional(z.literal('worktree')),
  permissionMode: optional(z.literal('plan')),
  inheritsModel: optional(z.boolean()),
  skills: optional(texts),
  mcpServers: optional(texts),
  omitClaudeMd: optional(z.boolean()),
  ignored: optional(texts),
}) satisfies z.ZodMiniType<AgentDefinition>

export const usageSchema = z.partial(
  z.object({
    inputTokens: nonNegative,
    outputTokens: nonNegative,
    cacheReadTokens: nonNegative,
    cacheWriteTokens: nonNegative,
    costUsd: nonNegative,
  }),
)
export const diagnosticSchema = z.object({
  severity: z.enum(['error', 'warning']),
  code: text,
  message: text,
  mend: optional(text),
  file: text,
  line: whole,
  column: whole,
  excerpt: optional(text),
})
export const runErrorSchema = z.object({
  code: text,
  message: text,
  file: optional(text),
  line: optional(whole),
  column: optional(whole),
})
export const runStatusSchema = z.enum(['completed', 'failed', 'stopped', 'refused'])
export const layerSchema = z.enum(['isolate', 'process', 'memory-cap', 'bubblewrap'])
export const patchSchema = z.object({
  files: texts,
  path: optional(text.check(z.regex(/^patches\/[\w-]+\.patch$/))),
  base64: optional(text),
  base: optional(text),
})
export const branchSchema = z.object({ name: text, commit: text })
export const agentFailureSchema = z.object({
  cause: z.enum(['stopped', 'blocked', 'refusal', 'turn-limit', 'server-error', 'failed', 'invalid-output', 'stalled']),
  message: text,
  flag: optional(text),
})
export const dropSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('thunk'), index: whole, cause: z.literal('threw'), message: text }),
  z.object({
    kind: z.literal('item'),
    index: whole,
    stage: whole,
    cause: z.enum(['threw', 'null-result', 'null-item']),
    message: text,
  }),
])
