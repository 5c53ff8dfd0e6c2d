// What a run takes over from Claude Code's settings: deny rules from every file, and PreToolUse hooks from the user's
// and the administrator's. All of it can only forbid, so none of it goes into a call's key or an approval. Nor do the
// operator's instructions and skills, whose place is noted here.
import { existsSync, readdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { en } from 'zod/locales'
import * as z from 'zod/mini'
import { parseJson, positionOf } from '../common/json-file.js'
import { hasFile, readText } from '../common/text-file.js'
import { cordonError } from '../contract/errors.js'
import { managedFolder, personalFolder, projectFolders } from './folders.js'
import { parseRule, type Rule } from './rules.js'

const maybe = z.nullish
const words = z.array(z.string())

const handlerSchema = z.object({
  type: z._default(z.string(), 'command'),
  command: maybe(z.string()),
  args: maybe(words),
  url: maybe(z.string()),
  headers: maybe(z.record(z.string(), z.string())),
  allowedEnvVars: maybe(words),
  if: maybe(z.string()),
  /** In seconds. */
  timeout: maybe(z.number().check(z.positive())),
  async: maybe(z.boolean()),
  onFailure: maybe(z.string()),
})

const rulesSchema = z.object({ permissions: maybe(z.object({ deny: maybe(words), ask: maybe(words) })) })

const operatorSchema = z.extend(rulesSchema, {
  hooks: maybe(
    z.object({ PreToolUse: maybe(z.array(z.object({ matcher: maybe(z.string()), hooks: z.array(handlerSchema) }))) }),
  ),
  env: maybe(z.record(z.string(), z.unknown())),
  disableAllHooks: maybe(z.boolean()),
  allowManagedHooksOnly: maybe(z.boolean()),
  // It restricts nothing, so a wrong value refuses no run.
  claudeMdExcludes: z.catch(maybe(words), undefined),
})

export interface Hook extends z.infer<typeof handlerSchema> {
  /** Which tools it is for. */
  matcher: RegExp
  source: string
}

export interface Inherited {
  deny: Rule[]
  /** Rules for which Claude Code would ask its user. */
  ask: string[]
  hooks: Hook[]
  /** What the operator's settings add to a hook's environment. */
  env: Record<string, string>
  /** The folders with the operator's own instructions and skills, and the files to leave out. */
  operator?: { personal: string; managed: string; excludes: string[] }
}

export const NOTHING_INHERITED: Readonly<Inherited> = { deny: [], ask: [], hooks: [], env: {} }

type SettingsFile = z.infer<typeof operatorSchema> & { source: string; base?: string }

const FIX = 'Fix or remove the file.'

/** A settings file's text. One that is absent or blank sets nothing. */
export async function readSettingsText(path: string): Promise<string> {
  const text = hasFile(path) ? await readText(path) : ''
  return text.trim() === '' ? '{}' : text
}

/** The managed file, and then its drop-in files in the order of their names. */
export function managedFiles(folder: string): string[] {
  const dropIns = join(folder, 'managed-settings.d')
  const names = existsSync(dropIns) ? readdirSync(dropIns).filter((name) => /^[^.].*\.json$/.test(name)) : []
  return [join(folder, 'managed-settings.json'), ...names.sort().map((name) => join(dropIns, name))]
}

/** The project's files, from its root down. */
export function projectFiles(cwd: string): string[] {
  return projectFolders(cwd)
    .reverse()
    .flatMap((folder) => [join(folder, 'settings.json'), join(folder, 'settings.local.json')])
}

async function readFiles(
  paths: string[],
  schema: typeof rulesSchema | typeof operatorSchema,
  baseOf: (path: string) => string | undefined,
): Promise<SettingsFile[]> {
  const files: SettingsFile[] = []
  for (const source of paths.filter(hasFile)) {
    const text = await readSettingsText(source)
    const { data, error } = schema.safeParse(parseJson(text, source, 'invalid-settings', FIX), {
      error: en().localeError,
    })
    if (data) files.push({ ...data, source, base: baseOf(source) })
    const issue = error?.issues[0]
    if (!issue) continue
    const where = `${source}:${positionOf(text, issue.path as string[])}: ${issue.path.join('.') || 'the settings'}`
    throw cordonError('invalid-settings', `${where}: ${issue.message}. ${FIX}`)
  }
  return files
}

/** Throws `invalid-settings` or `invalid-rule` when a restriction cannot be read. */
export async function loadInherited(
  cwd: string,
  { personal = personalFolder(), managed = managedFolder() } = {},
): Promise<Inherited> {
  const [administrator, user, project] = await Promise.all([
    readFiles(managedFiles(managed), operatorSchema, () => undefined),
    readFiles([join(personal, 'settings.json')], operatorSchema, dirname),
    readFiles(projectFiles(cwd), rulesSchema, (path) => dirname(dirname(path))),
  ])
  const all = [...administrator, ...user, ...project]
  const said = (files: SettingsFile[], key: 'disableAllHooks' | 'allowManagedHooksOnly'): boolean =>
    files.some((file) => file[key])
  const usersAreOff = said(user, 'disableAllHooks') || said(administrator, 'allowManagedHooksOnly')
  const withHooks = said(administrator, 'disableAllHooks') ? [] : [...administrator, ...(usersAreOff ? [] : user)]
  const variables = [...user, ...administrator].flatMap(({ env }) => Object.entries(env ?? {}))
  return {
    operator: {
      personal,
      managed,
      excludes: [...user, ...administrator].flatMap(({ claudeMdExcludes }) => claudeMdExcludes ?? []),
    },
    deny: all.flatMap(({ permissions, source, base }) =>
      (permissions?.deny ?? []).map((text) => parseRule(text, { source, base })),
    ),
    ask: all.flatMap(({ permissions }) => permissions?.ask ?? []),
    hooks: withHooks.flatMap(({ hooks, source }) =>
      (hooks?.PreToolUse ?? []).flatMap((group) =>
        group.hooks.map((handler) => ({ ...handler, source, matcher: readMatcher(group.matcher ?? '', source) })),
      ),
    ),
    env: Object.fromEntries(variables.map(([name, value]) => [name, String(value)])),
  }
}

/** Plain names match whole, and anything else is a regular expression. */
function readMatcher(matcher: string, source: string): RegExp {
  if (/^\s*\*?\s*$/.test(matcher)) return /^/
  if (/^[\w\s,|-]+$/.test(matcher)) return new RegExp(`^(${matcher.replace(/\s/g, '').replaceAll(',', '|')})$`, 'i')
  try {
    return new RegExp(matcher)
  } catch {
    throw cordonError('invalid-settings', `${source}: the hook's matcher "${matcher}" is no regular expression. ${FIX}`)
  }
}

/** A hook, in a message. */
export function describeHook({ command, url, type, source }: Hook): string {
  return `PreToolUse hook "${command ?? url ?? type}" in ${source}`
}
