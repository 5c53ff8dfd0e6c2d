// Guards against the operator's keys reaching an agent's program through the environment. It is an allow-list, since no
// list of secrets' names is complete.

import { readFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { findPrograms, pathIn, trustedPath } from '../common/programs.js'
import { repositoryRoot } from '../common/repository.js'
import { projectBehind } from './origins.js'

/** What any program needs to find its home, speak the user's language and reach the network. */
const EVERY_AGENT = [
  ...['HOME', 'USER', 'LOGNAME', 'SHELL', 'TMPDIR', 'TMP', 'TEMP', 'TERM', 'TZ', 'LANG', 'LANGUAGE', 'LC_*', 'XDG_*'],
  ...['HTTP_PROXY', 'HTTPS_PROXY', 'ALL_PROXY', 'NO_PROXY', 'NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE', 'SSL_CERT_DIR'],
  // The desktop's keyring, where a CLI may keep its login.
  'DBUS_SESSION_BUS_ADDRESS',
  ...['SYSTEMROOT', 'SYSTEMDRIVE', 'WINDIR', 'COMSPEC', 'PATHEXT', 'USERNAME', 'USERPROFILE', 'HOMEDRIVE', 'HOMEPATH'],
  ...['APPDATA', 'LOCALAPPDATA', 'PROGRAMDATA', 'PROGRAMFILES', 'PROGRAMFILES(X86)'],
]

/** Whether a variable is on a list, in any letter case. An entry that ends in `*` is a prefix. */
export function isListed(variable: string, names: readonly string[]): boolean {
  const upper = variable.toUpperCase()
  return names.some((name) =>
    name.endsWith('*') ? upper.startsWith(name.slice(0, -1).toUpperCase()) : upper === name.toUpperCase(),
  )
}

/** The checkout that a git worktree was made from, or `cwd` when it is in none. */
function mainCheckout(cwd: string): string {
  const root = repositoryRoot(cwd) ?? cwd
  try {
    const main = /^gitdir: (.+)\/\.git\/worktrees\//.exec(readFileSync(join(root, '.git'), 'utf8'))?.[1]
    return main === undefined ? cwd : resolve(root, main)
  } catch {
    return cwd
  }
}

/** The operator's PATH, less the entries inside the project. An agent in a worktree still works on that project. */
function agentPath(cwd: string, env: NodeJS.ProcessEnv): string {
  const project = projectBehind(cwd)
  return [cwd, project, mainCheckout(project)].reduce((PATH, folder) => trustedPath(folder, { PATH }), pathIn(env))
}

export function findAgentProgram(name: string, cwd: string, env: NodeJS.ProcessEnv): string | undefined {
  return findPrograms(name, cwd, { PATH: agentPath(cwd, env) })[0]
}

/** The part of the operator's environment that an agent working in `cwd` gets: the common variables and `names`. */
export function agentEnvironment(
  cwd: string,
  names: readonly string[],
  env: NodeJS.ProcessEnv = process.env,
): NodeJS.ProcessEnv {
  const allowed = [...EVERY_AGENT, ...names]
  const kept = Object.entries(env).filter(([name]) => isListed(name, allowed) && !isListed(name, ['PATH']))
  // An empty PATH would mean the working folder.
  return { ...Object.fromEntries(kept), PATH: agentPath(cwd, env) || '/usr/bin:/bin' }
}
