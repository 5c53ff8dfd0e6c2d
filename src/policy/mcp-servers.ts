// The MCP servers that the operator has configured. A server runs unconfined, so none ever comes from the project. Its
// configuration holds secrets, so it is read here, where it is needed, and never travels with a run's settings.
import { dirname, join } from 'node:path'
import { en } from 'zod/locales'
import * as z from 'zod/mini'
import { parseJson } from '../common/json-file.js'
import { homeFolder } from '../common/locations.js'
import { isInside } from '../common/programs.js'
import { printableLine } from '../common/text.js'
import { hasFile, readText } from '../common/text-file.js'
import { type CordonError, cordonError } from '../contract/errors.js'
import { managedFolder, ownSettingsFile, personalFolder, projectRoot, realPath } from './folders.js'
import { managedFiles } from './inherited.js'
import { plainName, splitMcpName } from './mcp-grants.js'
import { matchesWildcards } from './rules.js'

const maybe = z.nullish
const word = z.pipe(z.union([z.string(), z.number(), z.boolean()]), z.transform(String))

const serverSchema = z.object({
  type: maybe(z.enum(['stdio', 'http', 'streamable-http', 'sse'])),
  command: maybe(z.string()),
  args: maybe(z.array(word)),
  env: maybe(z.record(z.string(), word)),
  url: maybe(z.string()),
  headers: maybe(z.record(z.string(), word)),
  headersHelper: maybe(z.string()),
  timeout: maybe(z.number().check(z.positive())),
})

const limitSchema = z.array(
  z.object({ serverName: maybe(z.string()), serverCommand: maybe(z.array(z.string())), serverUrl: maybe(z.string()) }),
)
const limitsSchema = z.object({ allowedMcpServers: maybe(limitSchema), deniedMcpServers: maybe(limitSchema) })

export interface McpServerConfig {
  name: string
  /** The file that configures it. */
  source: string
  /** The program and its arguments, for a server over stdio. */
  command?: string[]
  env: Record<string, string>
  url?: string
  isSse: boolean
  headers: Record<string, string>
  /** For one use of a tool. */
  timeoutMs?: number
  /** The variables that were filled in, by name. */
  filled: Record<string, string>
  warnings: string[]
}

interface Entry {
  name: string
  source: string
  written: unknown
}

export function describeServer({ name, source }: Pick<Entry, 'name' | 'source'>): string {
  return `MCP server "${printableLine(name)}" in ${source}`
}

async function readJson(path: string): Promise<Record<string, unknown>> {
  // Claude Code keeps history in its file, which grows large.
  const text = hasFile(path) ? await readText(path, { maxMib: 128 }) : ''
  return Object(parseJson(text.trim() === '' ? '{}' : text, path, 'invalid-settings', 'Fix the file.'))
}

const entriesIn = (source: string, holder: unknown): Entry[] =>
  Object.entries(Object(Object(holder).mcpServers)).map(([name, written]) => ({ name, source, written }))

function claudeFile(): string {
  return join(process.env.CLAUDE_CONFIG_DIR ? personalFolder() : dirname(personalFolder()), '.claude.json')
}

/** The strongest first. */
async function configured(cwd: string, managed: string): Promise<Entry[]> {
  const only = join(managed, 'managed-mcp.json')
  if (hasFile(only)) return entriesIn(only, await readJson(only))
  const underCordon = async (path: string): Promise<Entry[]> => entriesIn(path, (await readJson(path)).cordon)
  const claude = await readJson(claudeFile())
  const folders = [cwd, projectRoot(cwd)].flatMap((folder) => [folder, realPath(folder)])
  return [
    ...(await Promise.all(managedFiles(managed).reverse().map(underCordon))).flat(),
    ...entriesIn(ownSettingsFile(), await readJson(ownSettingsFile())),
    ...(await underCordon(join(personalFolder(), 'settings.json'))),
    ...folders.flatMap((folder) => entriesIn(claudeFile(), Object(claude.projects)[folder])),
    ...entriesIn(claudeFile(), claude),
  ]
}

