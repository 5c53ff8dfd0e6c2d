// The work in a project that a worktree, which starts from a commit, will not have.
import { copyFileSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { isInside } from '../common/programs.js'
import {
  borrowedGit,
  borrowRepository,
  checkoutSettings,
  findProject,
  type ProjectRepository,
} from '../git/borrowed-repository.js'
import { named, readablePath, splitFields } from '../git/paths.js'
import type { PathGuard } from '../policy/path-guard.js'
import { makeScratch, removeScratch } from '../process/scratch.js'
import { isDependency } from './dependencies.js'
import { hasIncludeList, INCLUDE_LIST, listUntracked } from './untracked.js'

/** Agents get these from the project itself. */
const NOT_MISSED = /(^|\/)(\.claude(\/|$)|\.worktreeinclude$|__pycache__$)/

/** A notice, if there is any such work. `script` is the real path of the run's own, which is no work of the project's. */
export async function uncommittedNotice(
  cwd: string,
  head: string,
  paths: PathGuard,
  script = '',
): Promise<string | undefined> {
  const project = await findProject(cwd)
  const { root } = project
  const included = hasIncludeList(root) ? [`--exclude-from=${INCLUDE_LIST}`] : []
  const [edited, untracked] = await Promise.all([
    findEdited(project, head),
    listUntracked(project, '--directory', '--no-empty-directory', '--exclude-standard', ...included),
  ])
  const isMissed = (path: string): boolean =>
    path !== script && !paths.denial(path, 'read') && !paths.protectedPlaces.some((place) => isInside(place, path))
  const missed = [...edited, ...untracked.filter((path) => !isDependency(root, path))].filter(
    (path) => !NOT_MISSED.test(path) && isMissed(join(root, path)),
  )
  if (missed.length === 0) return undefined
  return `Worktree agents start from HEAD, and do not see uncommitted work (${named(missed)}). Commit it if they need it.`
}

/** The tracked files that differ from `head`. A borrowed git compares them, since the project's would run its filters. */
async function findEdited(project: ProjectRepository, head: string): Promise<string[]> {
  const gitDir = await makeScratch()
  try {
    await borrowRepository(project, gitDir, head, await checkoutSettings(project))
    for (const name of readdirSync(project.gitDir).filter((each) => each.startsWith('sharedindex.')))
      copyFileSync(join(project.gitDir, name), join(gitDir, name))
    const git = await borrowedGit(project, gitDir, project.root)
    const { output } = await git(['status', '--porcelain', '-z', '-uno', '--no-renames', '--ignore-submodules=all'], {
      env: { GIT_INDEX_FILE: join(project.gitDir, 'index'), GIT_OPTIONAL_LOCKS: '0' },
    })
    return splitFields(output).map((line) => readablePath(line.slice('XY '.length)))
  } finally {
    await removeScratch(gitDir)
  }
}
