// Git's configuration, less its credentials. People keep tokens under keys of their own invention, so only known
// sections pass, and of those no value that looks like a secret. Git itself reads the files, which runs nothing.
import { dirname, join, resolve } from 'node:path'
import { entriesOf, lstatOf, stampOf, textOf } from '../../common/files.js'
import { findGit } from '../../git/git.js'
import type { Repository } from '../../git/repository.js'
import { realPath } from '../../policy/folders.js'
import type { Layout } from '../layout.js'

type Setting = [key: string, value: string | undefined]

const SECTIONS = new Set(
  `add advice alias am apply author blame branch checkout clean color column commit committer core diff extensions
  feature fetch filter format gc grep i18n index init lfs log mailmap merge notes pack pull push rebase remote rerere
  revert stash status submodule tag url user versionsort worktree`.split(/\s+/),
)
const SECRET_KEY = /token|passw|secret|credential|auth(?!or)|key$|askpass|sshcommand|proxy|header|cookie/i
const SECRET_VALUE = /token|passw|secret|authorization|bearer|api[-_]?key|\bgh[opsu]_|github_pat_|glpat-|\s-u\s*\S+:/i
const NAMES = /^(user|author|committer|branch|submodule|remote)\./

/** Set last, in every repository. Keys and agents are out of reach, and nothing may go on in the background. */
export const WALL_SETTINGS: Setting[] = [
  ['commit.gpgSign', 'false'],
  ['tag.gpgSign', 'false'],
  ['tag.forceSignAnnotated', 'false'],
  ['core.fsmonitor', 'false'],
  ['core.splitIndex', 'false'],
  ['gc.auto', '0'],
  ['maintenance.auto', 'false'],
]

/** Takes the user, the password and the query out of each URL. An ssh user's name is no secret. */
export const withoutLogins = (text: string): string =>
  text.replace(
    /\b(?!ssh:\/\/[\w.-]+@)([a-z][a-z+]{1,20}:\/\/)(?:[^\s/]*(?::\S*)?@)?([^\s"'?]*)(?:\?[^\s"']*)?/gi,
    '$1$2',
  )

export function withoutCredentials(settings: Setting[]): Setting[] {
  return settings
    .filter(([key]) => SECTIONS.has(key.split('.')[0] as string) && withoutLogins(key) === key)
    .filter(([key]) => !SECRET_KEY.test(key.slice(key.lastIndexOf('.'))))
    .map(([key, value]): Setting => [key, value && withoutLogins(value)])
    .filter(([key, value]) => NAMES.test(key) || !SECRET_VALUE.test(value ?? ''))
}

export function configText(settings: Setting[]): string {
  const quote = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`
  let last = ''
  const lines = settings.map(([key, value]) => {
    const [first, end] = [key.indexOf('.'), key.lastIndexOf('.')]
    const header = `[${key.slice(0, first)}${first === end ? '' : ` ${quote(key.slice(first + 1, end))}`}]\n`
    const shown = value === undefined ? '' : ` = ${/^[\w./:@+*-]+$/.test(value) ? value : quote(value)}`
    const line = `${header === last ? '' : header}\t${key.slice(end + 1)}${shown}\n`
    last = header
    return line
  })
  return lines.join('')
}

async function list(root: string, args: string[], env: NodeJS.ProcessEnv): Promise<Setting[]> {
  // Without git, or with a file that it cannot read, a command sees no settings.
  const listed = await findGit(root, '/', env)
    .then((git) => git(['config', ...args, '--list', '-z'], { timeoutMs: 30_000 }))
    .catch(() => undefined)
  const entries = listed?.output.toString().split('\0').slice(0, -1) ?? []
  return entries.map((entry) => {
    const at = entry.indexOf('\n')
    return at < 0 ? [entry, undefined] : [entry.slice(0, at), entry.slice(at + 1)]
  })
}

const known = new Map<string, { stamp: string; settings: Promise<Setting[]> }>()

function cached(id: string, stamp: string, read: () => Promise<Setting[]>): Promise<Setting[]> {
  if (known.size > 2000) known.clear()
  const entry = known.get(id)?.stamp === stamp ? known.get(id) : undefined
  const settings = entry?.settings ?? read()
  known.set(id, { stamp, settings })
  return settings
}

/** One file of a project's. Its includes are not followed: they could name any file of the user's. */
export function projectSettings(file: string, root: string): Promise<Setting[]> {
  return cached(file, stampOf(file), async () =>
    lstatOf(file)?.isFile() ? list(root, ['--file', file, '--no-includes'], {}) : [],
  )
}

const lastValue = (settings: Setting[], wanted: string): string | undefined =>
  settings.findLast(([key]) => key === wanted)?.[1]

/** The operator's own settings with their includes, which may give another name in each repository, as files for the folder `inside`. */
export async function userGitFiles(
  { root, home, repository }: Layout,
  env: NodeJS.ProcessEnv,
  inside: string,
): Promise<{ gitconfig: string; gitignore: string }> {
  const { XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL, GIT_CONFIG_SYSTEM, GIT_CONFIG_NOSYSTEM } = env
  const variables = { HOME: home, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL, GIT_CONFIG_SYSTEM, GIT_DIR: repository?.gitDir }
  const folder = join(XDG_CONFIG_HOME || join(home, '.config'), 'git')
  const stamps = [GIT_CONFIG_GLOBAL ?? join(home, '.gitconfig'), join(folder, 'config')].map(realPath).map(stampOf)
  const scopes = GIT_CONFIG_NOSYSTEM ? ['--global'] : ['--system', '--global']
  const settings = await cached(JSON.stringify([variables, scopes]), `${stamps}`, async () =>
    (await Promise.all(scopes.map((scope) => list(root, [scope, '--includes'], variables)))).flat(),
  )
  const ignore = lastValue(settings, 'core.excludesfile')?.replace(/^~(?=\/)/, () => home) ?? join(folder, 'ignore')
  return {
    gitconfig: configText([...withoutCredentials(settings), ['core.excludesfile', join(inside, 'gitignore')]]),
    gitignore: (ignore.startsWith('/') && textOf(realPath(ignore))) || '',
  }
}

/** The project's files that the user's git would run as a hook or read as configuration, under an innocent name. */
export async function obeyedPaths({ root, commonDir }: Repository): Promise<string[]> {
  const config = join(commonDir, 'config')
  const settings = await projectSettings(config, root)
  const hooks = resolve(root, lastValue(settings, 'core.hookspath') ?? join(commonDir, 'hooks'))
  const includes = settings.filter(([key]) => /^include(if\..*)?\.path$/s.test(key))
  const links = entriesOf(hooks).filter((entry) => entry.isSymbolicLink())
  return [
    hooks,
    ...links.map(({ name }) => join(hooks, name)),
    ...includes.map(([, to = '']) => resolve(dirname(config), to)),
  ]
    .flatMap((path) => [path, realPath(path)])
    .filter((path) => path.startsWith(`${root}/`) && !path.startsWith(`${commonDir}/`))
}
