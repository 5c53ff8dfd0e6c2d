// Git's status, for an agent's briefing. `git status` would run the filters that a repository configures, and `git log`
// its program for signatures, both outside the wall. So each is turned off, beside what `findGit` always turns off.
import { join } from 'node:path'
import { printableLine } from '../../common/text.js'
import { findProject, refuseAnothersRepository } from '../../git/borrowed-repository.js'
import { findGit } from '../../git/git.js'

const MAX_ENTRIES = 60
const timeoutMs = 20_000

/** `isHidden` says which real paths a deny rule keeps from agents. */
export async function gitStatus(root: string, isHidden: (path: string) => boolean): Promise<string> {
  await refuseAnothersRepository(await findProject(root))
  const git = await findGit(root, root, { GIT_OPTIONAL_LOCKS: '0', GIT_WORK_TREE: root })
  // Git exits with 1 when no key matches, and `log` with 128 before the first commit.
  const ask = async (args: string[], fine = 0, env?: NodeJS.ProcessEnv): Promise<string> =>
    String((await git(args, { timeoutMs, env, accept: (status) => status === fine })).output)
  const status = async (): Promise<string> => {
    const keys = (await ask(['config', '-z', '--name-only', '--get-regexp', '^filter\\.'], 1)).split('\0').slice(0, -1)
    if (keys.some((key) => key.includes('\ufffd'))) throw new Error('a filter has a name that is not UTF-8')
    // Through variables, because `-c` would cut a filter's name at an `=`.
    const first = Number(process.env.GIT_CONFIG_COUNT ?? 0)
    const env: NodeJS.ProcessEnv = { GIT_CONFIG_COUNT: String(first + keys.length) }
    for (const [at, key] of keys.entries()) {
      env[`GIT_CONFIG_KEY_${first + at}`] = key
      env[`GIT_CONFIG_VALUE_${first + at}`] = ''
    }
    // A submodule has filters of its own.
    return ask(['status', '--porcelain', '-z', '--branch', '--no-renames', '--ignore-submodules=dirty'], 0, env)
  }
  const [changes, log, refs] = await Promise.all([
    status(),
    ask(['log', '-5', '--no-show-signature', '--no-color', '--format=%h %s'], 128),
    ask([
      'for-each-ref',
      '--format=%(symref:lstrip=3) %(refname:lstrip=2)',
      'refs/remotes/origin/HEAD',
      'refs/heads/main',
      'refs/heads/master',
    ]),
  ])
  const [branch = '', ...all] = changes.split('\0').slice(0, -1)
  const entries = all.filter((entry) => !isHidden(join(root, entry.slice(3))))
  const main = /^\S+/m.exec(refs)?.[0] ?? /\S+/.exec(refs)?.[0]
  return [
    "Git's status as the run began, with paths from the repository's root:",
    `Current branch: ${branch.slice(3)}`,
    ...(main ? [`Main branch: ${main}`] : []),
    entries.length === 0 ? 'Status: clean' : 'Status:',
    ...entries.slice(0, MAX_ENTRIES),
    ...(entries.length > MAX_ENTRIES ? [`and ${entries.length - MAX_ENTRIES} more`] : []),
    ...(log ? ['Recent commits:', ...log.trimEnd().split('\n')] : []),
  ]
    .map((line) => (line.startsWith(' ') ? ' ' : '') + printableLine(line.trimStart(), 300))
    .join('\n')
}
