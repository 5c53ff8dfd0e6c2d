import { resolve } from 'node:path'
import type { SizeGuideline } from '../authoring/guide.js'
import { BACKEND_NAMES, type BackendName, factsOf } from '../backends/catalog.js'
import { type BackendConfig, backendConfigSchema, backendSettingsSchema } from '../backends/config.js'
import type { HostLink } from '../backends/host/index.js'
import { detectBackends, loadBackend } from '../backends/registry.js'
import { targetKey } from '../check/target-key.js'
import { printableLine } from '../common/text.js'
import { cordonError } from '../contract/errors.js'
import type { RunStarted } from '../contract/events.js'
import type { Json } from '../contract/json.js'
import type { LockTerms, Policy } from '../contract/policy.js'
import { stateDirs } from '../policy/folders.js'
import { localConcurrency } from '../process/concurrency.js'
import { type LockSource, parseLock, readLockFile } from '../run/lock/format.js'
import { isNewLock } from '../run/lock/hold.js'
import type { RunOptions } from '../run/options.js'
import { loadAgentFiles } from '../workspace/agent-types.js'
import { findChild } from '../workspace/children.js'
import { loadSettings, refuseIfDisabled } from '../workspace/settings/load.js'
import {
  firstIssue,
  type ModelChoices,
  modelChoicesSchema,
  type Settings,
  settingsSchema,
} from '../workspace/settings/schema.js'
import { withModelChoices } from './agent-models.js'
import { askKey } from './ask.js'
import { hasTerminal, tell } from './output.js'
import { type RunFlags, settingsFromFlags } from './run-flags.js'

/** All that the operator has decided about a run, as plain JSON with no secret in it. */
export interface RunSetup {
  backend: BackendConfig
  /** A command adds `args`, and for a resume `resume`. */
  options: Omit<RunOptions, 'backend' | 'signal' | 'findWorkflow' | 'approve' | 'onPermission' | 'onEvent'> & {
    cwd: string
    runsDir: string
  }
  /** From a project or an administrator, where the operator chose none. It never raises the back end's own default. */
  mostConcurrency?: number
  /** For a resume, how the last attempt started. */
  earlier?: RunStarted
  /** For a resume: children come from the run's folder, whatever the project now holds. */
  storedChildren?: boolean
  modelChoices?: ModelChoices
  /** Only where the operator set one. */
  guideline?: SizeGuideline
  /** To tell the operator before the run. They may hold a project's text. */
  notices: string[]
  /** Agent definitions that could not be read. They matter only to a script that names an agent type. */
  agentTypeProblems: string[]
}

export interface SetupContext {
  /** Default: the earlier attempt's, else this process's. */
  cwd?: string
  /** For a resume, how the last attempt started. Its back end, policy and limits hold unless the flags say otherwise. */
  earlier?: RunStarted
  /** The policy of the run that is resumed. Default: `earlier`'s. Trust that was given since would cost it its results. */
  resumed?: Policy
  /** Whether a person may be asked for the back end. Default: when there is a terminal. */
  ask?: boolean
}

/** Turns flags, variables and settings into a run's set-up. Throws when workflows are off or no back end is chosen. */
export async function setUpRun(flags: RunFlags, { earlier, ask, ...context }: SetupContext = {}): Promise<RunSetup> {
  const cwd = context.cwd ?? earlier?.cwd ?? process.cwd()
  const resumed = context.resumed ?? earlier?.policy
  const isLocked = flags.locked !== undefined || earlier?.lock !== undefined
  const lock = isLocked ? await (await import('./run-setup.js')).findLock(flags.locked, cwd, earlier) : undefined
  const remembersTrust = !lock && (!resumed || resumed.trustProject)
  const givesWay = lock?.isNew && { policy: { deny: earlier?.policy.deny }, limits: undefined }
  const load = (chosen: RunFlags) =>
    loadSettings(cwd, {
      remembersTrust,
      flags: checked(settingsFromFlags(chosen)),
      lock: lock && { policy: lock.terms.policy, limits: lock.terms.limits },
      stored: earlier && { ...storedSettings(earlier, chosen), ...givesWay },
    })
  let settings = await load(flags)
  // Passing over a lone --command would spend on another back end than the one that was meant.
  if (flags.command !== undefined && !flags.backend && settings.values.backend !== 'acp') {
    settings = await load({ ...flags, backend: 'command' })
  }
  refuseIfDisabled(settings)
  if (process.env.CORDON_AGENT) {
    throw cordonError('nested-run', 'An agent of a workflow cannot start another (CORDON_AGENT is set).')
  }
  const { values, notices } = settings
  const backend = await backendConfig(values, flags, cwd, ask)
  notices.push(...idleFlags(flags, backend))
  const { agentTypes, problems } = await loadAgentFiles(cwd)
  const sandbox = { requireAllLayers: values.requireContainment ?? false }
  const options: RunSetup['options'] = {
    cwd,
    runsDir: stateDirs().runs,
    reuse: values.reuse,
    limits: values.limits,
    policy: values.policy,
    ceiling: settings.ceiling,
    budget: flags.budget ?? earlier?.budget,
    strict: flags.strict,
    expectSha256: flags.expectSha256,
    locked: lock?.source,
    agentTypes,
    promptCache: { staggerMs: values.prefixStaggerMs, ttl: values.subagentPromptCacheTtl },
    sandbox,
    hostSettings: { backend, sandbox } as Json,
  }
  const mostConcurrency = settings.choseConcurrency ? undefined : values.limits?.concurrency
  const guideline = values.workflowSizeGuideline
  const modelChoices = modelChoicesSchema.parse(values)
  return { backend, options, modelChoices, mostConcurrency, earlier, guideline, notices, agentTypeProblems: problems }
}

