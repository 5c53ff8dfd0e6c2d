import { existsSync, readdirSync } from 'node:fs'
import { basename, join, parse } from 'node:path'
import { checkWorkflow } from '../check/check.js'
import { CordonError, messageOf } from '../contract/errors.js'
import { packagePath } from '../contract/package-root.js'
import type { ScriptSource } from '../contract/script.js'
import { hasFile, readScriptFile } from '../contract/text-file.js'
import { personalFolder, projectFolders, refuseIfOutsideProject } from '../policy/folders.js'

export type WorkflowScope = 'project' | 'personal' | 'example'

export interface SavedWorkflow {
  /** Its `meta.name`, or its file's name. */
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

/** Where saved workflows are, nearest first. */
export function workflowFolders(cwd: string): { folder: string; scope: WorkflowScope }[] {
  return [
    ...projectFolders(cwd).map((folder) => ({ folder: join(folder, 'workflows'), scope: 'project' as const })),
    { folder: join(personalFolder(), 'workflows'), scope: 'personal' },
    { folder: packagePath('fixtures', 'workflows'), scope: 'example' },
  ]
}

/** Every saved workflow, nearest first. A broken one is listed with its problem, and hides no other. */
export async function listWorkflows(cwd: string): Promise<SavedWorkflow[]> {
  const all: SavedWorkflow[] = []
  for (const { folder, scope } of workflowFolders(cwd)) {
    const here: SavedWorkflow[] = []
    for (const file of scriptsIn(folder)) here.push(await describe(file, scope, cwd))
    // Of two with one name, as after copying a file, the one whose file has that name wins.
    all.push(...here.sort((left, right) => Number(isEponymous(right)) - Number(isEponymous(left))))
  }
  for (const workflow of all) {
    const winner = all.find(({ name, problem }) => name === workflow.name && !problem)
    if (winner && winner !== workflow) workflow.hiddenBy = winner.file
  }
  return all
}

/** What `cordon run` means by its first word: a file, or a saved workflow as `name` or `/name`. */
export async function findWorkflow(fileOrName: string, cwd: string): Promise<FoundScript> {
  const asFile = async (): Promise<FoundScript> => ({ script: await readScriptFile(fileOrName), notices: [] })
  const name = fileOrName.replace(/^\//, '')
  if (/[\\/]|\.[cm]?[jt]s$/i.test(name) && existsSync(fileOrName)) return asFile()
  const saved = await listWorkflows(cwd)
  const found = await pick(name, saved, cwd)
  if (found) return found
  if (existsSync(fileOrName) || /[\\/.]/.test(name)) return asFile()
  throw unknownWorkflow(name, saved)
}

/** A saved workflow by its name alone. */
export async function findSavedWorkflow(name: string, cwd: string): Promise<FoundScript> {
  const saved = await listWorkflows(cwd)
  const found = await pick(name, saved, cwd)
  if (!found) throw unknownWorkflow(name, saved)
  return found
}

async function pick(name: string, saved: SavedWorkflow[], cwd: string): Promise<FoundScript | undefined> {
  const named = saved.filter((workflow) => workflow.name === name)
  const matches = named.length > 0 ? named : saved.filter(({ file }) => parse(file).name === name)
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

function unknownWorkflow(name: string, saved: SavedWorkflow[]): CordonError {
  const names = [...new Set(saved.map((workflow) => workflow.name))].sort()
  const known = names.slice(0, 20).join(', ') + (names.length > 20 ? ' and more' : '')
  return new CordonError(
    'unknown-workflow',
    `No file or saved workflow is named "${name}". \`cordon list\` has: ${known}.`,
  )
}

async function readSaved(file: string, scope: WorkflowScope, cwd: string): Promise<ScriptSource> {
  if (scope === 'project') refuseIfOutsideProject(file, cwd)
  hasFile(file)
  return readScriptFile(file)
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
  try {
    const names = readdirSync(folder).filter((name) => /^[^.].*\.m?js$/i.test(name))
    return names.sort().map((name) => join(folder, name))
  } catch {
    return []
  }
}

function isEponymous({ name, file }: SavedWorkflow): boolean {
  return parse(file).name === name
}
