// A partial clone lacks the content of files that it has never checked out, and Cordon fetches nothing. So a worktree
// leaves those files out, as a sparse checkout does, and they stay as they are in its patch.
import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import type { Project } from '../git/borrowed-repository.js'
import type { Git } from '../git/git.js'
import { type GitPath, joinFields, parseIndex, SUBMODULE } from '../git/paths.js'

/** Lets git commit beside files whose content it lacks. The remote has no address, so nothing is fetched. */
export const PARTIAL_CONFIG = '[remote "unfetched"]\npromisor = true\n'

export async function isPartialClone({ commonDir }: Project): Promise<boolean> {
  const packs = await readdir(join(commonDir, 'objects/pack')).catch(() => [])
  return packs.some((name) => name.endsWith('.promisor'))
}

/** Checks out the files of `head` that the clone has, and returns the others. */
export async function checkOutFetched(git: Git, head: string): Promise<GitPath[]> {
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
