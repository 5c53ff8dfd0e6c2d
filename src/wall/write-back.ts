// Takes one command's changes from its view to the project. The command has ended by now, so they cannot change while
// they are judged, and nothing that it planted is ever live, not even for a moment.
import { mkdtempSync } from 'node:fs'
import { join, relative, resolve } from 'node:path'
import { holds, lstatOf, removeTree } from '../common/files.js'
import { messageOf, printableLine } from '../common/text.js'
import type { Repository } from '../git/repository.js'
import type { Refusal } from '../policy/rules.js'
import type { Change } from './changes.js'
import { type GitChanges, sortGitChanges } from './git/changes.js'
import { GitLanding, type GitVerdict, type Start } from './git/landing.js'
import { keepCopies, uncommitted } from './keep.js'
import type { Layout, WorkPlace } from './layout.js'
import type { WallRules } from './rules.js'
import { Staging } from './staging.js'
import { makeTemporary } from './temporary.js'
import { inTurn } from './turns.js'
import type { Block } from './types.js'
import { applyWork, planWork } from './work-files.js'

interface WriteBack {
  layout: Layout
  rules: WallRules
  changes: Change[]
  /** Whatever has a later time was changed by someone else while the command ran. */
  since: number
  /** The project's repository and its submodules, as the command found them. */
  starts: Map<Repository, Start>
  /** Whether the command removed git's folder or its objects. */
  isRepositoryGone: boolean
  /** The text that the command saw in place of a real file. */
  seen(path: string): string | undefined
  keep: string
  /** Where its copies go, if not straight into `keep`. */
  copies?: string
  line: string
}

export interface WrittenBack {
  wrote: string[]
  notes: string[]
  blocks: Block[]
  /** What the command did has been lost in part, although it may have said that it succeeded. */
  failed?: boolean
  /** Nothing landed because the repository had moved on. The same command may land next time. */
  overtaken?: boolean
}

const hasWork = ({ objects, largeFiles, refs, logs, state, index }: GitChanges): boolean =>
  objects.length + largeFiles.length + refs.size + logs.size + state.size > 0 || index !== undefined

function some(names: string[]): string {
  const shown = names.slice(0, 10).map((name) => printableLine(name, 300))
  return shown.join(', ') + (names.length > 10 ? ` and ${names.length - 10} more` : '')
}

/** Sorts and judges what the command did in one repository. A `landing` is given when there is something to land. */
async function judgeRepository(
  job: WriteBack,
  repository: Repository,
  changes: Change[],
  staging: Staging,
  spare: string,
): Promise<GitVerdict & { dropped: GitVerdict['refused']; landing?: GitLanding }> {
  const sorted = sortGitChanges(repository, changes, job.rules, job.seen)
  if (sorted.fatal.length > 0 || !hasWork(sorted))
    return { dropped: sorted.dropped, refused: sorted.fatal, filesStand: sorted.fatal.length === 0 }
  const landing = new GitLanding(
    repository,
    sorted,
    job.starts.get(repository) as Start,
    mkdtempSync(`${spare}/`),
    staging,
  )
  const verdict = await landing.judge(job.rules, job.layout.writable)
  return { ...verdict, dropped: sorted.dropped, landing: landing.movesAnything ? landing : undefined }
}

