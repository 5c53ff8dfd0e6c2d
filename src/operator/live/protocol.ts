import * as z from 'zod'

const id = z.number().int().nonnegative()

export const controlSchema = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['pause', 'unpause', 'stop']) }),
  z.object({ type: z.enum(['stop-agent', 'restart-agent']), agentId: id }),
  z.object({ type: z.literal('answer'), permissionId: id, allowed: z.boolean(), forRun: z.boolean().optional() }),
])

/** Something that the operator does to a live run. The reply says whether it applied. */
export type Control = z.infer<typeof controlSchema>

/**
 * A connection carries one request, as a line of JSON. A control gets one line back, `true` or `false`.
 * `watch` gets every event of the attempt, one to a line; with `attending`, a person is there to answer permission requests.
 */
export const liveRequestSchema = z.union([
  controlSchema,
  z.object({ type: z.literal('watch'), attending: z.boolean() }),
])

export type Request = z.infer<typeof liveRequestSchema>
