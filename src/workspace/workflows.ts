import { existsSync } from 'node:fs'
import { basename, join, parse } from 'node:path'
import { checkWorkflow } from '../check/check.js'
import { packagePath } from '../common/locations.js'
import { namesIn } from '../common/peek.js'
import { messageOf } from '../common/text.js'
import { hasFile, readScriptFile } from '../common/text-file.js'
import { type CordonError, cordonError } from '../contract/errors.js'
import type { ScriptSource } from '../contract/script.js'
import { personalFolder, projectFolders, refuseIfOutsideProject } from '../policy/folders.js'
import type { Plugin } from '../policy/plugins.js'

type WorkflowScope = 'project' | 'personal' | 'plugin' | 'example'

export interface SavedWorkflow {
  /** Its `meta.name`, or its file's name. A plugin's has `plugin:` before it. */
  name: string
  description?: string
  scope: WorkflowScope
  file: string
  /** Why it cannot run. */
  problem?: string
  /** The file that this name runs instead. */
  hiddenBy?: string
}

/** A script, and what the operator should know of how it was chosen. */
export interface FoundScript {
  script: ScriptSource
  notices: string[]
}

const SCRIPT = /^[^.].*\.m?js$/i

/** Where saved workflows are, nearest first. */
export function workflowFolders(cwd: string): { folder: string; scope: WorkflowScope }[] {
  return [
    ...projectFolders(cwd).map((folder) => ({ folder: join(folder, 'workflows'), scope: 'project' as const })),
    { folder: join(personalFolder(), 'workflows'), scope: 'personal' },
    { folder: packagePath('fixtures', 'workflows'), scope: 'example' },
  ]
}

/** Every saved workflow, nearest first. A broken one is listed with its problem, and hides no other. */
export async function listSavedWorkflows(cwd: string): Promise<SavedWorkflow[]> {
  const all = [...(await inFolders(cwd)), ...(await ofPlugins(cwd)).workflows]
  for (const workflow of all) {
    const winner = all.find(({ name, problem }) => name === workflow.name && !problem)
    if (winner && winner !== workflow) workflow.hiddenBy = winner.file
  }
  return all
}

async function inFolders(cwd: string): Promise<SavedWorkflow[]> {
  const all: SavedWorkflow[] = []
  for (const { folder, scope } of workflowFolders(cwd)) all.push(...(await describeAll(scriptsIn(folder), scope, cwd)))
  return all
}

/** The workflows of every plugin or of one, and why some plugins have none to give. */
async function ofPlugins(cwd: string, only?: string): Promise<{ workflows: SavedWorkflow[]; problems: string[] }> {
  const { installedPlugins, projectPlugins, workflowPlaces } = await import('../policy/plugins.js')
  const workflows: SavedWorkflow[] = []
  const problems: string[] = []
  const passOver = (error: unknown): never[] => {
    problems.push(messageOf(error))
    return []
  }
  const add = async (plugins: Promise<Plugin[]>, scope: WorkflowScope): Promise<void> => {
    for (const plugin of await plugins.catch(passOver)) {
      if (only !== undefined && plugin.name !== only) continue
      if (plugin.isOff) problems.push(`enabledPlugins in Claude Code's settings turns off the plugin ${plugin.name}.`)
      const places = plugin.isOff ? [] : await workflowPlaces(plugin).catch(passOver)
      const files = new Set(places.flatMap((place) => (SCRIPT.test(basename(place)) ? place : scriptsIn(place))))
      for (const workflow of await describeAll([...files], scope, cwd))
        workflows.push({ ...workflow, name: `${plugin.name}:${workflow.name}` })
    }
  }
  await add(projectPlugins(cwd), 'project')
  await add(installedPlugins(cwd), 'plugin')
  return { workflows, problems }
}

