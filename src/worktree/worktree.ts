import { appendFile, copyFile, lstat, mkdir, readdir, stat, utimes, writeFile } from 'node:fs/promises'
import { availableParallelism } from 'node:os'
import { join, sep } from 'node:path'
import { cordonError } from '../contract/errors.js'
import {
  borrowedGit,
  borrowRepository,
  findProject,
  listRefs,
  type ProjectRepository,
  refuseAnothersRepository,
  requireCommit,
} from '../git/borrowed-repository.js'
import type { Git } from '../git/git.js'
import {
  asGitPath,
  type GitPath,
  isAtOrBelow,
  joinFields,
  named,
  parseChanges,
  parseIndex,
  readablePath,
  SUBMODULE,
  splitFields,
} from '../git/paths.js'
import { realPath } from '../policy/folders.js'
import { type PathGuard, pathGuard } from '../policy/path-guard.js'
import { loans, origins } from '../process/origins.js'
import { makeScratch, removeScratch } from '../process/scratch.js'
import { movedRefs, parseRefs } from './agent-refs.js'
import type { Kept } from './branches.js'
import { findLeftOut, type LeftOut } from './left-out.js'
import { checkOutSubmodules } from './submodules.js'
import { findDependencies, findUntracked, lendUntracked } from './untracked.js'

/** One agent's own checkout. */
export interface Worktree {
  /** The same subfolder of the checkout as the run's folder is of the project. */
  cwd: string
  /** For the operator: what the checkout lacks. */
  notices: string[]
  /** All that differs from `head`, committed or not, as a binary-safe patch. Empty when nothing does. */
  changes(): Promise<Buffer>
  /** The branches that the agent has made and moved. */
  newBranches(): string[]
  /** Gives those to the project. */
  keepBranches(): Promise<Kept>
  /** What the patch that `changes` has just given could not hold, less the new branches if those are to be kept. */
  leftOut(keepsBranches?: boolean): Promise<LeftOut>
  remove(): Promise<void>
}

interface WorktreeOptions {
  cwd: string
  head: string
  /** Changes to begin with, from an earlier worktree of the same call. */
  patch?: Buffer
  /** Judges the project's own paths. Default: by their names alone. */
  paths?: PathGuard
}

const MAX_WORKERS = 4

/** Python writes these beside the code as tests run, and many projects leave it to the user's own git to ignore them. */
const NEVER_KEPT = '__pycache__/\n'

/**
 * Checks `head` out afresh. The checkout has two git folders: `.git` is the agent's, to use or ruin, and ours lies
 * outside its reach.
 */
