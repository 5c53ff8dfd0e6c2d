import * as z from 'zod/mini'
import {
  agentFailureSchema,
  branchSchema,
  diagnosticSchema,
  dropSchema,
  layerSchema,
  patchSchema,
  runErrorSchema,
  runStatusSchema,
  usageSchema,
} from '../../common/schemas.js'
import type { Outcome } from '../../contract/outcome.js'

const optional = z.optional
const text = z.string()
const whole = z.int().check(z.nonnegative())
const agent = { agentId: whole, label: optional(text) }

export const outcomeSchema = z.object({
  runId: text,
  status: runStatusSchema,
  result: z.any(),
  error: optional(runErrorSchema),
  agents: z.object({ total: whole, live: whole, reused: whole, failed: whole }),
  usage: usageSchema,
  saved: optional(usageSchema),
  dropped: z.object({ thunks: whole, items: whole }),
  failures: z.array(
    z.union([
      z.object({ kind: z.literal('agent'), ...agent, phase: optional(text), ...agentFailureSchema.shape }),
      dropSchema,
    ]),
  ),
  denials: z.array(z.object({ tool: text, count: whole, flag: optional(text) })),
  phases: z.array(z.object({ title: text, agents: whole })),
  patches: z.array(z.object({ ...agent, ...patchSchema.shape })),
  branches: optional(z.array(z.object({ ...agent, ...branchSchema.shape }))),
  warnings: z.array(text),
  diagnostics: z.array(diagnosticSchema),
  script: optional(z.object({ name: text, filename: text, sha256: text })),
  backend: optional(text),
  rehearsal: z.boolean(),
  containment: z.array(layerSchema),
  durationMs: z.number(),
} satisfies Record<keyof Outcome, unknown>) satisfies z.ZodMiniType<Outcome>
