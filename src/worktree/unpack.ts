import { readFile } from 'node:fs/promises'
import { posix, win32 } from 'node:path'
import { messageOf } from '../common/text.js'
import type { Git } from '../git/git.js'
import { LINK, parseChanges, readablePath, SUBMODULE, type TreeChange } from '../git/paths.js'

export interface PatchToApply {
  /** Names the patch in conflict markers. */
  name: string
  file: string
  /** The commit that its worktree began from. */
  head: string
}

export interface Problem {
  path?: string
  reason: string
}

/** Why no patch may touch this path, given from the repository's root, if there is a reason. */
export type PatchRefusal = (path: string) => string | undefined

/** The files that a patch changes, by git's own reading of it, which refuses paths in `.git` or outside the repository. */
export async function unpackPatch(
  git: Git,
  indexFile: string,
  { file, head }: PatchToApply,
  refusal: PatchRefusal,
): Promise<{ changes: TreeChange[]; refused: Problem[] }> {
  const env = { GIT_INDEX_FILE: indexFile }
  await git(['read-tree', head], { env })
  try {
    // `--3way` is for a try that a worker began before HEAD moved, and that a resume collected after.
    await git(['apply', '--cached', '--3way', '--whitespace=nowarn'], { env, input: await readFile(file) })
  } catch (error) {
    return { changes: [], refused: [{ reason: `the patch is missing or unsound: ${messageOf(error)}` }] }
  }
  const changes = parseChanges((await git(['diff-index', '--cached', '--raw', '-z', head, '--'], { env })).output)
  const refused: Problem[] = []
  for (const change of changes) {
    const path = readablePath(change.path)
    const isSubmodule = [change.before, change.after].some((entry) => entry?.mode === SUBMODULE)
    const reason = isSubmodule ? 'it is a submodule' : (refusal(path) ?? (await linkRefusal(git, change, refusal)))
    if (reason !== undefined) refused.push({ path, reason })
  }
  return { changes: refused.length > 0 ? [] : changes, refused }
}

/** The next program to use a link would reach its target, so a link may lead only where a patch may write. */
async function linkRefusal(git: Git, { path, after }: TreeChange, refusal: PatchRefusal): Promise<string | undefined> {
  if (after?.mode !== LINK) return undefined
  const target = String((await git(['cat-file', 'blob', after.id])).output)
  const reached = posix.join(posix.dirname(readablePath(path)), target)
  // After a name, which may be a link itself, there is no telling where `..` leads.
  const climbsLater = /(^|\/)\.\.(\/|$)/.test(target.replace(/^(\.\.?(\/+|$))+/, ''))
  const leaves = win32.isAbsolute(target) || climbsLater || reached.split('/')[0] === '..'
  const reason = leaves ? 'it may be outside the project' : refusal(reached)
  return reason && `it is a link to ${target}, and ${reason}`
}
