// Guards against a repository whose hooks, filters or configuration would run a program when Cordon calls git. Work on
// content is done in a git folder of Cordon's own, which shares only the project's objects.

import { copyFile, mkdir, realpath, writeFile } from 'node:fs/promises'
import { join, relative, resolve } from 'node:path'
import { isInside } from '../common/programs.js'
import { repositoryRoot } from '../common/repository.js'
import { messageOf, printableLine } from '../common/text.js'
import { type CordonError, cordonError } from '../contract/errors.js'
import { shortageIn } from '../process/shortage.js'
import { COMMIT_ID, findGit, type Git } from './git.js'
import { splitFields } from './paths.js'
import type { Repository } from './repository.js'
import { findRepository } from './repository.js'

/** The repository under work. */
export interface ProjectRepository extends Repository {
  /** The way from `root` to the run's folder. */
  subfolder: string
  /** Reads the project's configuration, so it is only for commands that touch no file's content. */
  git: Git
}

export async function findProject(cwd: string): Promise<ProjectRepository> {
  const folder = await realpath(cwd).catch(() => undefined)
  const root = folder && repositoryRoot(folder)
  const outside = (cause = ''): CordonError =>
    cordonError('not-a-repository', `${cwd} is not in a git repository. Use a checkout of the project. ${cause}`.trim())
  if (!folder || !root) throw outside()
  const git = await findGit(root)
  // A `.git` may be empty, broken, or another user's.
  const ask = async (option: string): Promise<string> => {
    const { output } = await git(['rev-parse', option]).catch((error: unknown) => {
      throw shortageIn(messageOf(error)) ? error : outside(messageOf(error))
    })
    return resolve(root, output.toString().replace(/\n$/, ''))
  }
  const commonDir = await ask('--git-common-dir')
  const gitDir = commonDir === join(root, '.git') ? commonDir : await ask('--git-dir')
  return { root, subfolder: relative(root, folder), gitDir, commonDir, git }
}

/**
 * A project that came as an archive can name any repository of the user's as its own, with a `.git` file or a link.
 * So the git folder of a checkout elsewhere is taken only if it names the project in return.
 */
export async function refuseAnothersRepository({ root, commonDir }: ProjectRepository): Promise<void> {
  const real = await realpath(commonDir)
  const owner = /^(.*?[\\/])\.git($|[\\/])/.exec(real)?.[1]
  if (owner === undefined || isInside(owner, root) || isInside(root, owner)) return
  if (findRepository(root)?.commonDir === real) return
  throw cordonError(
    'worktree-failed',
    `${join(root, '.git')} leads to the repository of another checkout, ${printableLine(owner, 1000)}. If this is a worktree that you moved, run "git worktree repair".`,
  )
}

/** The project's branches, tags and remotes' branches, as `packed-refs` lists them. */
export async function listRefs({ git }: ProjectRepository): Promise<Buffer> {
  const kinds = ['refs/heads', 'refs/remotes', 'refs/tags']
  return (await git(['for-each-ref', '--format=%(objectname) %(refname)', ...kinds])).output
}

/** The settings that say how this checkout's files differ from what is committed. None can name a program. */
export async function checkoutSettings({ git }: ProjectRepository): Promise<string> {
  const keys = '^core\\.(autocrlf|eol|filemode|symlinks)$'
  const { output } = await git(['config', '-z', '--get-regexp', keys], { accept: (status) => status === 1 })
  return splitFields(output)
    .filter((setting) => /^core\.\w+\n\w+$/.test(setting))
    .map((setting) => `[core]\n${setting.slice('core.'.length).replace('\n', ' = ')}\n`)
    .join('')
}

/**
 * Makes a git folder at `head` that reads the project's objects and shares nothing else with it. Unlike
 * `git worktree add`, that takes no lock in the project, leaves nothing there, and brings none of its configuration or
 * hooks. With no driver configured, its attributes can name no program.
 */
export async function borrowRepository(
  project: Pick<ProjectRepository, 'commonDir'>,
  gitDir: string,
  head: string,
  config = '',
): Promise<void> {
  if (!COMMIT_ID.test(head)) throw cordonError('git-failed', `${JSON.stringify(head)} is not a full commit id.`)
  const format = head.length === 64 ? 'repositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n' : ''
  const platform = process.platform === 'win32' ? 'fileMode = false\nsymlinks = false\n' : ''
  await Promise.all(['objects/info', 'refs', 'info'].map((name) => mkdir(join(gitDir, name), { recursive: true })))
  await Promise.all([
    writeFile(join(gitDir, 'HEAD'), `${head}\n`),
    writeFile(join(gitDir, 'config'), `[core]\nbare = false\n${platform}${format}${config}`),
    writeFile(join(gitDir, 'objects/info/alternates'), `${JSON.stringify(join(project.commonDir, 'objects'))}\n`),
    // With `-diff`, an agent could pass text off as binary and so hide it from whoever reads the patch.
    writeFile(join(gitDir, 'info/attributes'), '* -filter !diff\n'),
    ...['shallow', 'info/exclude'].map((name) =>
      copyFile(join(project.commonDir, name), join(gitDir, name)).catch((error: NodeJS.ErrnoException) => {
        if (error.code !== 'ENOENT') throw error
      }),
    ),
  ])
}

/** Git on a borrowed repository. It never looks at `workTree/.git`, nor at the operator's filters and drivers. */
export function borrowedGit(project: Pick<ProjectRepository, 'root'>, gitDir: string, workTree: string): Promise<Git> {
  return findGit(project.root, workTree, {
    GIT_DIR: gitDir,
    GIT_WORK_TREE: workTree,
    GIT_CONFIG_GLOBAL: '/dev/null',
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_CONFIG_COUNT: undefined,
    GIT_CONFIG_PARAMETERS: undefined,
  })
}

/** Asks a borrowed repository, which has no remote to fetch the commit from behind the operator's back. */
export async function requireCommit(git: Git, { root }: ProjectRepository, head: string): Promise<void> {
  const { status } = await git(['cat-file', '-e', '--end-of-options', `${head}^{commit}`], { accept: () => true })
  if (status === 0) return
  throw cordonError('commit-missing', `The repository at ${root} lacks the run's commit, ${head}. Fetch it.`)
}