export async function openWorktree(options: WorktreeOptions): Promise<Worktree> {
  const { cwd, head, patch } = options
  const project = await findProject(cwd)
  await refuseAnothersRepository(project)
  const { root } = project
  const paths = options.paths ?? pathGuard(cwd)
  const scratch = await makeScratch()
  const [gitDir, tree, lentList] = [join(scratch, 'git'), join(scratch, 'tree'), join(scratch, 'lent')]
  origins.set(tree, root)
  const remove = (): Promise<void> =>
    removeScratch(scratch).finally(() => {
      origins.delete(tree)
      loans.delete(tree)
    })
  // The project is looked at while the files are checked out.
  const looks = [listRefs(project), identityOf(project), findUntracked(project)] as const
  const looked = Promise.allSettled(looks)
  try {
    await Promise.all([borrowRepository(project, gitDir, head), mkdir(tree)])
    const git = await borrowedGit(project, gitDir, tree)
    const isPartial = await isPartialClone(project)
    const checkingOut = isPartial ? checkOutFetched(git, head) : checkOut(git, head).then(() => [])
    const unfetched = await checkingOut.catch(async (error: unknown) => {
      await requireCommit(git, project, head)
      throw error
    })
    const [refs, identity, untracked] = await Promise.all(looks)
    await lendRepository(project, gitDir, join(tree, '.git'), head, identity + (isPartial ? PARTIAL_CONFIG : ''))
    await writeFile(join(tree, '.git/packed-refs'), refs)
    const submodules = await checkOutSubmodules(project, git, tree)
    if (patch?.length) await git(['apply', '--index', '--whitespace=nowarn'], { input: patch })
    await makeSubfolder(tree, project.subfolder)

    for (const { path, source } of submodules) {
      const inner = source ? await findDependencies(source) : []
      untracked.dependencies.push(...inner.map((each) => `${readablePath(path)}/${each}`))
    }
    const lent = lendUntracked(root, tree, untracked, paths)
    const patterns = lent.paths
      .map((path) => `/${path.replace(/[\\*?[ ]/g, '\\$&').replace(/[\r\n]/g, '?')}\n`)
      .join('')
    await Promise.all([
      writeFile(lentList, patterns),
      ...[gitDir, join(tree, '.git')].map((each) =>
        appendFile(join(each, 'info/exclude'), `\n${NEVER_KEPT}${patterns}`),
      ),
    ])
    loans.set(tree, {
      dependencies: lent.folders.map((folder) => ({ at: join(tree, folder), from: join(root, folder) })),
      objects: submodules.flatMap(({ source }) => (source ? realPath(join(source.commonDir, 'objects')) : [])),
    })
    const empty = submodules.filter(({ source }) => !source).map(({ path }) => readablePath(path))

    const lentRefs = parseRefs(refs.toString('latin1'))
    const moved = (): [GitPath, string][] => [...movedRefs(tree, lentRefs)]
    const isNew = ([ref]: [GitPath, string]): boolean => ref !== 'refs/stash' && !lentRefs.has(ref)
    const made = (): [GitPath, string][] => moved().filter((ref) => isNew(ref) && ref[1] !== head)
    const nameOf = ([ref]: [GitPath, string]): string => readablePath(ref.slice('refs/heads/'.length))
    return {
      cwd: join(tree, project.subfolder),
      notices: [...lent.notices, ...(empty.length > 0 ? [emptySubmodules(empty)] : [])],
      async changes() {
        await stageEverything(git, gitDir, tree, lent.paths.map(asGitPath))
        return (await git(['diff-index', '--cached', '--binary', '--full-index', '--find-renames', head, '--'])).output
      },
      newBranches: () => made().map(nameOf),
      async keepBranches() {
        const [fresh, old] = [made(), moved().filter(([ref, commit]) => lentRefs.has(ref) && commit !== head)]
        const { branches, warnings }: Kept =
          fresh.length === 0
            ? { branches: [], warnings: [] }
            : await (await import('./branches.js')).keepBranches({ project, git, gitDir, tree, head, paths }, fresh)
        return { branches, warnings: old.length > 0 ? [...warnings, unmoved(old.map(nameOf))] : warnings }
      },
      leftOut(keepsBranches) {
        const others = new Map(moved().filter((ref) => !(keepsBranches && isNew(ref))))
        return findLeftOut({ git, gitDir, tree, head, unfetched, submodules, lent, lentList, refs: others })
      },
      remove,
    }
  } catch (error) {
    await looked
    await remove()
    throw error
  }
}

/** Writing the files is most of the time that a worktree takes. Where git's workers cannot start, it does that alone. */
async function checkOut(git: Git, head: string): Promise<void> {
  const args = ['read-tree', '--reset', '-u', head]
  // In a fan-out the cores are busy already, and workers would only add to that.
  const workers = origins.size > 1 ? 1 : Math.min(availableParallelism(), MAX_WORKERS)
  await git(['-c', `checkout.workers=${workers}`, ...args]).catch(() => git(args))
}

const emptySubmodules = (paths: string[]): string =>
  `Some submodules are empty in worktrees, since the project has not checked them out (${named(paths)}). Run "git submodule update --init --recursive".`

const unmoved = (names: string[]): string =>
  `A worktree agent moved its copy of a branch that the project has (${named(names)}). The project's stays where it was: only a new branch is kept.`

/** Commits are made under the user's name, since a branch may bring them to the project. */
async function identityOf({ git }: ProjectRepository): Promise<string> {
  const { output } = await git(['config', '-z', '--get-regexp', '^user\\.(name|email)$'], { accept: () => true })
  const own = [...String(output).matchAll(/user\.(\w+)\n([^\0]+)\0/g)].map(
    ([, key, value = '']) => `${key} = "${value.replace(/\p{Cc}/gu, ' ').replace(/["\\]/g, '\\$&')}"\n`,
  )
  return `[user]\nname = Cordon agent\nemail = agent@cordon.invalid\n${own.join('')}[commit]\ngpgSign = false\n`
}

/** The run's folder may hold no committed file. Were it a link, the agent would be confined to wherever that leads. */
async function makeSubfolder(tree: string, subfolder: string): Promise<void> {
  let folder = tree
  for (const name of subfolder.split(sep)) {
    folder = join(folder, name)
    const stats = await lstat(folder).catch(() => undefined)
    if (!stats) await mkdir(folder)
    else if (!stats.isDirectory()) {
      const fix = "Commit it as a folder, or run from the repository's root."
      throw cordonError('worktree-failed', `In the worktree, "${subfolder}" is a link or a file. ${fix}`)
    }
  }
}

