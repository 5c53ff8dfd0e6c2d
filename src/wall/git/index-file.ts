// A command's index never lands as it is. It caches trees that need not match its entries, so it could slip a guarded
// file into the user's next commit unseen. Only its entries are read, and those that changed are entered anew.
import { copyFileSync, statSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { entriesOf } from '../../common/files.js'
import { borrowedGit, borrowRepository } from '../../git/borrowed-repository.js'
import type { Git } from '../../git/git.js'
import { type GitPath, joinFields, splitFields } from '../../git/paths.js'
import type { Repository } from '../../git/repository.js'
import { projectSettings } from './config.js'
import { bounded } from './view.js'

/** For each path, one line for each stage: `H 100644 <id> 0`. The first letter is `S` outside a sparse checkout. */
export type IndexEntries = Map<GitPath, string>

/** Git with the real objects and the real files, and with none of the project's configuration. */
export async function plainGit(repository: Repository, folder: string): Promise<{ git: Git; zero: string }> {
  const { root, gitDir, commonDir } = repository
  const settings = await projectSettings(join(commonDir, 'config'), root)
  const isLong = settings.some(([key, value]) => key === 'extensions.objectformat' && value === 'sha256')
  const zero = '0'.repeat(isLong ? 64 : 40)
  const project = { root, commonDir, subfolder: '', git: undefined as never }
  await borrowRepository(project, folder, zero, '[core]\nsplitIndex = false\n')
  for (const { name } of entriesOf(gitDir))
    if (name.startsWith('sharedindex.')) copyFileSync(join(gitDir, name), join(folder, name))
  return { git: bounded(await borrowedGit(project, folder, root)), zero }
}

/** Git trusts the time of an index, to know which files may have changed unseen. */
export function copyIndex(from: string, to: string): void {
  const { atimeMs, mtimeMs } = statSync(from)
  copyFileSync(from, to)
  utimesSync(to, atimeMs / 1000, mtimeMs / 1000)
}

/** A file that does not exist is an empty index. */
export async function readIndex(git: Git, file: string): Promise<IndexEntries> {
  const { output } = await git(['ls-files', '-stz'], { env: { GIT_INDEX_FILE: file } })
  const entries: IndexEntries = new Map()
  for (const line of splitFields(output)) {
    const tab = line.indexOf('\t')
    const path = line.slice(tab + 1)
    entries.set(path, entries.has(path) ? `${entries.get(path)}\n${line.slice(0, tab)}` : line.slice(0, tab))
  }
  return entries
}

export function changedPaths(before: IndexEntries, after: IndexEntries): GitPath[] {
  const changed = [...before.keys()].filter((path) => !after.has(path))
  for (const [path, entry] of after) if (before.get(path) !== entry) changed.push(path)
  return changed
}

export const stagesOf = (entry: string | undefined): { mode: string; id: string; stage: string }[] =>
  (entry?.split('\n') ?? []).map((line) => {
    const [, mode = '', id = '', stage = ''] = line.split(' ')
    return { mode, id, stage }
  })

/** Input for `git update-index -z --index-info` that gives these paths the entries that they have in `entries`. */
export function indexInfo(paths: GitPath[], entries: IndexEntries, zero: string): Buffer {
  const added = paths.flatMap((path) =>
    stagesOf(entries.get(path)).map(({ mode, id, stage }) => `${mode} ${id} ${stage}\t${path}`),
  )
  return joinFields([...paths.map((path) => `0 ${zero}\t${path}`), ...added])
}

export async function updateIndex(
  git: Git,
  file: string,
  paths: GitPath[],
  entries: IndexEntries,
  zero: string,
): Promise<void> {
  const env = { GIT_INDEX_FILE: file }
  await git(['update-index', '-z', '--index-info'], { env, input: indexInfo(paths, entries, zero) })
  const sparse = paths.filter((path) => entries.get(path)?.startsWith('S'))
  if (sparse.length > 0)
    await git(['update-index', '-z', '--skip-worktree', '--stdin'], { env, input: joinFields(sparse) })
}

/** Records the files' times, without which git's plumbing takes each new entry for a changed file. */
export async function refreshIndex(git: Git, file: string): Promise<void> {
  await git(['update-index', '-q', '--unmerged', '--ignore-submodules', '--refresh'], {
    env: { GIT_INDEX_FILE: file },
    accept: () => true,
  })
}
