import { dirname, join, resolve } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { cordonError } from '../../contract/errors.js'
import {
  managedFolder,
  ownSettingsFile,
  personalFolder,
  placeOfDir,
  realPath,
  withRealDirs,
} from '../../policy/folders.js'
import type { Ceiling } from '../../policy/grants.js'
import { managedFiles, projectFiles } from '../../policy/inherited.js'
import { POLICY_KEYS } from '../../policy/keys.js'
import { parseRule } from '../../policy/rules.js'
import { rememberedTrust } from '../approvals.js'
import { claudeFileLayers, ownFileLayer } from './files.js'
import { canNarrow, DEFAULTS, isCeiling, narrower, policyKeyOf } from './narrowing.js'
import { flatten, type Layer, SETTING_KEYS, type Settings, unflatten } from './schema.js'
import { variableLayers, weakestLayer } from './variables.js'

interface LoadedSettings {
  /** Only what something has set. */
  values: Settings
  /** Where each of those came from, by keys such as `backend` and `limits.agents`. */
  sources: Map<string, string>
  /** What a project or an administrator overruled, and what a project asked for in vain. */
  notices: string[]
  /** Whether the operator chose `limits.concurrency`. Otherwise a value is only a ceiling on the back end's own default. */
  choseConcurrency: boolean
  /** The administrator's policy, which no answer to a permission question passes either. */
  ceiling?: Ceiling
}

export interface SettingsOptions {
  flags?: Settings
  /** What a run had last time. It outranks files, and its back end outranks `CORDON_BACKEND` too. */
  stored?: Settings
  /** A lock's policy and limits. They stand in for the defaults, so that ceilings are held against them. */
  lock?: Settings
  /** Whether an earlier "always" under `--trust-project` counts. */
  remembersTrust?: boolean
  /** Default: the platform's. */
  managed?: string
}

const isDenial = (key: string): boolean => policyKeyOf(key)?.effect === 'denies'
const isGrantList = (key: string): boolean => policyKeyOf(key)?.effect === 'grants' && policyKeyOf(key)?.type === 'list'

type Held = Map<string, { value: unknown; source: string }>

/**
 * Merges every source of settings. Among the operator's, the later wins: Claude Code's user settings, Cordon's file,
 * variables, flags, managed settings. The project's files then narrow the result. A broken source throws.
 */
export async function loadSettings(cwd: string, options: SettingsOptions = {}): Promise<LoadedSettings> {
  const { flags = {}, stored = {}, managed = managedFolder() } = options
  const operator: Layer[] = [
    { source: 'the lock', settings: options.lock ?? {} },
    ...(options.remembersTrust ? rememberedTrust(cwd) : []),
    weakestLayer(process.env),
    ...(await claudeFileLayers([join(personalFolder(), 'settings.json')])),
    await ownFileLayer(ownSettingsFile()),
    { source: 'the earlier attempt', settings: stored },
    ...variableLayers(process.env),
    { source: 'the earlier attempt', settings: { backend: stored.backend } },
    { source: 'the command line', settings: flags },
  ]
  const project = await claudeFileLayers(projectFiles(cwd))
  for (const layer of project) await anchorDenials(layer, cwd)
  const managedLayers = await claudeFileLayers(managedFiles(managed))
  // Folders are compared by where they are.
  for (const layer of [...operator, ...managedLayers, ...project]) {
    const { policy } = layer.settings
    if (!policy?.dirs) continue
    const dirs = policy.dirs.map((dir) => realPath(placeOfDir(dir, cwd)))
    layer.settings = {
      ...layer.settings,
      policy: project.includes(layer) ? { ...policy, dirs } : withRealDirs(policy, cwd),
    }
  }
  const administrator = override(managedLayers)
  closeSideDoors(administrator)

  const held = override(operator)
  const choseConcurrency = held.has('limits.concurrency')
  const notices = [...operator, ...managedLayers, ...project].flatMap((layer) => layer.notices ?? [])
  const overrule = (key: string, value: unknown, source: string): void => {
    const before = held.get(key)
    if (before && isDeepStrictEqual(before.value, value)) return
    if (before && !isDenial(key))
      notices.push(`${source} sets ${key} to ${JSON.stringify(value)}, which overrules ${before.source}.`)
    held.set(key, { value, source })
  }

  for (const [key, { value, source }] of administrator) {
    if (isGrantList(key) && !held.has(key)) continue
    overrule(key, isCeiling(key) ? narrower(key, held.get(key)?.value, value) : value, source)
  }
  for (const { source, settings } of project) {
    for (const [key, wanted] of flatten(settings)) {
      if (administrator.has(key) && !isCeiling(key)) continue
      if (key === 'workflowSizeGuideline') {
        held.set(key, { value: wanted, source })
        continue
      }
      const current = held.get(key)?.value
      const value = canNarrow(key) ? narrower(key, current, wanted) : undefined
      const isTaken = value === wanted || Array.isArray(value)
      if (isTaken) overrule(key, value, source)
      const asksForMore = Array.isArray(value) && isGrantList(key) && value.length < (wanted as unknown[]).length
      if (asksForMore || (!isTaken && !isDeepStrictEqual(wanted, current ?? DEFAULTS.get(key)))) {
        notices.push(`${key} in ${source} is ignored: a project can only narrow what the operator allows.`)
      }
    }
  }
  return {
    values: unflatten([...held].map(([key, { value }]) => [key, value])),
    sources: new Map([...held].map(([key, { source }]) => [key, source])),
    notices,
    choseConcurrency,
    ceiling: unflatten([...administrator].map(([key, { value }]) => [key, value])).policy,
  }
}

