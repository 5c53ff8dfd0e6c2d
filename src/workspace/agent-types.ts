import { existsSync } from 'node:fs'
import { join, parse } from 'node:path'
import { CordonError, messageOf } from '../contract/errors.js'
import type { AgentDefinition } from '../contract/policy.js'
import { readText } from '../contract/text-file.js'
import { personalFolder, projectFolders, refuseIfOutsideProject } from '../policy/folders.js'
import { installedPlugins, type Plugin, projectPlugins } from './plugins.js'

interface Place {
  folder: string
  inProject: boolean
  /** Its agents are named `plugin:name`. */
  plugin?: string
}

/** Every agent definition in reach, the nearest of each name. What cannot be read is passed over and told in `problems`. */
export async function loadAgentTypes(cwd: string): Promise<{ agentTypes: AgentDefinition[]; problems: string[] }> {
  const problems: string[] = []
  const ofPlugins = async (plugins: Promise<Plugin[]>, inProject: boolean): Promise<Place[]> => {
    try {
      return (await plugins).map(({ name, folder }) => ({ folder: join(folder, 'agents'), inProject, plugin: name }))
    } catch (error) {
      problems.push(`Plugins' agents were passed over: ${messageOf(error)}`)
      return []
    }
  }
  const places: Place[] = [
    ...projectFolders(cwd).map((folder) => ({ folder: join(folder, 'agents'), inProject: true })),
    { folder: join(personalFolder(), 'agents'), inProject: false },
    ...(await ofPlugins(projectPlugins(cwd), true)),
    ...(await ofPlugins(installedPlugins(cwd), false)),
  ]

  const byName = new Map<string, AgentDefinition>()
  const passOver = (path: string) => (error: unknown) => {
    const reason = error instanceof CordonError ? error.message : `${path}: ${messageOf(error)}.`
    problems.push(`An agent definition was passed over. ${reason}`)
    return undefined
  }
  for (const place of places.filter(({ folder }) => existsSync(folder))) {
    for (const file of (await definitionFiles(place, cwd).catch(passOver(place.folder))) ?? []) {
      const definition = await readDefinition(file, place, cwd).catch(passOver(file))
      if (definition && !byName.has(definition.name)) byName.set(definition.name, definition)
    }
  }
  return { agentTypes: [...byName.values()], problems }
}

async function definitionFiles({ folder, inProject }: Place, cwd: string): Promise<string[]> {
  if (inProject) refuseIfOutsideProject(folder, cwd)
  const { glob } = await import('tinyglobby')
  return (await glob('**/*.md', { cwd: folder, absolute: true, caseSensitiveMatch: false, deep: 8 })).sort()
}

async function readDefinition(file: string, place: Place, cwd: string): Promise<AgentDefinition | undefined> {
  if (place.inProject) refuseIfOutsideProject(file, cwd)
  const { parseAgentFile } = await import('./agent-file.js')
  const definition = parseAgentFile(await readText(file, { maxMib: 1 }), parse(file).name)
  return definition && place.plugin ? { ...definition, name: `${place.plugin}:${definition.name}` } : definition
}
