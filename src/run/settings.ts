// A run's options, checked and filled in from the environment, the stored run and the defaults, in that order.

import { existsSync, statSync } from 'node:fs'
import { resolve } from 'node:path'
import { en } from 'zod/locales'
import * as z from 'zod/mini'
import { ignoredOptions } from '../common/ignored-options.js'
import { jsonExcess } from '../common/json.js'
import { agentDefinitionSchema, limitsSchema } from '../common/schemas.js'
import { SIZES } from '../common/sizes.js'
import { messageOf } from '../common/text.js'
import type { BackendTraits } from '../contract/backend.js'
import { type CordonError, cordonError } from '../contract/errors.js'
import { REUSE_RULE_NAMES, type ReuseRule, type RunStarted } from '../contract/events.js'
import { DEFAULT_LIMITS, type Limits } from '../contract/limits.js'
import type { AgentDefinition, Policy, StoredLock } from '../contract/policy.js'
import { builtInAgentTypes } from '../policy/built-in-agents.js'
import { withRealDirs } from '../policy/folders.js'
import { canonicalPolicy } from '../policy/policy.js'
import type { Rule } from '../policy/rules.js'
import { partOfPolicy } from '../policy/schema.js'
import { localConcurrency } from '../process/concurrency.js'
import type { RunOptions } from './options.js'

export interface RunSettings {
  cwd: string
  argsJson?: string
  policy: Policy
  limits: Limits
  budget?: number
  agentTypes: AgentDefinition[]
  /** Only in the settings that `prepare` gives. */
  lock?: HeldLock
}

const optional = z.optional
const hook = z.custom((value) => typeof value === 'function', 'expected a function')

// A misspelt limit or policy would be a cap that silently does not hold.
const optionsSchema = z.object({
  backend: z.custom(
    (value) => typeof value === 'function',
    "expected a function, such as rehearsalBackend() from 'cordon/backends/rehearsal'",
  ),
  cwd: optional(z.string()),
  filename: optional(z.string()),
  runsDir: optional(z.string().check(z.minLength(1))),
  resume: optional(z.string()),
  reuse: optional(z.enum(REUSE_RULE_NAMES)),
  rerun: optional(z.array(z.union([z.int().check(z.nonnegative()), z.string()]))),
  signal: optional(z.instanceof(AbortSignal)),
  limits: optional(z.partial(z.strictObject(limitsSchema.shape))),
  policy: optional(partOfPolicy),
  ceiling: optional(partOfPolicy),
  inheritSettings: optional(z.boolean()),
  budget: optional(z.number().check(z.nonnegative())),
  expectSha256: optional(z.union([z.string(), z.array(z.string()).check(z.minLength(1))])),
  locked: optional(z.union([z.string(), z.strictObject({ text: z.string(), file: optional(z.string()) })])),
  agentTypes: optional(z.array(agentDefinitionSchema)),
  findWorkflow: optional(hook),
  approve: optional(hook),
  onPermission: optional(hook),
  onEvent: optional(hook),
  promptCache: optional(
    z.object({ staggerMs: optional(limitsSchema.shape.backoffMs), ttl: optional(z.enum(['5m', '1h'])) }),
  ),
  sandbox: optional(z.partial(z.strictObject({ node: z.string(), requireAllLayers: z.boolean(), spare: z.boolean() }))),
  hostSettings: optional(z.json()),
})

const invalid = (message: string): CordonError => cordonError('invalid-options', message)

/** Throws `invalid-options`. */
export function checkOptions(options: RunOptions): void {
  const issue = optionsSchema.safeParse(options, { error: en().localeError }).error?.issues[0]
  if (issue) throw invalid(`${['options', ...issue.path].join('.')}: ${issue.message}.`)
  if (options.resume !== undefined && options.runsDir === undefined)
    throw invalid('options.resume needs options.runsDir, where the run is stored.')
  if (options.reuse === 'inputs' && options.runsDir === undefined)
    throw invalid("options.reuse 'inputs' needs options.runsDir, where results are saved.")
  if (options.rerun?.length && options.resume === undefined) throw invalid('options.rerun needs options.resume.')
}

/** The rule in force. Under `prefix`, a rerun would take every later call with it. */
export function reuseRule({ reuse, rerun }: Partial<RunOptions>, stored?: RunStarted): ReuseRule {
  return reuse ?? (stored?.reuse === 'inputs' ? 'inputs' : rerun?.length ? 'independent' : 'prefix')
}

