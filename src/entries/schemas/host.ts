import * as z from 'zod/mini'
import { type MessageToHost, questionId, REJECTIONS } from '../../backends/host/protocol.js'
import { requestSchema } from './request.js'

const optional = z.optional
const text = z.string()
const tryId = text
const tool = z.object({ name: text, description: text, inputSchema: z.record(text, z.any()), isReadOnly: z.boolean() })

export const MESSAGES_TO_HOST = [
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
