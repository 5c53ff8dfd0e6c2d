import { join, resolve } from 'node:path'
import * as z from 'zod'
import { parseJson } from '../common/json-file.js'
import { isInside } from '../common/programs.js'
import { hasFile, readText } from '../common/text-file.js'
import { managedFolder, personalFolder, projectRoot, realPath } from './folders.js'
import { managedFiles, projectFiles } from './inherited.js'

export interface Plugin {
  name: string
  folder: string
  /** `enabledPlugins` in Claude Code's settings turns it off. */
  isOff?: boolean
}

const install = z.object({ installPath: z.string(), projectPath: z.string().optional() })
const installedSchema = z.object({ plugins: z.record(z.string(), z.union([z.array(install), install])) })

const places = z.union([z.string(), z.array(z.string())])
const switchesSchema = z.object({ enabledPlugins: z.record(z.string(), z.unknown()) })

async function readIfPresent<T>(path: string, schema: z.ZodType<T>): Promise<T | undefined> {
  if (!hasFile(path)) return undefined
  const parsed = schema.safeParse(parseJson(await readText(path), path, 'invalid-settings', 'Fix the file.'))
  if (!parsed.success) throw new Error(`${path} is not in the form that Cordon knows.`)
  return parsed.data
}

const manifestOf = (folder: string): string => join(folder, '.claude-plugin', 'plugin.json')

/** The project itself, when it is a plugin's source. */
export async function projectPlugins(cwd: string): Promise<Plugin[]> {
  const folder = projectRoot(cwd)
  const manifest = await readIfPresent(manifestOf(folder), z.object({ name: z.string() }))
  return manifest ? [{ name: manifest.name, folder }] : []
}

/** A broken settings file is reported where settings are loaded. */
async function enabledPlugins(cwd: string, personal: string): Promise<Record<string, unknown>> {
  const files = [join(personal, 'settings.json'), ...projectFiles(cwd), ...managedFiles(managedFolder())]
  const read = await Promise.all(files.map((file) => readIfPresent(file, switchesSchema).catch(() => undefined)))
  return Object.fromEntries(read.flatMap((settings) => Object.entries(settings?.enabledPlugins ?? {})))
}

/** The plugins that Claude Code has installed for this project, and then for the user. */
export async function installedPlugins(cwd: string, personal = personalFolder()): Promise<Plugin[]> {
  const installed = await readIfPresent(join(personal, 'plugins', 'installed_plugins.json'), installedSchema)
  const enabled = installed ? await enabledPlugins(cwd, personal) : {}
  return Object.entries(installed?.plugins ?? {}).flatMap(([id, entry]) => {
    const installs = [entry].flat()
    const chosen =
      installs.find(({ projectPath }) => projectPath && isInside(realPath(projectPath), realPath(cwd))) ??
      installs.find(({ projectPath }) => !projectPath)
    return chosen ? [{ name: id.replace(/@[^@]*$/, ''), folder: chosen.installPath, isOff: enabled[id] === false }] : []
  })
}

/** Where a plugin keeps skills: in `skills`, and wherever its manifest adds. */
export async function skillFolders({ folder }: Plugin): Promise<string[]> {
  const manifest = await readIfPresent(manifestOf(folder), z.object({ skills: places.nullish() }))
  return [...new Set(['skills', manifest?.skills ?? []].flat().map((name) => resolve(folder, name)))]
}

/** The folders and files of its workflows. Throws for a manifest that cannot be read, or that points out of its plugin. */
export async function workflowPlaces({ folder }: Plugin): Promise<string[]> {
  const file = manifestOf(folder)
  const { workflows = 'workflows' } = (await readIfPresent(file, z.object({ workflows: places.optional() }))) ?? {}
  return [workflows].flat().map((path) => {
    if (isInside(folder, resolve(folder, path))) return resolve(folder, path)
    throw new Error(`${file} names workflows outside the plugin.`)
  })
}
