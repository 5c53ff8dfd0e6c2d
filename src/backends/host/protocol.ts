// The lines of the event stream by which a parent process does the agents' work.
import * as z from 'zod'
import type { AgentRequest } from '../../contract/backend.js'
import { replySchema, reportedUsageSchema } from '../command/reply.js'
import type { LentTool } from '../shared/with-tools.js'

/** Room for the longest answer with every character escaped. */
export const MOST_LINE_BYTES = 32 * 1024 * 1024

const text = z.string()
const tryId = text
/** Of the host's choosing. It comes back in the answer. */
export const questionId = z.union([text, z.int()])

const activity = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['output', 'heartbeat', 'waiting']) }),
  z.object({ type: z.literal('usage'), usage: reportedUsageSchema }),
  z.object({ type: z.literal('tool-start'), id: text, tool: text, detail: text.nullish() }),
  z.object({ type: z.literal('tool-end'), id: text }),
  z.object({ type: z.literal('notice'), message: text }),
])

export const HOST_MESSAGES = [
  replySchema.extend({ type: z.literal('agent-reply'), tryId }),
  z.object({ type: z.literal('agent-activity'), tryId, activity }),
  z.object({ type: z.literal('authorize-turn'), tryId, id: questionId }),
  z.object({ type: z.literal('authorize-tool'), tryId, id: questionId, tool: text, target: text }),
  z.object({ type: z.literal('tool-call'), tryId, id: questionId, tool: text, input: z.unknown() }),
] as const

export const hostMessageSchema = z.discriminatedUnion('type', HOST_MESSAGES)

/** What a host sends. */
export type MessageFromHost = z.infer<typeof hostMessageSchema>
type QuestionId = z.infer<typeof questionId>

export const REJECTIONS = ['malformed', 'too-long', 'unknown', 'repeated', 'late'] as const
export type Rejection = (typeof REJECTIONS)[number]

export interface Authorization {
  allowed: boolean
  /** When it is not allowed: why, in words for the model. */
  reason?: string
}

/** What a host is sent, beside the run's events. None of it is journaled. */
export type MessageToHost =
  | { type: 'agent-request'; tryId: string; request: AgentRequest; tools?: LentTool[]; instructions?: string }
  | { type: 'agent-cancel'; tryId: string }
  | { type: 'agent-release'; tryId: string; agentId: number }
  | ({ type: 'authorization'; tryId: string; id: QuestionId } & Authorization)
  | { type: 'tool-result'; tryId: string; id: QuestionId; text: string; isError: boolean }
  | { type: 'input-rejected'; tryId?: string; reason: Rejection; message: string }