/** Gives the agent a repository of its own, with the project's history. */
async function lendRepository(
  project: ProjectRepository,
  gitDir: string,
  agentDir: string,
  head: string,
  config: string,
): Promise<void> {
  const [{ atime, mtime }] = await Promise.all([
    stat(join(gitDir, 'index')),
    borrowRepository(project, agentDir, head, config),
  ])
  await copyFile(join(gitDir, 'index'), join(agentDir, 'index'))
  // Git compares the content of files that are as new as the index. A later time would hide a quick edit.
  await utimes(join(agentDir, 'index'), atime, mtime)
}

// A partial clone lacks the content of files that it has never checked out, and Cordon fetches nothing. So a worktree
// leaves those files out, as a sparse checkout does, and they stay as they are in its patch.

/** Lets git commit beside files whose content it lacks. The remote has no address, so nothing is fetched. */
const PARTIAL_CONFIG = '[remote "unfetched"]\npromisor = true\n'

async function isPartialClone({ commonDir }: ProjectRepository): Promise<boolean> {
  const packs = await readdir(join(commonDir, 'objects/pack')).catch(() => [])
  return packs.some((name) => name.endsWith('.promisor'))
}

/** Checks out the files of `head` that the clone has, and returns the others. */
async function checkOutFetched(git: Git, head: string): Promise<GitPath[]> {
  await git(['read-tree', head])
  const entries = [...parseIndex((await git(['ls-files', '--stage', '-z'])).output)]
  const input = Buffer.from(entries.map(([, { id }]) => `${id}\n`).join(''))
  const answers = String((await git(['cat-file', '--batch-check=%(objecttype)', '--buffer'], { input })).output).split(
    '\n',
  )
  const fetched: GitPath[] = []
  const unfetched: GitPath[] = []
  for (const [at, [path, { mode }]] of entries.entries()) {
    if (answers[at] === 'blob' || mode === SUBMODULE) fetched.push(path)
    else unfetched.push(path)
  }
  await git(['update-index', '--skip-worktree', '-z', '--stdin'], { input: joinFields(unfetched) })
  await git(['checkout-index', '--index', '-z', '--stdin'], { input: joinFields(fetched) })
  return unfetched
}

const UNTRACKED = ['ls-files', '-z', '--others', '--exclude-standard']

/**
 * Brings our index up to the files in `tree`. `git add` will not do: it starts git inside each submodule, with
 * whatever configuration the agent left there, and drops the files of a repository that the agent made. What
 * was `lent` to the worktree stays out, whatever the agent has done to the ignore rules.
 */
async function stageEverything(git: Git, gitDir: string, tree: string, lent: GitPath[]): Promise<void> {
  const [tracked, untracked, forced] = await Promise.all([
    git(['diff-files', '--raw', '-z', '--ignore-submodules=all']).then(({ output }) => parseChanges(output)),
    git(UNTRACKED).then(({ output }) => openNested(git, gitDir, tree, splitFields(output))),
    forceAdded(git, tree),
  ])
  const gone = tracked.filter(({ after }) => !after || after.mode === SUBMODULE).map(({ path }) => path)
  const isGone = new Set(gone)
  const isLent = isAtOrBelow(lent)
  const added = [...untracked, ...forced].filter((path) => !isLent(path))
  const present = [...tracked.map(({ path }) => path), ...added].filter((path) => !isGone.has(path))
  if (gone.length > 0) await git(['update-index', '--force-remove', '-z', '--stdin'], { input: joinFields(gone) })
  if (present.length > 0) {
    await git(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], { input: joinFields(present) })
  }
}

/** Git lists a nested repository as `folder/`. This puts its files in that place. */
async function openNested(git: Git, gitDir: string, tree: string, paths: GitPath[]): Promise<GitPath[]> {
  const files = paths.filter((path) => !path.endsWith('/'))
  for (const folder of paths.filter((path) => path.endsWith('/'))) {
    const nested = join(tree, readablePath(folder))
    const { output } = await git(UNTRACKED, { env: { GIT_WORK_TREE: nested, GIT_INDEX_FILE: join(gitDir, 'empty') } })
    for (const path of await openNested(git, gitDir, nested, splitFields(output))) files.push(folder + path)
  }
  return files
}

/** Ignored files that the agent added on purpose. Its index is read as a list of names, and only if it is sound. */
async function forceAdded(git: Git, tree: string): Promise<GitPath[]> {
  const index = join(tree, '.git', 'index')
  if (!(await lstat(index).catch(() => undefined))?.isFile()) return []
  const { output } = await git(['ls-files', '-z', '--cached', '--ignored', '--exclude-standard'], {
    env: { GIT_INDEX_FILE: index },
    accept: () => true,
  })
  return splitFields(output)
}
