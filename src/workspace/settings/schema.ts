import * as z from 'zod'
import { BACKEND_NAMES } from '../../backends/catalog.js'
import { backendSettingsSchema } from '../../backends/config.js'
import { EFFORTS } from '../../backends/dialects.js'
import { limitsSchema as engineLimits } from '../../common/schemas.js'
import { policyShape } from '../../policy/schema.js'

const names = z.array(z.string().min(1))

/** Claude Code's limits on models, under its own keys. */
export const modelLimitsSchema = z
  .object({ availableModels: names, deniedModels: names, maxEffortLevel: z.enum(EFFORTS) })
  .partial()

/** What decides an agent's model and effort beside the script. */
export const modelChoicesSchema = modelLimitsSchema
  .extend({
    subagentModel: z.string().min(1),
    subagentModelForce: z.boolean(),
    workflowSubagentModel: z.string().min(1),
    subagentEffort: z.enum(EFFORTS),
    forcedEffort: z.enum([...EFFORTS, 'auto', 'unset']),
  })
  .partial()

export type ModelChoices = z.infer<typeof modelChoicesSchema>

/** The keys that Claude Code and Cordon share. */
export const sharedSchema = z
  .object({
    disableWorkflows: z.boolean(),
    workflowSizeGuideline: z.enum(['small', 'medium', 'large', 'unrestricted']),
    subagentPromptCacheTtl: z.enum(['5m', '1h']),
  })
  .partial()

const limitsSchema = z.strictObject(engineLimits.shape).partial()

const policySchema = z.strictObject(policyShape(z.string().min(1))).partial()

/** Cordon's own file. A key that it does not know is an error, since a misspelt cap would otherwise be no cap. */
export const settingsSchema = z
  .strictObject({
    ...sharedSchema.shape,
    ...modelChoicesSchema.shape,
    backend: z.enum(BACKEND_NAMES),
    reuse: z.enum(['prefix', 'independent', 'inputs']),
    prefixStaggerMs: engineLimits.shape.backoffMs,
    requireContainment: z.boolean(),
    policy: policySchema,
    limits: limitsSchema,
    /** As in Claude Code. They hold secrets, so only their names are kept: a run reads the file itself. */
    mcpServers: z.record(
      z.string(),
      z.looseObject({}).transform(() => '(not shown)'),
    ),
    ...backendSettingsSchema.shape,
  })
  .partial()

export type Settings = z.infer<typeof settingsSchema>

/** Some settings, and where they came from. */
export interface Layer {
  /** A file's path, a variable's name, and so on. */
  source: string
  settings: Settings
  /** What the source says that has no effect. */
  notices?: string[]
}

/** The keys whose parts are set, merged and shown one by one. Any other object is replaced whole. */
const GROUPS = new Set(['policy', 'limits'])

/** Settings as `[key, value]`, with keys such as `backend` and `limits.agents`. */
export function flatten(settings: Settings): [string, unknown][] {
  return Object.entries(settings)
    .flatMap(([key, value]): [string, unknown][] =>
      GROUPS.has(key) ? Object.entries(value ?? {}).map(([part, inner]) => [`${key}.${part}`, inner]) : [[key, value]],
    )
    .filter(([, value]) => value !== undefined)
}

/** The reverse of `flatten`. */
export function unflatten(entries: Iterable<[string, unknown]>): Settings {
  const settings: Record<string, unknown> = {}
  for (const [key, value] of entries) {
    const [group = key, part] = key.split('.')
    settings[group] = part === undefined ? value : { ...(settings[group] as object), [part]: value }
  }
  return settings
}

/** Every key, as `flatten` names them. */
export const SETTING_KEYS: string[] = Object.keys(settingsSchema.shape).flatMap((key) => {
  const group = { policy: policySchema, limits: limitsSchema }[key]
  return group ? Object.keys(group.shape).map((part) => `${key}.${part}`) : [key]
})

/** What is wrong with some settings, in one clause, and the path to it. */
export function firstIssue(error: Pick<z.ZodError, 'issues'>): { path: (string | number)[]; problem: string } {
  const issue = error.issues[0] as z.core.$ZodIssue
  const path = issue.path.filter((part) => typeof part !== 'symbol')
  if (issue.code === 'unrecognized_keys')
    return { path: [...path, issue.keys[0] as string], problem: 'no such setting' }
  return { path, problem: issue.message.replace(/^Invalid (input|option): /, '').replace(/^./, (c) => c.toLowerCase()) }
}
