// The event stream as a schema, for reading it back. The compiler holds it to the types in contract/events.ts.
// docs/contributing.md says how to add an event.
import * as z from 'zod/mini'
import {
  agentDefinitionSchema,
  agentFailureSchema,
  agentInputsSchema,
  branchSchema,
  briefedSchema,
  diagnosticSchema,
  dropSchema,
  json,
  layerSchema,
  limitsSchema,
  nonNegative,
  patchSchema,
  positive,
  runErrorSchema,
  runStatusSchema,
  text,
  tool,
  toolEffectsSchema,
  toolOriginSchema,
  usageSchema,
  whole,
} from '../common/schemas.js'
import { AGENT_ERROR_KINDS } from '../contract/errors.js'
import { REUSE_RULE_NAMES, type RunEvent } from '../contract/events.js'
import type { JsonSchema } from '../contract/json.js'
import { lockTermsSchema, policySchema } from '../policy/schema.js'

const optional = z.optional

const storedScript = z.object({ filename: text, sha256: text.check(z.regex(/^[0-9a-f]{64}$/)) })
const meta = z.object({
  name: text,
  description: optional(text),
  whenToUse: optional(text),
  phases: z.array(z.object({ title: text, detail: optional(text), model: optional(text) })),
})

const rerunReason = z.enum([
  'new',
  'changed',
  'failed',
  'unfinished',
  'after-rerun',
  'asked',
  'input-changed',
  'unchecked',
])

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
    ownPhases: optional(z.boolean()),
    agentTypes: z.array(agentDefinitionSchema),
    diagnostics: z.array(diagnosticSchema),
    args: optional(json),
    cwd: text,
    origin: optional(text),
    head: optional(text),
    backend: optional(text),
    rehearsal: z.boolean(),
    policy: policySchema,
    limits: limitsSchema,
    lock: optional(z.extend(lockTermsSchema, { file: optional(text) })),
    budget: optional(nonNegative),
    reuse: optional(z.enum(REUSE_RULE_NAMES)),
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
    cwd: optional(text),
    isolation: optional(z.literal('worktree')),
    tools: z.array(tool),
    limitedTools: optional(z.array(tool)),
    rerun: optional(z.object({ reason: rerunReason, was: optional(whole) })),
  }),
  event('agent-rerun', { agentId: whole, reason: rerunReason, input: optional(text) }),
  event('try-started', { agentId: whole, try: positive, tryId: text, prompt: optional(text) }),
  event('try-progress', { agentId: whole, usage: usageSchema }),
  event('agent-briefed', { agentId: whole, set: text, ...z.partial(briefedSchema).shape }),
  event('tool-used', {
    agentId: whole,
    tool: text,
    detail: optional(text),
    via: optional(toolOriginSchema),
  }),
  event('tool-ended', { agentId: whole, use: whole, ...toolEffectsSchema.shape }),
  event('tool-denied', {
    agentId: whole,
    tool: text,
    detail: optional(text),
    reason: optional(text),
    flag: optional(text),
  }),
  event('permission-asked', {
    agentId: whole,
    permissionId: whole,
    tool,
    detail: text,
    confinedForRun: optional(z.boolean()),
  }),
  event('permission-answered', {
    agentId: whole,
    permissionId: whole,
    allowed: z.boolean(),
    forRun: optional(z.boolean()),
  }),
  event('try-ended', {
    agentId: whole,
    try: positive,
    status: z.enum(['ok', 'invalid', 'stalled', 'aborted', ...AGENT_ERROR_KINDS]),
    text: optional(text),
    message: optional(text),
    model: optional(text),
    usage: usageSchema,
    value: optional(json),
    inputs: optional(agentInputsSchema),
  }),
  event('agent-finished', {
    agentId: whole,
    value: json,
    failure: optional(agentFailureSchema),
    usage: usageSchema,
    reused: optional(z.object({ attempt: positive, agentId: whole, runId: optional(text) })),
    inputs: optional(agentInputsSchema),
    patch: optional(patchSchema),
    branches: optional(z.array(branchSchema)),
  }),
  event('phase', { title: text }),
  event('log', { text }),
  event('dropped', { drop: dropSchema }),
  event('dropped-more', { thunks: whole, items: whole }),
  event('warning', { code: text, message: text }),
  event('backoff', { kind: z.enum(AGENT_ERROR_KINDS), waitMs: nonNegative }),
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

// The reader passes over a type that it does not know, so an event with no schema would vanish from every journal.
type WithoutSchema = Exclude<RunEvent['type'], z.infer<typeof runEventSchema>['type']>
;({}) satisfies Record<WithoutSchema, 'needs a schema in EVENTS'>

export const EVENT_TYPES: ReadonlySet<unknown> = new Set(EVENTS.map((schema) => schema.shape.type.def.values[0]))
