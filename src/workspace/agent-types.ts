import { existsSync } from 'node:fs'
import { join, parse } from 'node:path'
import { messageOf } from '../common/text.js'
import { readText } from '../common/text-file.js'
import { CordonError } from '../contract/errors.js'
import type { AgentDefinition } from '../contract/policy.js'
import type { ScriptSource } from '../contract/script.js'
import { managedFolder, personalFolder, projectFolders, refuseIfOutsideProject } from '../policy/folders.js'
import { installedPlugins, type Plugin, projectPlugins } from '../policy/plugins.js'

interface Place {
  folder: string
  inProject: boolean
  /** Its agents are named `plugin:name`. */
  plugin?: string
  isOff?: boolean
}

/**
 * Every agent definition in reach, the nearest of each name. What cannot be read is passed over and told in `problems`.
 * It still holds its name, or a farther definition with more tools would stand in for it.
 * With them comes the file of each definition, by its name.
 */
export async function loadAgentFiles(
  cwd: string,
): Promise<{ agentTypes: AgentDefinition[]; files: Map<string, ScriptSource>; problems: string[] }> {
  const problems: string[] = []
  const ofPlugins = async (plugins: Promise<Plugin[]>, inProject: boolean): Promise<Place[]> => {
    try {
      return (await plugins).map(({ name, folder, isOff }) => ({
        folder: join(folder, 'agents'),
        inProject,
        plugin: name,
        isOff,
      }))
    } catch (error) {
      problems.push(`Plugins' agents were passed over: ${messageOf(error)}`)
      return []
    }
  }
  const places: Place[] = [
    { folder: join(managedFolder(), '.claude', 'agents'), inProject: false },
    ...projectFolders(cwd).map((folder) => ({ folder: join(folder, 'agents'), inProject: true })),
    { folder: join(personalFolder(), 'agents'), inProject: false },
    ...(await ofPlugins(projectPlugins(cwd), true)),
    ...(await ofPlugins(installedPlugins(cwd), false)),
  ]

  const byName = new Map<string, { definition?: AgentDefinition; file: string; place: Place }>()
  const files = new Map<string, ScriptSource>()
  const passOver = (path: string) => (error: unknown) => {
    const reason = error instanceof CordonError ? error.message : `${path}: ${messageOf(error)}.`
    problems.push(`An agent definition was passed over. ${reason}`)
    return undefined
  }
  for (const place of places.filter(({ folder }) => existsSync(folder))) {
    if (place.isOff)
      problems.push(
        `enabledPlugins turns off the plugin ${place.plugin}, but a script can still name its agents. To stop that, deny Agent(${place.plugin}:*).`,
      )
    for (const file of (await definitionFiles(place, cwd).catch(passOver(place.folder))) ?? []) {
      const { name, definition, text, fault } = await readDefinition(file, place, cwd)
      if (fault) passOver(file)(fault)
      if (name === undefined) continue
      const first = byName.get(name)
      if (!first && text) files.set(name, { filename: file, source: text })
      if (!first) byName.set(name, { definition: definition ?? standIn(name), file, place })
      else if (first.place === place && definition) passOver(file)(`${first.file} has the same name`)
    }
  }
  return { agentTypes: [...byName.values()].flatMap(({ definition }) => definition ?? []), files, problems }
}

async function definitionFiles({ folder, inProject }: Place, cwd: string): Promise<string[]> {
  if (inProject) refuseIfOutsideProject(folder, cwd)
  const { glob } = await import('tinyglobby')
  return (await glob('**/*.md', { cwd: folder, absolute: true, caseSensitiveMatch: false, deep: 8 })).sort()
}

interface Reading {
  /** Absent for a file that is no definition. */
  name?: string
  definition?: AgentDefinition
  text?: string
  fault?: unknown
}

async function readDefinition(file: string, { inProject, plugin }: Place, cwd: string): Promise<Reading> {
  const { intendedName, parseAgentFile } = await import('./agent-file.js')
  const scoped = (name: string): string => (plugin ? `${plugin}:${name}` : name)
  let text = ''
  try {
    if (inProject) refuseIfOutsideProject(file, cwd)
    text = await readText(file, { maxMib: 1 })
    const definition = parseAgentFile(text, parse(file).name)
    const name = definition && scoped(definition.name)
    return definition && name ? { name, definition: { ...definition, name }, text } : {}
  } catch (fault) {
    return { name: scoped(intendedName(text, parse(file).name)), fault }
  }
}

/** A built-in type cannot be left out, so one whose replacement is unreadable is left with no tools. */
function standIn(name: string): AgentDefinition | undefined {
  return ['general-purpose', 'Explore', 'Plan'].includes(name) ? { name, instructions: '', tools: [] } : undefined
}