const TRAITS: Record<keyof BackendTraits, true> = {
  name: true,
  localProcess: true,
  promptCache: true,
  measures: true,
  rehearsal: true,
  ownWorktrees: true,
  borrowsTools: true,
  describe: true,
  preflight: true,
  close: true,
}

/** A warning for each option that is unknown, in the objects where that is no error. */
export function unknownOptions(options: RunOptions): string[] {
  const { promptCache, agentTypes = [], backend } = options
  const fields = Object.keys(agentDefinitionSchema.shape)
  return [
    ...ignoredOptions('options', options, [...Object.keys(optionsSchema.shape), 'args', 'strict']),
    ...ignoredOptions('options.promptCache', promptCache, ['staggerMs', 'ttl']),
    ...ignoredOptions('options.backend.traits', backend.traits, Object.keys(TRAITS)),
    ...ignoredOptions('options.backend.traits.measures', backend.traits?.measures, ['tokens', 'cost']),
    ...agentTypes.flatMap((each, at) => ignoredOptions(`options.agentTypes[${at}]`, each, fields)),
  ]
}

export function resolveSettings(options: RunOptions, stored?: RunStarted): RunSettings {
  const cwd = resolve(options.cwd ?? stored?.cwd ?? '.')
  if (!existsSync(cwd) || !statSync(cwd).isDirectory())
    throw invalid(`The project's folder, ${cwd}, does not exist. Name another.`)
  const policy = canonicalPolicy(withRealDirs({ ...stored?.policy, ...defined(options.policy) }, cwd))
  const definitions = [...(options.agentTypes ?? stored?.agentTypes ?? []), ...builtInAgentTypes(policy)]
  const byName = new Map<string, AgentDefinition>()
  for (const definition of definitions)
    if (!byName.has(definition.name)) byName.set(definition.name, agentDefinitionSchema.parse(definition))
  return {
    cwd,
    argsJson: argsToJson(options.args === undefined ? stored?.args : options.args),
    policy,
    limits: resolveLimits(options, stored?.limits),
    budget: options.budget ?? stored?.budget,
    agentTypes: [...byName.values()],
  }
}

export function resolveLimits({ limits, backend }: RunOptions, stored: Limits | undefined): Limits {
  const concurrency = backend.traits?.localProcess ? localConcurrency() : DEFAULT_LIMITS.concurrency
  const schemaTries = limits?.schemaTries ?? triesFromEnvironment()
  return { ...DEFAULT_LIMITS, concurrency, ...stored, ...defined({ ...limits, schemaTries }) }
}

function triesFromEnvironment(): number | undefined {
  const text = process.env.MAX_STRUCTURED_OUTPUT_RETRIES?.trim()
  if (!text) return undefined
  if (!/^\d{1,6}$/.test(text))
    throw invalid(`MAX_STRUCTURED_OUTPUT_RETRIES is "${text}". Set it to a whole number, or unset it.`)
  // The first try is always made.
  return Math.max(1, Number(text))
}

function argsToJson(args: unknown): string | undefined {
  let json: string | undefined
  try {
    json = JSON.stringify(args)
  } catch (error) {
    throw cordonError('invalid-args', `args is not a JSON value: ${messageOf(error)}`)
  }
  if (json === undefined && args !== undefined)
    throw cordonError('invalid-args', `args is a ${typeof args}, which is not a JSON value.`)
  const excess = json && jsonExcess(json, SIZES.args)
  if (excess) throw cordonError('size-limit', `args ${excess}. Put the data in a file for agents to read.`)
  return json
}

export function defined<Fields extends object>(fields: Fields | undefined): Partial<Fields> {
  return Object.fromEntries(Object.entries(fields ?? {}).filter(([, value]) => value !== undefined)) as Partial<Fields>
}

/** A lock in force. */
interface HeldLock {
  stored: StoredLock
  /** The absolute path of its file. */
  file?: string
  /** By title. */
  phases: Map<string, Policy>
  /** For a call in any other phase, or in none. */
  elsewhere: Policy
  /** The agent types whose definitions it does not pin. No call may use one. */
  unpinned: Set<string>
  /** What keeps the file from agents on other machines, which are told rules and no paths of this one. */
  rules: Rule[]
  warnings: string[]
}
