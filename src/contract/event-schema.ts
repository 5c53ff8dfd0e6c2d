// The event stream as a schema, for reading it back. The compiler holds it to the types in ./events.ts.
import * as z from 'zod/mini'
import { AGENT_ERROR_KINDS } from './errors.js'
import type { RunEvent } from './events.js'
import type { Json, JsonSchema } from './json.js'
import type { Limits } from './limits.js'
import { type AgentDefinition, type Policy, TOOL_NAMES } from './policy.js'

const optional = z.optional
const text = z.string()
const texts = z.array(text)
const whole = z.int().check(z.nonnegative())
const positive = z.int().check(z.positive())
const amount = z.number().check(z.nonnegative())
// What JSON.parse gave is JSON, and walking a large answer again would only cost time.
const json = z.any() as z.ZodMiniType<Json>
const tool = z.enum(TOOL_NAMES)

export const policySchema = z.object({
  allow: z.enum(['read', 'write', 'shell']),
  network: z.boolean(),
  models: optional(texts),
  agentTypes: optional(texts),
}) satisfies z.ZodMiniType<Policy>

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
  tokens: optional(amount),
  costUsd: optional(amount),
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
}) satisfies z.ZodMiniType<AgentDefinition>

export const usageSchema = z.partial(
  z.object({
    inputTokens: amount,
    outputTokens: amount,
    cacheReadTokens: amount,
    cacheWriteTokens: amount,
    costUsd: amount,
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
})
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

const storedScript = z.object({ filename: text, sha256: text.check(z.regex(/^[0-9a-f]{64}$/)) })
const meta = z.object({
  name: text,
  description: optional(text),
  whenToUse: optional(text),
  phases: z.array(z.object({ title: text, detail: optional(text), model: optional(text) })),
})

function event<Type extends string, Shape extends z.core.$ZodLooseShape>(type: Type, shape: Shape) {
  return z.object({ type: z.literal(type), ...shape, seq: whole, at: z.number() })
}

const EVENTS = [
  event('run-started', {
    format: positive,
    runId: text,
    attempt: positive,
    meta,
    script: storedScript,
    children: z.record(text, storedScript),
    agentTypes: z.array(agentDefinitionSchema),
    diagnostics: z.array(diagnosticSchema),
    args: optional(json),
    cwd: text,
    head: optional(text),
    backend: optional(text),
    rehearsal: z.boolean(),
    policy: policySchema,
    limits: limitsSchema,
    budget: optional(amount),
    reuse: optional(z.enum(['prefix', 'independent'])),
    containment: z.array(layerSchema),
    hostSettings: optional(json),
  }),
  event('agent-queued', {
    agentId: whole,
    key: text,
    callId: text,
    seen: whole,
    prompt: text,
    schema: optional(json as z.ZodMiniType<JsonSchema>),
    label: optional(text),
    phase: optional(text),
    model: optional(text),
    effort: optional(text),
    agentType: optional(text),
    isolation: optional(z.literal('worktree')),
    tools: z.array(tool),
    rerun: optional(
      z.object({ reason: z.enum(['new', 'changed', 'failed', 'unfinished', 'after-rerun']), was: optional(whole) }),
    ),
  }),
  event('try-started', { agentId: whole, try: positive, tryId: text, prompt: optional(text) }),
  event('try-progress', { agentId: whole, usage: usageSchema }),
  event('tool-used', {
    agentId: whole,
    tool: text,
    detail: optional(text),
    via: optional(z.partial(z.object({ skill: text, plugin: text, mcpServer: text }))),
  }),
  event('tool-denied', { agentId: whole, tool: text, detail: optional(text), flag: optional(text) }),
  event('permission-asked', { agentId: whole, permissionId: whole, tool, detail: text }),
  event('permission-answered', { agentId: whole, permissionId: whole, allowed: z.boolean() }),
  event('try-ended', {
    agentId: whole,
    try: positive,
    status: z.enum(['ok', 'invalid', 'stalled', 'aborted', ...AGENT_ERROR_KINDS]),
    text: optional(text),
    message: optional(text),
    model: optional(text),
    usage: usageSchema,
  }),
  event('agent-finished', {
    agentId: whole,
    value: json,
    failure: optional(agentFailureSchema),
    usage: usageSchema,
    reused: optional(z.object({ attempt: positive, agentId: whole })),
    patch: optional(patchSchema),
  }),
  event('phase', { title: text }),
  event('log', { text }),
  event('dropped', { drop: dropSchema }),
  event('dropped-more', { thunks: whole, items: whole }),
  event('warning', { code: text, message: text }),
  event('backoff', { kind: z.enum(AGENT_ERROR_KINDS), waitMs: amount }),
  event('paused', {}),
  event('unpaused', {}),
  event('run-ended', {
    status: runStatusSchema,
    result: json,
    error: optional(runErrorSchema),
    diagnostics: optional(z.array(diagnosticSchema)),
  }),
] as const

export const runEventSchema = z.discriminatedUnion('type', EVENTS) satisfies z.ZodMiniType<RunEvent>

export const EVENT_TYPES: ReadonlySet<unknown> = new Set(EVENTS.map((schema) => schema.shape.type.def.values[0]))
