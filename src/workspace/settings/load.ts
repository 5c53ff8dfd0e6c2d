import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { CordonError } from '../../contract/errors.js'
import { managedFolder, ownSettingsFile, personalFolder, projectFolders } from '../../policy/folders.js'
import { claudeFileLayers, managedFiles, ownFileLayer } from './files.js'
import { canNarrow, DEFAULTS, isCeiling, narrower } from './narrowing.js'
import { flatten, type Layer, SETTING_KEYS, type Settings, unflatten } from './schema.js'
import { variableLayers } from './variables.js'

export interface LoadedSettings {
  /** Only what something has set. */
  values: Settings
  /** Where each of those came from, by keys such as `backend` and `limits.agents`. */
  sources: Map<string, string>
  /** What a project or an administrator overruled, and what a project asked for in vain. */
  notices: string[]
  /** Whether the operator chose `limits.concurrency`. Otherwise a value is only a ceiling on the back end's own default. */
  choseConcurrency: boolean
}

export interface SettingsOptions {
  flags?: Settings
  /** What a run had last time. It outranks files, and its back end outranks `CORDON_BACKEND` too. */
  stored?: Settings
  /** Default: the platform's. */
  managed?: string
}

type Held = Map<string, { value: unknown; source: string }>

/**
 * Merges every source of settings. Among the operator's, the later wins: Claude Code's user settings, Cordon's file,
 * variables, flags, managed settings. The project's files then narrow the result. A broken source throws.
 */
export async function loadSettings(cwd: string, options: SettingsOptions = {}): Promise<LoadedSettings> {
  const { flags = {}, stored = {}, managed = managedFolder() } = options
  const operator: Layer[] = [
    ...(await claudeFileLayers([join(personalFolder(), 'settings.json')])),
    await ownFileLayer(ownSettingsFile()),
    { source: 'the earlier attempt', settings: stored },
    ...variableLayers(process.env),
    { source: 'the earlier attempt', settings: { backend: stored.backend } },
    { source: 'the command line', settings: flags },
  ]
  const projectFiles = projectFolders(cwd)
    .reverse()
    .flatMap((folder) => [join(folder, 'settings.json'), join(folder, 'settings.local.json')])
  const project = await claudeFileLayers(projectFiles)
  const administrator = override(await claudeFileLayers(managedFiles(managed)))

  const held = override(operator)
  const choseConcurrency = held.has('limits.concurrency')
  const notices: string[] = []
  const overrule = (key: string, value: unknown, source: string): void => {
    const before = held.get(key)
    if (before && isDeepStrictEqual(before.value, value)) return
    if (before) notices.push(`${source} sets ${key} to ${JSON.stringify(value)}, which overrules ${before.source}.`)
    held.set(key, { value, source })
  }

  for (const [key, { value, source }] of administrator) {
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
      if (value === wanted || Array.isArray(value)) overrule(key, value, source)
      else if (!isDeepStrictEqual(wanted, current ?? DEFAULTS.get(key))) {
        notices.push(`${key} in ${source} is ignored: a project can only narrow what the operator allows.`)
      }
    }
  }
  return {
    values: unflatten([...held].map(([key, { value }]) => [key, value])),
    sources: new Map([...held].map(([key, { source }]) => [key, source])),
    notices,
    choseConcurrency,
  }
}

/** Later layers win, except that nothing switches workflows back on. */
function override(layers: Layer[]): Held {
  const held: Held = new Map()
  for (const { source, settings } of layers) {
    for (const [key, value] of flatten(settings)) {
      if (key !== 'disableWorkflows' || value === true || held.get(key)?.value !== true)
        held.set(key, { value, source })
    }
  }
  return held
}

/** Throws `workflows-disabled`, naming the switch, when one is set. */
export function refuseIfDisabled({ values, sources }: LoadedSettings): void {
  if (!values.disableWorkflows) return
  const source = sources.get('disableWorkflows') as string
  const setting = source.startsWith('CLAUDE_CODE_DISABLE_WORKFLOWS') ? source : `"disableWorkflows": true in ${source}`
  throw new CordonError('workflows-disabled', `Workflows are switched off by ${setting}. Remove that to run one.`)
}

/** Every key, with the value that holds and where it came from. */
export function describeSettings({
  values,
  sources,
}: LoadedSettings): { key: string; value: unknown; source: string }[] {
  const held = new Map([...DEFAULTS, ...flatten(values)])
  return SETTING_KEYS.map((key) => ({ key, value: held.get(key), source: sources.get(key) ?? 'default' }))
}
