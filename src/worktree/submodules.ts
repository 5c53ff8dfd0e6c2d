// Fills a worktree's submodules from the project's own checkouts of them. Nothing is fetched, and `.gitmodules` is not
// read, so neither an address nor an update command of the project's is ever used.
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { isInside } from '../common/programs.js'
import { borrowedGit, borrowRepository, findProject, type ProjectRepository } from '../git/borrowed-repository.js'
import type { Git } from '../git/git.js'
import { type GitPath, parseIndex, readablePath, SUBMODULE, statInside } from '../git/paths.js'
import { realPath } from '../policy/folders.js'

const MAX_DEPTH = 8

export interface Submodule {
  /** From the worktree's root. */
  path: GitPath
  commit: string
  /** The project's checkout of it. Absent when that is missing or lacks the commit, and the folder stays empty. */
  source?: ProjectRepository
}

/** A `.git` file can name any repository of the user's, so one is taken only if its objects lie in the project. */
async function sourceOf({ root, commonDir }: ProjectRepository, path: GitPath): Promise<ProjectRepository | undefined> {
  if (!statInside(root, `${path}/.git`)) return undefined
  const source = await findProject(join(root, readablePath(path))).catch(() => undefined)
  const objects = source && realPath(join(source.commonDir, 'objects'))
  return objects && [root, commonDir].some((folder) => isInside(realPath(folder), objects)) ? source : undefined
}

/** Checks out each submodule that the index of `git` names, and theirs in turn. Each gets a `.git` of the agent's own. */
export async function checkOutSubmodules(
  project: ProjectRepository,
  git: Git,
  tree: string,
  parent: GitPath = '',
  depth = 0,
): Promise<Submodule[]> {
  if (depth >= MAX_DEPTH || !existsSync(join(tree, readablePath(parent), '.gitmodules'))) return []
  const found: Submodule[] = []
  for (const [name, { mode, id: commit }] of parseIndex((await git(['ls-files', '--stage', '-z'])).output)) {
    const path = parent + name
    if (mode !== SUBMODULE || !statInside(tree, path)?.isDirectory()) continue
    const source = await sourceOf(project, path)
    const has = await source?.git(['cat-file', '-e', `${commit}^{tree}`], { accept: () => true })
    if (!source || has?.status !== 0) {
      found.push({ path, commit })
      continue
    }
    const folder = join(tree, readablePath(path))
    await borrowRepository({ ...source, commonDir: realPath(source.commonDir) }, join(folder, '.git'), commit)
    const inner = await borrowedGit(project, join(folder, '.git'), folder)
    await inner(['read-tree', '--reset', '-u', commit])
    found.push({ path, commit, source }, ...(await checkOutSubmodules(project, inner, tree, `${path}/`, depth + 1)))
  }
  return found
}
