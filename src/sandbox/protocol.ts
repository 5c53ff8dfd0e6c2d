// All that crosses between host and sandbox: one JSON object to a line. To guard against a sandbox that has been taken
// over, each of its messages is flat, and has a schema with a size for every field. The sandbox writes a line break
// once it is ready. Then it answers each request in turn: `validate` with `verdict`, and `start` or `settle` with what
// the script did until it could do no more, closed by `idle`.

import * as z from 'zod/mini'
import { SIZES } from '../common/sizes.js'

const text = (max: number): z.ZodMiniString<string> => z.string().check(z.maxLength(max))
const whole = z.int().check(z.nonnegative())
const name = z.optional(text(SIZES.name))
const line = text(SIZES.line)

export interface Setting {
  argsJson?: string
  /** From a `workflow()` target's key to its place in `scripts`. */
  children: Record<string, number>
  agentTypes: string[]
  /** Those of them that ask for a worktree. */
  isolatedTypes: string[]
  inGit: boolean
  /** An unknown agent type, or a worktree outside git, is let through. */
  rehearsal: boolean
  budget?: number
  maxAgents: number
  maxItems: number
}

export interface StartMessage {
  type: 'start'
  /** The script, and then its children. */
  scripts: string[]
  setting: Setting
}

/** The sandbox takes these on trust: it has nothing to keep from the host. */
export type HostMessage =
  | StartMessage
  /** With `throws`, the call rejects with `json` as the message's text. */
  | { type: 'settle'; id: number; json: string; throws: boolean; outputTokens: number }
  | { type: 'validate'; schemaJson: string; json: string }

const call = z.object({
  type: z.literal('call'),
  prompt: text(SIZES.prompt),
  schemaJson: z.optional(text(SIZES.schema)),
  label: name,
  phase: name,
  model: name,
  effort: name,
  agentType: name,
  isolation: z.optional(z.literal('worktree')),
  cwd: z.optional(line),
  stallMs: z.optional(z.number().check(z.positive())),
  tools: z.optional(z.array(text(SIZES.name)).check(z.maxLength(SIZES.tools))),
  disallowedTools: z.optional(z.array(text(SIZES.name)).check(z.maxLength(SIZES.tools + 1))),
})

const note = z.discriminatedUnion('type', [
  z.object({ type: z.literal('phase'), title: text(SIZES.name) }),
  z.object({ type: z.literal('log'), text: line }),
  z.object({ type: z.literal('warning'), message: line }),
  z.object({ type: z.literal('thunk-threw'), index: whole, message: line }),
  z.object({
    type: z.literal('item-dropped'),
    index: whole,
    stage: whole,
    cause: z.enum(['threw', 'null-result', 'null-item']),
    message: line,
  }),
  z.object({ type: z.literal('dropped-more'), thunks: whole, items: whole }),
])

const end = z.discriminatedUnion('type', [
  z.object({ type: z.literal('returned'), json: text(SIZES.result) }),
  z.object({
    type: z.literal('threw'),
    code: z.enum(['script-error', 'syntax-error', 'memory-limit', 'size-limit']),
    message: line,
    stack: line,
  }),
  z.object({ type: z.literal('too-many-agents'), wanted: whole }),
])

export const sandboxMessage = z.discriminatedUnion('type', [
  z.object({ type: z.literal('idle') }),
  /** A new schema compiled. It is progress: a fan-out with a schema for each item is no endless loop. */
  z.object({ type: z.literal('compiled') }),
  z.object({ type: z.literal('verdict'), problem: z.optional(line) }),
  call,
  note,
  end,
])

export type SandboxMessage = z.infer<typeof sandboxMessage>
export type CallMessage = z.infer<typeof call>
export type NoteMessage = z.infer<typeof note>
export type EndMessage = z.infer<typeof end>
