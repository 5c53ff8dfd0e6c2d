import * as z from 'zod'
import type { AgentReply } from '../../contract/backend.js'
import { AGENT_ERROR_KINDS, AgentError } from '../../contract/errors.js'
import { printableLine } from '../../contract/text.js'
import type { Exit } from '../../process/start.js'

/** Many languages write `null` for what they do not have. */
function optional<Schema extends z.ZodType>(schema: Schema) {
  return schema.nullish().transform((value) => value ?? undefined)
}

const amount = optional(z.number().nonnegative())

const replySchema = z.object({
  text: optional(z.string()),
  error: optional(
    z.object({ kind: optional(z.enum(AGENT_ERROR_KINDS)), message: optional(z.string()), retryAfterMs: amount }),
  ),
  usage: optional(
    z.strictObject({
      inputTokens: amount,
      outputTokens: amount,
      cacheReadTokens: amount,
      cacheWriteTokens: amount,
      costUsd: amount,
    }),
  ),
  model: optional(z.string()),
  conversation: optional(z.json()),
})

function parse(output: string): z.infer<typeof replySchema> | string {
  try {
    const checked = replySchema.safeParse(JSON.parse(output.trim()))
    if (checked.success) return checked.data
    return checked.error.issues.map(({ path, message }) => [...path, ` ${message}`].join(':').trim()).join('; ')
  } catch {
    return `it is not JSON: "${printableLine(output, 80)}"`
  }
}

/** What a command said in the JSON reply mode. An error that it names holds whatever its exit status. */
export function readJsonReply(output: string, exit: Exit): AgentReply {
  const reply = parse(output)
  const { text, error, ...rest } = typeof reply === 'string' ? ({} as Exclude<typeof reply, string>) : reply
  const { usage } = rest
  if (error) {
    const message = error.message ?? `The command ${exit.summary}`
    const failure = new AgentError(error.kind ?? 'failed', message, { retryAfterMs: error.retryAfterMs, usage })
    throw Object.assign(failure, { conversation: rest.conversation })
  }
  if (exit.code !== 0) throw new AgentError('failed', `The command ${exit.summary}`, { usage })
  if (text !== undefined) return { text, ...rest }
  const fault = typeof reply === 'string' ? reply : 'it has neither "text" nor "error"'
  const mend = 'Print one object such as {"text": "..."}'
  throw new AgentError('failed', `The command's reply cannot be read, as ${fault}. ${mend}.`, { usage })
}
