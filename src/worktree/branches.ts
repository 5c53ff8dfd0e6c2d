// Keeps a worktree agent's new branches in the project. The agent may have forged any file of its own `.git`, so its
// objects are hashed anew in a repository of ours and judged there, and only then does the project get any of them.
import { writeFile } from 'node:fs/promises'
import { join, relative } from 'node:path'
import { messageOf, printableLine } from '../common/text.js'
import type { Branch } from '../contract/outcome.js'
import { listRefs, type ProjectRepository } from '../git/borrowed-repository.js'
import type { Git } from '../git/git.js'
import { type GitPath, named, readablePath } from '../git/paths.js'
import type { PathGuard } from '../policy/path-guard.js'
import { obeyedPaths } from '../wall/git/config.js'
import { type IndexEntries, readIndex } from '../wall/git/index-file.js'
import { Judge } from '../wall/git/judge.js'
import { linesAsBytes } from '../wall/git/objects.js'
import { isRefName } from '../wall/git/refs.js'
import { wallRules } from '../wall/rules.js'
import { gitFile, parseRefs } from './agent-refs.js'

const HEADS = 'refs/heads/'
const MAX_BRANCHES = 50
const MAX_NAME_BYTES = 200
const MAX_LOOSE_BYTES = 1 << 20
/** A pipe in the place of an object would hold git for ever. */
const READ_MS = 120_000

/** Git or a shell would take these for something else, or a person for another name. */
const MISLEADS = /^(-|@$|refs\/|(heads|tags|remotes)\/|[0-9a-f]{40}|([a-z_]+_)?head$)|[\p{C}\p{Z}`$;&|<>'"]/iu

interface BranchSource {
  project: ProjectRepository
  /** On our own repository of the worktree. */
  git: Git
  gitDir: string
  tree: string
  head: string
  /** Judges the project's own paths. */
  paths: PathGuard
}

export interface Kept {
  branches: Branch[]
  /** For each branch that was not kept, or not under its name. */
  warnings: string[]
}

/** `made` has the refs of the branches that the agent made, with their commits. */
export async function keepBranches(source: BranchSource, made: [GitPath, string][]): Promise<Kept> {
  const kept: Kept = { branches: [], warnings: [] }
  const tell = (name: string, what: string): void =>
    void kept.warnings.push(`A worktree agent's branch "${printableLine(name, 200)}" ${what}.`)
  // What the project has by now is neither sent nor judged.
  await writeFile(join(source.gitDir, 'packed-refs'), await listRefs(source.project))
  for (const [at, [ref, commit]] of made.entries()) {
    const wanted = readablePath(ref.slice(HEADS.length))
    if (at === MAX_BRANCHES) {
      tell(wanted, `and ${made.length - at - 1} more were not kept: an agent may leave ${MAX_BRANCHES}`)
      break
    }
    try {
      if (!isRefName(HEADS + wanted) || MISLEADS.test(wanted) || ref.length > MAX_NAME_BYTES)
        throw new Error('its name is not a plain one')
      const pack = await takeObjects(source, commit)
      const hasMoved = gitFile(source.tree, `logs/${ref}`).trim().includes('\n')
      if (!pack && !hasMoved) continue
      await judge(source, commit)
      if (pack) await storeObjects(source.project, pack)
      const name = await createBranch(source.project, wanted, commit)
      kept.branches.push({ name, commit })
      if (name !== wanted) tell(wanted, `is kept as "${name}", since the project has that name already`)
    } catch (error) {
      tell(wanted, `was not kept: ${printableLine(messageOf(error), 600).replace(/\.$/, '')}`)
    }
  }
  return kept
}

/** Brings a commit into our repository, whole. Gives a pack of what the project lacks of it, if it lacks anything. */
async function takeObjects({ git, tree }: BranchSource, commit: string): Promise<Buffer | undefined> {
  const theirs = { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(tree, '.git/objects')) }
  const lacking = async (env?: NodeJS.ProcessEnv): Promise<Buffer | undefined> => {
    const call = { env, timeoutMs: READ_MS }
    const { output } = await git(['rev-list', '--objects', '--no-object-names', commit, '--not', '--all'], call)
    if (output.length === 0) return undefined
    return (await git(['pack-objects', '-q', '--stdout', '--window=0'], { ...call, input: output })).output
  }
  const unchecked = await lacking(theirs)
  if (unchecked) await git(['index-pack', '--stdin', '--fsck-objects'], { input: unchecked })
  const { output } = await git(['cat-file', '--batch-check=%(objecttype)'], { input: linesAsBytes([commit]) })
  if (String(output).trim() !== 'commit') throw new Error('it leads to no sound commit')
  return lacking()
}

/** Throws unless the wall would have let these commits land in the project. */
async function judge({ project, git, gitDir, head, paths }: BranchSource, commit: string): Promise<void> {
  const { root } = project
  const obeyed = await obeyedPaths(project)
  const rules = wallRules(paths, { root, state: [] }, () => obeyed)
  const file = join(gitDir, 'head-index')
  const index = (): Promise<IndexEntries> =>
    git(['read-tree', head], { env: { GIT_INDEX_FILE: file } }).then(() => readIndex(git, file))
  const commits = new Judge(git, root, rules, { head, index })
  // A merge can bring back an old version of a file, which none of its own commits changes.
  const base = String((await git(['merge-base', head, commit], { accept: (status) => status === 1 })).output).trim()
  const refused = [...(await commits.commits([commit])), ...(base ? await commits.move(base, commit) : [])]
  const [, first] = refused[0] ?? []
  if (!first) return
  const names = named([...new Set(refused.map(([{ path }]) => relative(root, path)))])
  throw new Error(`it changes ${names}, and ${first.reason}${first.flag ? `. To allow that, add ${first.flag}` : ''}`)
}

async function storeObjects({ git }: ProjectRepository, pack: Buffer): Promise<void> {
  await git(pack.length < MAX_LOOSE_BYTES ? ['unpack-objects', '-q'] : ['index-pack', '--stdin'], { input: pack })
}

/** Gives the name that it got. Git makes the ref only if there is none, so two agents cannot take one name. */
async function createBranch(project: ProjectRepository, wanted: string, commit: string): Promise<string> {
  for (let tries = 1; ; tries++) {
    const refs = parseRefs(String(await listRefs(project)))
    if (refs.get(HEADS + wanted) === commit) return wanted
    // A tag of that name would win over the branch, and a branch would over a remote's. Some file systems ignore case.
    const taken = [...refs.keys()].map((ref) => ref.replace(/^refs\/\w+\//, '').toLowerCase())
    const current = await project.git(['symbolic-ref', '-q', '--short', 'HEAD'], { accept: () => true })
    taken.push(String(current.output).trim().toLowerCase())
    const isBelow = (name: string): boolean => taken.some((other) => name.toLowerCase().startsWith(`${other}/`))
    const isFree = (name: string): boolean => !taken.some((other) => `${other}/`.startsWith(`${name.toLowerCase()}/`))
    const stem = isBelow(wanted) ? wanted.replaceAll('/', '-') : wanted
    let name = stem
    for (let number = 2; !isFree(name); number++) name = `${stem}-${number}`
    const { status } = await project.git(['update-ref', '--no-deref', '-m', 'cordon: kept', HEADS + name, commit, ''], {
      accept: () => tries < MAX_BRANCHES,
    })
    if (status === 0) return name
  }
}