/** Makes the back end, which the caller must end with `traits.close`. `filename` is the script's, for finding its children. */
export async function loadRunOptions(setup: RunSetup, filename?: string, host?: HostLink): Promise<RunOptions> {
  const { options, mostConcurrency } = setup
  const backend = withModelChoices(await loadBackend(setup.backend, host), setup.modelChoices)
  const limits =
    mostConcurrency !== undefined && backend.traits?.localProcess
      ? { ...options.limits, concurrency: Math.min(mostConcurrency, localConcurrency()) }
      : options.limits
  return { ...options, limits, backend, findWorkflow: childFinder(setup, filename) }
}

/** Finds the children of the script in `filename`. Given nothing, a resume takes the copy that it stored. */
export function childFinder(
  { options, earlier, storedChildren }: RunSetup,
  filename?: string,
): RunOptions['findWorkflow'] {
  return (target) => {
    const isStored = earlier?.children[targetKey(target)] !== undefined
    if (isStored && storedChildren) return undefined
    return findChild(target, options.cwd, filename).catch((error) => {
      if (isStored) return undefined
      throw error
    })
  }
}

async function backendConfig(
  values: Settings,
  flags: RunFlags,
  cwd: string,
  ask: boolean | undefined,
): Promise<BackendConfig> {
  const name = values.backend ?? (await chooseBackend(cwd, ask))
  if (flags.command !== undefined && factsOf(name).command === 'refused' && !values.routes) {
    throw cordonError('usage', `The ${name} back end takes no --command. Use --backend command or --backend acp.`)
  }
  const keys = Object.keys(backendSettingsSchema.shape)
  return { ...Object.fromEntries(Object.entries(values).filter(([key]) => keys.includes(key))), name }
}

/** Flags that only one back end takes. A rehearsal stands in for any, and a route may lead to any. */
function idleFlags(
  { seed, commandJson, lendTools, waiveEnforcement }: RunFlags,
  { name, routes }: BackendConfig,
): string[] {
  if (name === 'rehearsal' || routes) return []
  const flags = [
    ['--seed', seed, 'rehearsal'],
    ['--command-json', commandJson, 'command'],
    ['--lend-tools', lendTools, 'host'],
    ['--waive-enforcement', waiveEnforcement, 'acp'],
  ] as const
  return flags
    .filter(([, value, taker]) => value !== undefined && taker !== name)
    .map(([flag]) => `${flag} has no effect on the ${name} back end.`)
}

function checked(flags: Settings): Settings {
  const { error } = settingsSchema.safeParse(flags)
  if (!error) return flags
  const { path, problem } = firstIssue(error)
  throw cordonError(
    'usage',
    `The value given for ${path.filter((part) => typeof part === 'string').join('.')} is wrong: ${problem}.`,
  )
}

function storedSettings({ hostSettings, limits, policy }: RunStarted, flags: RunFlags): Settings {
  const host = hostSettings as { backend?: unknown; sandbox?: { requireAllLayers?: unknown } } | null | undefined
  const common = { limits, policy, requireContainment: host?.sandbox?.requireAllLayers === true || undefined }
  const config = backendConfigSchema.safeParse(host?.backend).data
  if (!config || (flags.backend && flags.backend !== config.name)) return common
  const { name, ...rest } = config
  return { ...common, ...rest, backend: name }
}

/** For when nothing names a back end: a person picks one, or the run is refused. What is installed is never taken as a choice. */
export async function chooseBackend(cwd: string, ask = hasTerminal()): Promise<BackendName> {
  const found = detectBackends(cwd).filter(({ available }) => available)
  if (!ask) {
    throw cordonError(
      'no-backend',
      `No back end is chosen. Name one with --backend or CORDON_BACKEND: ${BACKEND_NAMES.join(', ')}. ` +
        `Ready here: ${found.map(({ name }) => name).join(', ')}.`,
    )
  }
  tell('No back end is chosen. `cordon config backend=<name>` keeps a choice.')
  for (const [at, { name, detail }] of found.entries()) tell(`  ${at + 1}  ${name.padEnd(10)} ${printableLine(detail)}`)
  return askKey('Which one?', Object.fromEntries(found.map(({ name }, at) => [at + 1, name])))
}

// The lock that `--locked` names, or that a resumed run was held to.

/** A process reads a lock once. The client of a server is an agent too, and may be able to edit the file. */
const sources = new Map<string, Promise<LockSource>>()

export interface NamedLock {
  terms: LockTerms
  source?: LockSource
  /** The earlier attempt ran under other terms, so its policy and limits give way. */
  isNew: boolean
}

export async function findLock(path: string | undefined, cwd: string, earlier?: RunStarted): Promise<NamedLock> {
  if (path === undefined) return { terms: earlier?.lock as LockTerms, isNew: false }
  if (!sources.has(path)) sources.set(path, readLockFile(path))
  const { text, file } = await (sources.get(path) as Promise<LockSource>)
  const terms = await parseLock({ text, file: path }, cwd)
  return { terms, source: { text, file: file && resolve(file) }, isNew: !earlier || isNewLock(terms, earlier) }
}
