// What a command sees of the repository, in place of the real thing.
import { dirname, join, relative } from 'node:path'
import { holds, isFolder } from '../../common/files.js'
import { printableLine } from '../../common/text.js'
import { findGit, type Git } from '../../git/git.js'
import type { Repository } from '../../git/repository.js'
import type { PathGuard } from '../../policy/path-guard.js'
import type { Layout } from '../layout.js'
import type { StandIn } from '../mask.js'
import type { AnyPath } from '../survey.js'
import { configText, projectSettings, withoutCredentials } from './config.js'
import { headOf, isRefName, refFile, refReader, targetOf } from './refs.js'

/**
 * Where the real objects are mounted, read-only, for the view to borrow. In the overlay, git's habit of touching a pack
 * that it reuses would copy the whole pack, and `git gc` would copy them all.
 */
export const REAL_OBJECTS = '/run/cordon-objects'

const MAX_COMMITTED_BYTES = 100 << 20

/** A few small objects can unfold without end, and the host's git reads those that a command made. */
export const bounded =
  (git: Git): Git =>
  (args, call) =>
    git(args, { ...call, env: { ...call?.env, GIT_ALLOC_LIMIT: '1g' }, timeoutMs: 180_000 })

/** The host's git in the real repository. It reads the project's configuration, so it must touch no file's content. */
export const realGit = ({ root, gitDir }: Repository): Promise<Git> =>
  findGit(root, root, {
    GIT_DIR: gitDir,
    GIT_WORK_TREE: root,
    GIT_NO_REPLACE_OBJECTS: '1',
    GIT_OPTIONAL_LOCKS: '0',
  }).then(bounded)

interface TreeEntry {
  path: string
  mode: string
  id: string
  size: number
}

/** The files of a commit at or below these absolute paths. */
export async function treeEntries(git: Git, root: string, commit: string, paths: string[]): Promise<TreeEntry[]> {
  const wanted = new Set(paths.map((path) => relative(root, path)))
  const isWanted = (name: string): boolean =>
    wanted.has(name) || (name.includes('/') && isWanted(name.replace(/\/[^/]*$/, '')))
  const { output } = await git(['ls-tree', '-rlz', commit, '--', ...(wanted.size > 200 ? [] : wanted)], {
    env: { GIT_LITERAL_PATHSPECS: '1' },
  })
  return output
    .toString()
    .split('\0')
    .flatMap((line) => {
      const [, mode = '', id = '', size, name = ''] = /^(\d+) blob (\w+) +(\d+)\t(.+)$/s.exec(line) ?? []
      const isPlain = name !== '' && !/(^|\/)(\.\.?|\.git|)(\/|$)/i.test(name)
      return isPlain && isWanted(name) ? [{ path: join(root, name), mode, id, size: Number(size) }] : []
    })
}

async function readCommitted(repository: Repository, head: string, hidden: string[]): Promise<StandIn[]> {
  const git = await realGit(repository)
  let room = MAX_COMMITTED_BYTES
  const entries = (await treeEntries(git, repository.root, head, hidden))
    .sort((a, b) => a.size - b.size)
    .filter(({ size }) => {
      room -= size + 100
      return room > 0
    })
  if (entries.length === 0) return []
  const { output } = await git(['cat-file', '--batch'], {
    input: Buffer.from(entries.map(({ id }) => `${id}\n`).join('')),
  })
  let at = 0
  return entries.map(({ path, mode, size }) => {
    const start = output.indexOf('\n', at) + 1
    at = start + size + 1
    const kind = mode === '120000' ? 'link' : mode === '100755' ? 'program' : 'file'
    return { path, kind, content: output.subarray(start, start + size) }
  })
}

const committed = new Map<string, { key: string; standIns: Promise<StandIn[]> }>()

/** A hidden file that git tracks would look deleted, and `git show` has its committed content anyway. */
function committedStandIns(repository: Repository, hidden: string[]): Promise<StandIn[]> {
  const paths = hidden.filter((path) => holds(repository.root, path) && !holds(repository.commonDir, path))
  const head = paths.length > 0 ? headOf(repository) : undefined
  if (head === undefined) return Promise.resolve([])
  const key = [head, ...paths].join('\0')
  const known = committed.get(repository.root)
  if (known?.key === key) return known.standIns
  if (committed.size > 32) committed.clear()
  // Without a stand-in the file is simply hidden.
  const standIns = readCommitted(repository, head, paths).catch(() => [])
  committed.set(repository.root, { key, standIns })
  return standIns
}

export async function trackedStandIns(
  { repository, root, state }: Layout,
  hidden: AnyPath[],
  notice: (message: string) => void,
): Promise<StandIn[]> {
  const names = hidden.filter((path): path is string => typeof path === 'string' && !state.includes(path))
  const standIns = repository ? await committedStandIns(repository, names) : []
  const [first] = standIns.map(({ path }) => printableLine(relative(root, path))).sort()
  if (first)
    notice(`Git tracks files that are hidden from agents, such as ${first}. Commands can read their committed content.`)
  return standIns
}

export async function configStandIns(configs: string[], root: string, paths: PathGuard): Promise<StandIn[]> {
  const standIns: StandIn[] = []
  for (const path of configs.filter((config) => !paths.denial(config, 'read')))
    standIns.push({ path, kind: 'file', content: configText(withoutCredentials(await projectSettings(path, root))) })
  return standIns
}

/** An object folder of the view's own, and none of the locks that the user's git may hold at this moment. */
export function repositoryMask({ repository }: Layout): { hidden: string[]; standIns: StandIn[]; objects?: string } {
  const objects = repository && join(repository.commonDir, 'objects')
  if (!repository || !objects || !isFolder(objects)) return { hidden: [], standIns: [] }
  const branch = targetOf(refReader(repository)('HEAD'))
  const refs = ['HEAD', 'packed-refs', 'refs/stash', ...(branch && isRefName(branch) ? [branch] : [])]
  const locked = [join(repository.gitDir, 'index'), ...refs.map((name) => refFile(repository, name))]
  return {
    objects,
    hidden: [objects, ...locked.filter((file) => isFolder(dirname(file))).map((file) => `${file}.lock`)],
    standIns: [
      { path: join(objects, 'info/alternates'), kind: 'file', content: `${REAL_OBJECTS}\n` },
      { path: join(objects, 'pack'), kind: 'folder' },
    ],
  }
}
