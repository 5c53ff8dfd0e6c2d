import * as z from 'zod'
import type { Json } from '../contract/json.js'

/** Each clause of docs/spec.md, and so each case, is in one of these. */
export const AREAS = ['core', 'resume', 'sugar', 'containment', 'cordon'] as const

export type Area = (typeof AREAS)[number]

/** What a case can need of an adapter, beyond its area. docs/conformance.md says what each one takes. */
export const ABILITIES = [
  'schema-retries',
  'agent-types',
  'worktree',
  'labels',
  'logs',
  'stalls',
  'activity',
  'cancel',
  'stop',
  'stop-agent',
  'kill',
  'many-agents',
  'limit-cpu',
  'limit-memory',
] as const

export const FEATURES = [...AREAS, ...ABILITIES] as const

export type Feature = (typeof FEATURES)[number]

export const PROTOCOL_VERSION = 1

/** Starts one run. An adapter has one run at a time, and serves any number in turn. */
export interface RunMessage {
  type: 'run'
  script: string
  /** Absent when the run has none. */
  args?: Json
  /** The project, with the case's files in it. */
  cwd: string
  /** The adapter's own folder. It is empty at a case's first run, and the same for its resumes. */
  stateDir: string
  /** Go on with the run that was last started with this `stateDir`. */
  resume: boolean
  limits: Record<string, number>
  /** Cordon's own options. Empty outside the `cordon` area. */
  options: Record<string, Json>
}

/** What the runner sends. `id` is that of a call; an adapter passes over one that has ended. */
export type RunnerMessage =
  | RunMessage
  | { type: 'answer'; id: CallId; text: string; outputTokens: number; costUsd?: number }
  | { type: 'fail'; id: CallId; kind: string; outputTokens: number; retryAfterMs?: number }
  | { type: 'activity'; id: CallId; kind: 'output' | 'tool-start' | 'tool-end' }
  | { type: 'stop-agent'; id: CallId }
  | { type: 'stop' }

const callId = z.union([z.string(), z.number()])

const hello = z.object({
  type: z.literal('hello'),
  protocol: z.literal(PROTOCOL_VERSION),
  name: z.string(),
  version: z.string(),
  features: z.array(z.string()),
})

// Loose, because a case can expect any field. Values are judged by the case, not here.
const call = z.looseObject({ type: z.literal('call'), id: callId, prompt: z.string() })
const cancel = z.object({ type: z.literal('cancel'), id: callId })
const end = z.looseObject({ type: z.literal('end'), status: z.enum(['completed', 'failed', 'stopped', 'refused']) })

export const adapterMessage = z.discriminatedUnion('type', [hello, call, cancel, end])

export type CallId = z.infer<typeof callId>
export type Hello = z.infer<typeof hello>
export type Call = z.infer<typeof call>
export type End = z.infer<typeof end>
export type AdapterMessage = z.infer<typeof adapterMessage>