async function writeBack(job: WriteBack): Promise<WrittenBack> {
  const { layout, since } = job
  const { cwd, repository } = layout
  const outcome: WrittenBack = { wrote: [], notes: [], blocks: [] }
  const block = (refused: [string, Refusal][]): void => {
    for (const [path, refusal] of refused) outcome.blocks.push({ kind: 'write', what: relative(cwd, path), ...refusal })
  }
  const fail = (note: string): WrittenBack => Object.assign(outcome, { failed: true, notes: [...outcome.notes, note] })
  // A submodule's git folder lies inside its parent's, and its commits land before those that name them.
  const repositories = [...job.starts.keys()].sort((a, b) => b.commonDir.length - a.commonDir.length)
  const changesIn = (wanted?: Repository): Change[] =>
    job.changes.filter(({ path }) => repositories.find(({ commonDir }) => holds(commonDir, path)) === wanted)
  const isBeside = repository && lstatOf(repository.commonDir)?.dev === lstatOf(cwd)?.dev
  const staging = new Staging(isBeside ? repository.commonDir : cwd)
  const gitStaging = repository && !isBeside ? new Staging(repository.commonDir) : staging
  const spare = makeTemporary()
  let landings: GitLanding[] = []

  try {
    const plan = await planWork(changesIn(), layout, job)
    block(plan.refused)
    if (repository && job.isRepositoryGone)
      block([[repository.commonDir, { reason: "git's folder and its objects are never removed" }]])
    const verdicts = []
    for (const one of job.isRepositoryGone ? [] : repositories)
      verdicts.push(await judgeRepository(job, one, changesIn(one), gitStaging, spare))
    const refused = verdicts.flatMap((verdict) => verdict.refused)
    block([...verdicts.flatMap(({ dropped }) => dropped), ...refused])
    const why = `it would bring a change to ${some([...new Set(refused.map(([path]) => relative(cwd, path)))])}`
    if (verdicts.some(({ filesStand }) => !filesStand))
      return fail(`Nothing that the command changed was kept: ${why}.`)
    if (refused.length > 0) fail(`What the command did with git was not kept: ${why}. Its other changes to files were.`)
    else landings = verdicts.flatMap(({ landing }) => landing ?? [])

    const doomed = plan.steps.filter(({ old }) => old && !old.isDirectory()).map(({ path }) => path)
    const precious = await uncommitted(layout, doomed, job.keep)
    const records: Record<string, string | Buffer> = {}
    for (const landing of landings) {
      const moved = await landing.lock(since)
      outcome.overtaken = moved !== undefined
      if (moved)
        return fail(
          `Nothing that the command changed was kept, because someone else used the repository while it ran: ${moved}. Run it again.`,
        )
      const folder =
        landing.repository === repository ? '' : join('submodules', relative(layout.root, landing.repository.root))
      for (const [name, content] of Object.entries(landing.undoing())) records[join(folder, name)] = content
    }
    await keepCopies(job.copies ?? job.keep, layout.root, precious, records, job.line)
    const { wrote, faults } = await applyWork(plan, staging)
    outcome.wrote = wrote.map((path) => relative(cwd, path))
    for (const landing of landings) outcome.wrote.push(...(await landing.land()))
    if (plan.clashes.length > 0)
      outcome.notes.push(
        `Someone else changed ${some(plan.clashes.map((path) => relative(cwd, path)))} while the command ran. Their version was kept, and not the command's.`,
      )
    return faults.length > 0 ? fail(`These could not be written: ${some(faults)}.`) : outcome
  } catch (error) {
    const what =
      outcome.wrote.length > 0 ? 'What the command did with git was not all' : 'Nothing that the command changed was'
    return fail(`${what} kept: ${printableLine(messageOf(error), 600).replace(/\.$/, '')}.`)
  } finally {
    for (const landing of landings) landing.unlock()
    for (const one of [staging, gitStaging]) one.close()
    await removeTree(spare)
  }
}

/**
 * Lands a command's changes in the project and in each added folder. Each is judged and landed on its own, since it may
 * be another repository on another file system.
 */
export async function writeBackEverywhere(job: WriteBack, signal: AbortSignal): Promise<WrittenBack> {
  const { layout } = job
  const places: WorkPlace[] = [layout, ...layout.added]
  const tops = places
    .flatMap((place) => [place.root, place.repository?.commonDir ?? place.root].map((top) => ({ place, top })))
    .sort((left, right) => right.top.length - left.top.length)
  const placeOf = (path: string): WorkPlace => tops.find(({ top }) => holds(top, path))?.place ?? layout
  const jobs = places
    .map((place) => ({ place, changes: job.changes.filter(({ path }) => placeOf(path) === place) }))
    .filter(({ changes }) => changes.length > 0)

  const all: WrittenBack = { wrote: [], notes: [], blocks: [] }
  for (const [at, { place, changes }] of jobs.entries()) {
    const isAdded = place !== layout
    const own: WriteBack = {
      ...job,
      layout: { ...layout, ...place },
      changes,
      starts: new Map([...job.starts].filter(([{ root }]) => placeOf(root) === place)),
      ...(isAdded && { isRepositoryGone: false, copies: join(job.keep, 'added', place.root) }),
    }
    const outcome = await inTurn(`write-back ${place.repository?.commonDir ?? place.root}`, signal, () =>
      writeBack(own),
    )
    // Only while nothing has landed can the command run again.
    if (at === 0 && outcome.overtaken) return outcome
    const shown = (path: string): string => (isAdded ? resolve(place.cwd, path) : path)
    all.wrote = all.wrote.concat(outcome.wrote.map(shown))
    all.blocks = all.blocks.concat(outcome.blocks.map((block) => ({ ...block, what: shown(block.what) })))
    all.notes.push(...outcome.notes.map((note) => (isAdded || jobs.length > 1 ? `In ${place.cwd}: ${note}` : note)))
    all.failed ||= outcome.failed
  }
  return all
}
