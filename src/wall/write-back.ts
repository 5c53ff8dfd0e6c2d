// Takes one command's changes from its view to the project. The command has ended by now, so they cannot change while
// they are judged, and nothing that it planted is ever live, not even for a moment.
import { relative } from 'node:path'
import { messageOf } from '../contract/errors.js'
import { printableLine } from '../contract/text.js'
import type { Refusal } from '../policy/rules.js'
import type { Change } from './changes.js'
import type { Block } from './contract.js'
import { holds, lstatOf, removeTree } from './files.js'
import { type GitChanges, sortGitChanges } from './git-changes.js'
import { GitLanding, type Start } from './git-landing.js'
import { keepCopies, uncommitted } from './keep.js'
import type { Layout } from './layout.js'
import type { WallRules } from './rules.js'
import { Staging } from './staging.js'
import { makeTemporary } from './temporary.js'
import { applyWork, planWork } from './work-files.js'

export interface WriteBack {
  layout: Layout
  rules: WallRules
  changes: Change[]
  /** Whatever has a later time was changed by someone else while the command ran. */
  since: number
  start?: Start
  /** Whether the command removed git's folder or its objects. */
  isRepositoryGone: boolean
  /** The text that the command saw in place of a real file. */
  seen(path: string): string | undefined
  keep: string
  line: string
}

export interface Outcome {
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

export async function writeBack(job: WriteBack): Promise<Outcome> {
  const { layout, rules, since, start } = job
  const { cwd, repository } = layout
  const outcome: Outcome = { wrote: [], notes: [], blocks: [] }
  const block = (refused: [string, Refusal][]): void => {
    for (const [path, refusal] of refused) outcome.blocks.push({ kind: 'write', what: relative(cwd, path), ...refusal })
  }
  const fail = (note: string): Outcome => Object.assign(outcome, { failed: true, notes: [...outcome.notes, note] })
  const isGits = ({ path }: Change): boolean => repository !== undefined && holds(repository.commonDir, path)
  const gitChanges = job.changes.filter(isGits)
  const isBeside = repository && lstatOf(repository.commonDir)?.dev === lstatOf(cwd)?.dev
  const staging = new Staging(isBeside ? repository.commonDir : cwd)
  const gitStaging = repository && !isBeside ? new Staging(repository.commonDir) : staging
  let landing: GitLanding | undefined
  let spare: string | undefined

  try {
    const plan = await planWork(
      job.changes.filter((change) => !isGits(change)),
      { cwd, rules, since },
    )
    block(plan.refused)
    if (repository && job.isRepositoryGone)
      block([[repository.commonDir, { reason: "git's folder and its objects are never removed" }]])
    else if (repository && start && gitChanges.length > 0) {
      const sorted = sortGitChanges(repository, gitChanges, rules, job.seen)
      block([...sorted.dropped.splice(0), ...sorted.fatal])
      if (sorted.fatal.length > 0)
        return fail('Nothing that the command changed was kept, since its changes to the repository cannot be.')
      if (hasWork(sorted)) {
        spare = makeTemporary()
        landing = new GitLanding(repository, sorted, start, spare, gitStaging)
        const { refused, filesStand } = await landing.judge(rules)
        block([...sorted.dropped, ...refused])
        const why = `it would bring a change to ${some([...new Set(refused.map(([path]) => relative(cwd, path)))])}`
        if (refused.length > 0 && !filesStand) return fail(`Nothing that the command changed was kept: ${why}.`)
        if (refused.length > 0)
          fail(`What the command did with git was not kept: ${why}. Its other changes to files were.`)
        if (refused.length > 0 || !landing.movesAnything) landing = undefined
      }
    }

    const doomed = plan.steps.filter(({ old }) => old && !old.isDirectory()).map(({ path }) => path)
    const precious = await uncommitted(layout, doomed, job.keep)
    const moved = await landing?.lock(since)
    if (moved) {
      outcome.overtaken = true
      return fail(
        `Nothing that the command changed was kept, because someone else used the repository while it ran: ${moved}. Run it again.`,
      )
    }
    await keepCopies(job.keep, layout.root, precious, landing?.undoing() ?? {}, job.line)
    const { wrote, faults } = await applyWork(plan, staging)
    outcome.wrote = wrote.map((path) => relative(cwd, path))
    outcome.wrote.push(...((await landing?.land()) ?? []))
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
    landing?.unlock()
    for (const one of [staging, gitStaging]) one.close()
    if (spare) await removeTree(spare)
  }
}
