import { copyFile, lstat, mkdir, stat, utimes, writeFile } from 'node:fs/promises'
import { join, sep } from 'node:path'
import { CordonError } from '../contract/errors.js'
import { origins } from '../process/origins.js'
import { borrowedGit, borrowRepository, findProject, type Project, requireCommit } from './borrowed-repository.js'
import { findLeftOut, type LeftOut } from './left-out.js'
import { checkOutFetched, isPartialClone, PARTIAL_CONFIG } from './partial-clone.js'
import { makeScratch, removeScratch } from './scratch.js'
import { stageEverything } from './stage.js'

/** One agent's own checkout. */
export interface Worktree {
  /** The same subfolder of the checkout as the run's folder is of the project. */
  cwd: string
  /** All that differs from `head`, committed or not, as a binary-safe patch. Empty when nothing does. */
  changes(): Promise<Buffer>
  /** What the patch that `changes` has just given could not hold. */
  leftOut(): Promise<LeftOut>
  remove(): Promise<void>
}

export interface WorktreeOptions {
  cwd: string
  head: string
  /** Changes to begin with, from an earlier worktree of the same call. */
  patch?: Buffer
}

// An agent's commits are flattened into its patch, so they only need to succeed.
const AGENT_CONFIG = '[user]\nname = Cordon agent\nemail = agent@cordon.invalid\n[commit]\ngpgSign = false\n'

/**
 * Checks `head` out afresh. The checkout has two git folders: `.git` is the agent's, to use or ruin, and ours lies
 * outside its reach.
 */
export async function openWorktree({ cwd, head, patch }: WorktreeOptions): Promise<Worktree> {
  const project = await findProject(cwd)
  const scratch = await makeScratch()
  const gitDir = join(scratch, 'git')
  const tree = join(scratch, 'tree')
  origins.set(tree, project.root)
  const remove = (): Promise<void> => removeScratch(scratch).finally(() => origins.delete(tree))
  try {
    await Promise.all([borrowRepository(project, gitDir, head), mkdir(tree)])
    const git = await borrowedGit(project, gitDir, tree)
    const isPartial = await isPartialClone(project)
    const checkingOut = isPartial
      ? checkOutFetched(git, head)
      : git(['read-tree', '--reset', '-u', head]).then(() => [])
    const unfetched = await checkingOut.catch(async (error: unknown) => {
      await requireCommit(git, project, head)
      throw error
    })
    await lendRepository(project, gitDir, join(tree, '.git'), head, isPartial ? PARTIAL_CONFIG : '')
    if (patch?.length) await git(['apply', '--index', '--whitespace=nowarn'], { input: patch })
    await makeSubfolder(tree, project.subfolder)

    const changes = async (): Promise<Buffer> => {
      await stageEverything(git, gitDir, tree)
      return (await git(['diff-index', '--cached', '--binary', '--full-index', '--find-renames', head, '--'])).output
    }
    const leftOut = (): Promise<LeftOut> => findLeftOut({ git, gitDir, tree, head, unfetched })
    return { cwd: join(tree, project.subfolder), changes, leftOut, remove }
  } catch (error) {
    await remove()
    throw error
  }
}

/** The run's folder may hold no committed file. Were it a link, the agent would be confined to wherever that leads. */
async function makeSubfolder(tree: string, subfolder: string): Promise<void> {
  let folder = tree
  for (const name of subfolder.split(sep)) {
    folder = join(folder, name)
    const stats = await lstat(folder).catch(() => undefined)
    if (!stats) await mkdir(folder)
    else if (!stats.isDirectory()) {
      const mend = "Commit it as a folder, or run from the repository's root."
      throw new CordonError('worktree-failed', `In the worktree, "${subfolder}" is a link or a file. ${mend}`)
    }
  }
}

/** Gives the agent a repository of its own, with the project's history and a copy of its branches and tags. */
async function lendRepository(
  project: Project,
  gitDir: string,
  agentDir: string,
  head: string,
  config: string,
): Promise<void> {
  const [refs, { atime, mtime }] = await Promise.all([
    project.git(['for-each-ref', '--format=%(objectname) %(refname)', 'refs/heads', 'refs/remotes', 'refs/tags']),
    stat(join(gitDir, 'index')),
    borrowRepository(project, agentDir, head, AGENT_CONFIG + config),
  ])
  await writeFile(join(agentDir, 'packed-refs'), refs.output)
  await copyFile(join(gitDir, 'index'), join(agentDir, 'index'))
  // Git compares the content of files that are as new as the index. A later time would hide a quick edit.
  await utimes(join(agentDir, 'index'), atime, mtime)
}