/** The servers that `policy.mcp` names. Throws `mcp-unavailable` for one that is not configured, or not allowed. */
export async function loadMcpServers(
  grants: readonly string[],
  cwd: string,
  env: NodeJS.ProcessEnv,
  managed = managedFolder(),
): Promise<McpServerConfig[]> {
  const entries = await configured(cwd, managed)
  const chosen = grants.map((grant) => {
    const { server } = splitMcpName(grant)
    const found = entries.find(({ name }) => plainName(name).toLowerCase() === server.toLowerCase())
    if (found) return found
    const known = printableLine([...new Set(entries.map(({ name }) => name))].join(', '), 500) || 'none'
    throw cordonError(
      'mcp-unavailable',
      `There is no MCP server "${server}" (you have: ${known}). Add it to "mcpServers" in ${claudeFile()} or ${ownSettingsFile()}. A project's .mcp.json is never read.`,
    )
  })
  const servers = [...new Set(chosen)].map((entry) => readServer(entry, cwd, env))
  for (const file of [...managedFiles(managed), join(personalFolder(), 'settings.json')])
    await refuseRuledOut(servers, file)
  return servers
}

function readServer(entry: Entry, cwd: string, env: NodeJS.ProcessEnv): McpServerConfig {
  const { name, source } = entry
  const unusable = (why: string): CordonError =>
    cordonError('mcp-unavailable', `The ${describeServer(entry)} cannot start: ${why}.`)
  const { data, error } = serverSchema.safeParse(entry.written, { error: en().localeError })
  if (!data) throw unusable(`${error.issues[0]?.path.join('.') || 'its entry'}: ${error.issues[0]?.message}`)

  const project = realPath(projectRoot(cwd))
  const variables: NodeJS.ProcessEnv = { ...env, CLAUDE_PROJECT_DIR: project }
  const filled: Record<string, string> = {}
  const fill = (text: string): string =>
    text.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, (_, variable: string, fallback?: string) => {
      const value = variables[variable] || (fallback ?? variables[variable])
      if (value === undefined) throw unusable(`it needs the variable ${variable}. Set that`)
      filled[variable] = value
      return value
    })
  const fillAll = (fields: typeof data.env): Record<string, string> =>
    Object.fromEntries(Object.entries(fields ?? {}).map(([key, value]) => [key, fill(value)]))

  const isLocal = data.type ? data.type === 'stdio' : !data.url
  const command = isLocal && data.command ? [data.command, ...(data.args ?? [])].map(fill) : undefined
  const url = isLocal ? undefined : fill(data.url ?? '')
  if (isLocal && !command) throw unusable('it has no command')
  if (url !== undefined && !(/^https?:/i.test(url) && URL.canParse(url)))
    throw unusable('its url is no http or https address')
  const own = fillAll(data.env)
  const words = [...(command ?? []), ...Object.values(own)].join(' ')
  // From the home folder or above, "the project" would take in all of the operator's programs.
  const namesProject =
    !isInside(project, realPath(homeFolder())) && [project, projectRoot(cwd)].some((path) => words.includes(path))
  const warnings = [
    namesProject && 'names the project. It runs unconfined, so it must not run what the project or an agent wrote.',
    data.headersHelper && 'has a headersHelper, which is not run. Put its token in "headers".',
  ].flatMap((text) => (text ? `The ${describeServer(entry)} ${text}` : []))
  return {
    ...{ name, source, command, url, filled, warnings },
    env: own,
    isSse: data.type === 'sse',
    headers: fillAll(data.headers),
    timeoutMs: data.timeout ?? undefined,
  }
}

/** Claude Code's own lists of allowed and denied servers. */
async function refuseRuledOut(servers: McpServerConfig[], file: string): Promise<void> {
  const { data } = limitsSchema.safeParse(await readJson(file))
  if (!data)
    throw cordonError('invalid-settings', `${file}: its list of allowed or denied MCP servers cannot be read. Fix it.`)
  for (const server of servers) {
    const isOn = (list: z.infer<typeof limitSchema>): boolean =>
      list.some(
        ({ serverName, serverCommand, serverUrl }) =>
          serverName === server.name ||
          (serverCommand && JSON.stringify(serverCommand) === JSON.stringify(server.command)) ||
          (serverUrl &&
            server.url &&
            matchesWildcards(serverUrl.toLowerCase(), new URL(server.url).href.toLowerCase())),
      )
    // A name is the user's to choose, so it counts only where the list does not go by commands or addresses.
    const exact = data.allowedMcpServers?.filter((each) => (server.command ? each.serverCommand : each.serverUrl))
    const allowed = exact?.length ? exact : data.allowedMcpServers
    if (isOn(data.deniedMcpServers ?? []) || (allowed && !isOn(allowed)))
      throw cordonError('mcp-unavailable', `The ${describeServer(server)} is ruled out by ${file}.`)
  }
}