/** A project's rules speak of the folder that their file belongs to. The policy's start at the run's, which may lie below. */
async function anchorDenials({ source, settings: { policy } }: Layer, cwd: string): Promise<void> {
  const base = dirname(dirname(source))
  if (!policy?.deny || base === resolve(cwd)) return
  const { portableRules } = await import('../../policy/path-patterns.js')
  const rules = policy.deny.map((text) => parseRule(text, { source, base: realPath(base) }))
  policy.deny = [...policy.deny, ...portableRules(rules, realPath(cwd))]
}

/** A ceiling on the level or the network would be no ceiling if a list of grants led round it. Only its own lists do. */
function closeSideDoors(administrator: Held): void {
  for (const { key, type, bypasses = [] } of POLICY_KEYS) {
    for (const bypassed of bypasses) {
      const ceiling = administrator.get(`policy.${bypassed}`)
      const widest = bypassed === 'allow' ? 'shell' : true
      if (ceiling && ceiling.value !== widest && !administrator.has(`policy.${key}`))
        administrator.set(`policy.${key}`, { ...ceiling, value: type === 'list' ? [] : false })
    }
  }
}

/** Later layers win, except that denials add up, and nothing switches workflows back on. */
function override(layers: Layer[]): Held {
  const held: Held = new Map()
  for (const { source, settings } of layers) {
    for (const [key, value] of flatten(settings)) {
      if (isDenial(key)) held.set(key, { value: narrower(key, held.get(key)?.value, value), source })
      else if (key !== 'disableWorkflows' || value === true || held.get(key)?.value !== true)
        held.set(key, { value, source })
    }
  }
  return held
}

/** Throws `workflows-disabled`, naming the switch, when one is set. */
export function refuseIfDisabled({ values, sources }: LoadedSettings): void {
  if (!values.disableWorkflows) return
  const source = sources.get('disableWorkflows') as string
  const setting = /^(CLAUDE_CODE_DISABLE_WORKFLOWS|"enableWorkflows")/.test(source)
    ? source
    : `"disableWorkflows": true in ${source}`
  throw cordonError('workflows-disabled', `Workflows are switched off by ${setting}. Remove that to run one.`)
}

/** Every key, with the value that holds and where it came from. */
export function describeSettings({
  values,
  sources,
}: LoadedSettings): { key: string; value: unknown; source: string }[] {
  const held = new Map([...DEFAULTS, ...flatten(values)])
  return SETTING_KEYS.map((key) => ({ key, value: held.get(key), source: sources.get(key) ?? 'default' }))
}
