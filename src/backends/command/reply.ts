import * as z from 'zod'
import { printableLine } from '../../common/text.js'
import type { AgentReply } from '../../contract/backend.js'
import { AGENT_ERROR_KINDS, AgentError } from '../../contract/errors.js'
import type { Exit } from '../../process/start.js'

/** Many languages write `null` for what they do not have. */
function optional<Schema extends z.ZodType>(schema: Schema) {
  return schema.nullish().transform((value) => value ?? undefined)
}

const amount = optional(z.number().nonnegative())

export const reportedUsageSchema = z.strictObject({
  inputTokens: amount,
  outputTokens: amount,
  cacheReadTokens: amount,
  cacheWriteTokens: amount,
  costUsd: amount,
})

/** The `host` back end's replies have the same fields. */
export const replySchema = z.object({
  text: optional(z.string()),
  error: optional(
    z.object({ kind: optional(z.enum(AGENT_ERROR_KINDS)), message: optional(z.string()), retryAfterMs: amount }),
  ),
  usage: optional(reportedUsageSchema),
  model: optional(z.string()),
  conversation: optional(z.json()),
})

type Reply = z.infer<typeof replySchema>

export function describeIssues({ issues }: z.ZodError): string {
  return issues.map(({ path, message }) => [...path, ` ${message}`].join(':').trim()).join('; ')
}

/** The error that a reply names. `otherwise` stands in for a missing message. */
export function failureOf(
  { error, usage, conversation }: Pick<Reply, 'error' | 'usage' | 'conversation'>,
  otherwise: string,
): AgentError {
  const { kind = 'failed', message = otherwise, retryAfterMs } = error ?? {}
  return Object.assign(new AgentError(kind, message, { retryAfterMs, usage }), { conversation })
}

function parse(output: string): Reply | string {
  try {
    const checked = replySchema.safeParse(JSON.parse(output.trim()))
    return checked.success ? checked.data : describeIssues(checked.error)
  } catch {
    return `it is not JSON: "${printableLine(output, 80)}"`
  }
}

/** What a command said in the JSON reply mode. An error that it names holds whatever its exit status. */
export function readJsonReply(output: string, exit: Exit): AgentReply {
  const reply = parse(output)
  const { text, error, ...rest } = typeof reply === 'string' ? ({} as Exclude<typeof reply, string>) : reply
  const { usage } = rest
  if (error) throw failureOf({ error, ...rest }, `The command ${exit.summary}`)
  if (exit.code !== 0) throw new AgentError('failed', `The command ${exit.summary}`, { usage })
  if (text !== undefined) return { text, ...rest }
  const fault = typeof reply === 'string' ? reply : 'it has neither "text" nor "error"'
  const fix = 'Print one object such as {"text": "..."}'
  throw new AgentError('failed', `The command's reply cannot be read, as ${fault}. ${fix}.`, { usage })
}
