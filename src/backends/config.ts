import * as z from 'zod'
import { BACKEND_NAMES } from './catalog.js'

const text = z.string().min(1)
const variableName = z.string().regex(/^[A-Za-z_]\w*$/, 'Expected the name of an environment variable, not its value')
const dollars = z.number().nonnegative()

/** US dollars for a million tokens of each kind. */
const price = z.strictObject({
  input: dollars,
  output: dollars,
  cacheRead: dollars.optional(),
  cacheWrite: dollars.optional(),
  cacheWrite1h: dollars.optional(),
})

const api = z.strictObject({
  provider: z.enum(['anthropic', 'openai', 'compatible']).optional(),
  // Settings are stored with each run, so they name the key's variable and never hold a secret.
  baseUrl: z
    .url({ protocol: /^https?$/ })
    .refine((url) => !/^\w+:\/\/[^/]*@/.test(url), 'Put the key in an environment variable, not in the URL')
    .optional(),
  apiKeyEnv: variableName.optional(),
  maxTurns: z.int().positive().optional(),
  maxOutputTokens: z.int().positive().optional(),
  contextTokens: z.int().positive().optional(),
  strictSchemas: z.boolean().optional(),
  prices: z.record(text, price).optional(),
})

const acp = z.strictObject({ command: text.optional(), authMethod: text.optional() })

const rehearsal = z.strictObject({ seed: z.int().optional() })

const temporal = z.strictObject({ taskQueue: text.optional() })

// A run cannot be partly rehearsed, and Temporal's workers route by their own settings.
const routable = z.enum(BACKEND_NAMES).exclude(['rehearsal', 'temporal'])

const route = z.strictObject({
  backend: routable,
  model: text.optional(),
  command: text.optional(),
  api: api.optional(),
  acp: acp.optional(),
})

const mapForEachBackend = z.partialRecord(routable, z.record(text, text))

/** What the operator's settings may say about back ends. */
export const backendSettingsSchema = z.strictObject({
  /** The shell command of the `command` back end, or of an ACP agent. */
  command: text.optional(),
  commandJson: z.boolean().optional(),
  /** The agents of the `host` back end use Cordon's tools, and no others. */
  lendTools: z.boolean().optional(),
  /** Stands in where a call names no model, before routes and maps. */
  model: text.optional(),
  /** For each back end, the model that a script's name stands for. `default` is for calls that name none. */
  models: mapForEachBackend.optional(),
  efforts: mapForEachBackend.optional(),
  /** Models that run on another back end, by name or by `prefix*`. */
  routes: z.record(text, z.union([routable, route])).optional(),
  /** By the id that is sent to the provider. They outrank the list that Cordon ships. */
  prices: z.record(text, price).optional(),
  /** Environment variables that agent programs get beside the allow-list. */
  agentEnv: z
    .array(z.string().regex(/^[A-Za-z_]\w*\*?$/, "Expected a variable's name, or its beginning and *"))
    .optional(),
  /** Runs a back end even where it cannot enforce the policy. */
  waiveEnforcement: z.boolean().optional(),
  api: api.optional(),
  acp: acp.optional(),
  rehearsal: rehearsal.optional(),
  temporal: temporal.optional(),
})

export const backendConfigSchema = backendSettingsSchema.extend({ name: z.enum(BACKEND_NAMES) })

/** All that is needed to make a back end, as plain JSON with no secret in it. */
export type BackendConfig = z.infer<typeof backendConfigSchema>
export type ApiSettings = z.infer<typeof api>
export type Price = z.infer<typeof price>
export type RouteSettings = z.infer<typeof route>