/** What `cordon run` means by its first word: a file, or a saved workflow as `name` or `/name`. */
export async function findFileOrWorkflow(fileOrName: string, cwd: string): Promise<FoundScript> {
  const asFile = async (): Promise<FoundScript> => ({ script: await readScriptFile(fileOrName), notices: [] })
  const name = fileOrName.replace(/^\//, '')
  if (/[\\/]|\.[cm]?[jt]s$/i.test(name) && existsSync(fileOrName)) return asFile()
  const found = await pick(name, cwd)
  if (found) return found
  if (existsSync(fileOrName) || /[\\/.]/.test(name)) return asFile()
  throw await unknownWorkflow(name, cwd)
}

/** A saved workflow by its name alone. */
export async function findSavedWorkflow(name: string, cwd: string): Promise<FoundScript> {
  const found = await pick(name, cwd)
  if (!found) throw await unknownWorkflow(name, cwd)
  return found
}

const pluginOf = (name: string): string | undefined => /^([^:]+):/.exec(name)?.[1]

async function pick(name: string, cwd: string): Promise<FoundScript | undefined> {
  const plugin = pluginOf(name)
  const saved = await inFolders(cwd)
  const plugins = plugin === undefined ? [] : (await ofPlugins(cwd, plugin)).workflows
  const named = [...saved, ...plugins].filter((workflow) => workflow.name === name)
  const byFile = [
    ...saved.filter(({ file }) => parse(file).name === name),
    ...plugins.filter(({ file }) => `${plugin}:${parse(file).name}` === name),
  ]
  const matches = named.length > 0 ? named : byFile
  // When all are broken, the nearest goes on to the check, which shows its faults in full.
  const chosen = matches.find(({ problem }) => !problem) ?? matches[0]
  if (!chosen) return undefined
  const notices = matches.flatMap((other, at) => {
    if (at < matches.indexOf(chosen)) return `${other.file} is broken and was passed over: ${other.problem}`
    if (other === chosen || other.scope === 'example' || other.problem) return []
    return `${chosen.file} hides ${other.scope === 'personal' ? 'your personal workflow' : 'the workflow'} ${other.file}.`
  })
  return { script: await readSaved(chosen.file, chosen.scope, cwd), notices }
}

async function unknownWorkflow(name: string, cwd: string): Promise<CordonError> {
  const plugin = pluginOf(name)
  const problems = plugin === undefined ? [] : (await ofPlugins(cwd, plugin)).problems
  const names = [...new Set((await listSavedWorkflows(cwd)).map((workflow) => workflow.name))].sort()
  const known = names.slice(0, 20).join(', ') + (names.length > 20 ? ' and more' : '')
  return cordonError(
    'unknown-workflow',
    [`No file or saved workflow is named "${name}".`, ...problems, `\`cordon list\` has: ${known}.`].join(' '),
  )
}

async function readSaved(file: string, scope: WorkflowScope, cwd: string): Promise<ScriptSource> {
  if (scope === 'project') refuseIfOutsideProject(file, cwd)
  hasFile(file)
  return readScriptFile(file)
}

async function describeAll(files: string[], scope: WorkflowScope, cwd: string): Promise<SavedWorkflow[]> {
  const all: SavedWorkflow[] = []
  for (const file of files) all.push(await describe(file, scope, cwd))
  // Of two with one name, as after copying a file, the one whose file has that name wins.
  return all.sort((left, right) => Number(isEponymous(right)) - Number(isEponymous(left)))
}

async function describe(file: string, scope: WorkflowScope, cwd: string): Promise<SavedWorkflow> {
  try {
    const { source } = await readSaved(file, scope, cwd)
    const { meta, diagnostics } = await checkWorkflow(source, { filename: file })
    const fault = diagnostics.find(({ severity }) => severity === 'error')
    const problem = fault && `${basename(file)}:${fault.line}:${fault.column}: ${fault.message}`
    return { name: meta?.name ?? parse(file).name, description: meta?.description, scope, file, problem }
  } catch (error) {
    return { name: parse(file).name, scope, file, problem: messageOf(error) }
  }
}

function scriptsIn(folder: string): string[] {
  return namesIn(folder).flatMap((name) => (SCRIPT.test(name) ? join(folder, name) : []))
}

function isEponymous({ name, file }: SavedWorkflow): boolean {
  return parse(file).name === name
}
