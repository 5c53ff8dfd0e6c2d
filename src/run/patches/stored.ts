import { resolve } from 'node:path'
import { isInside } from '../../common/programs.js'
import { cordonError } from '../../contract/errors.js'
import type { RunStarted } from '../../contract/events.js'
import type { FailureCause } from '../../contract/outcome.js'
import { hasSucceeded, originOf, type PastAttempt, type RecordedCall } from '../../journal/calls.js'
import { noSuchAttempt, readOutline, standingAttempt } from '../../journal/history.js'
import type { PatchToApply } from '../../worktree/unpack.js'

export interface RunPatch extends PatchToApply {
  agentId: number
  label?: string
  files: string[]
  /** Set when its agent failed, so that the work may be half done. */
  failure?: FailureCause
}

export interface PatchChoice {
  agent?: number[]
  attempt?: number
}

export interface RunPatches {
  /** Of the attempt that they are from. */
  started: RunStarted
  /** In the order that the script made its calls. */
  patches: RunPatch[]
  /** What the operator should know of this choice. */
  notes: string[]
}

const inWorktree = ({ isolation }: RecordedCall): boolean => isolation !== undefined

/** The patches of the attempt that stands, unless another is chosen. */
export async function storedPatches(runDir: string, choice: PatchChoice = {}): Promise<RunPatches> {
  const attempts = await readOutline(runDir)
  const chosen =
    choice.attempt === undefined
      ? standingAttempt(attempts, inWorktree)
      : attempts.find(({ started }) => started.attempt === choice.attempt)
  if (!chosen) throw noSuchAttempt(attempts.length)

  const all = chosen.calls.flatMap((call) => patchOf(call, attempts, runDir) ?? [])
  const unknown = choice.agent?.find((agentId) => !all.some((patch) => patch.agentId === agentId))
  if (unknown !== undefined) {
    throw cordonError('usage', `Agent #${unknown} left no patch. "cordon diff --stat" lists those that did.`)
  }
  const patches = all.filter(({ agentId }) => choice.agent?.includes(agentId) ?? true)
  const isPassedOver = choice.attempt === undefined && chosen !== attempts.at(-1) && all.length > 0
  const notes = [
    isPassedOver && `These are the patches of attempt ${chosen.started.attempt}: no later one brought any of its own.`,
    !chosen.completed && 'The run has not completed, so these may not be all its patches.',
    ...leftBehind(chosen, attempts).map(
      (attempt) => `Attempt ${attempt} changed files that these patches do not: see --attempt ${attempt}.`,
    ),
  ]
  return { started: chosen.started, patches, notes: notes.filter((note) => note !== false) }
}

/** The patches of successful agents in every attempt, less those that gave way to a rerun of the very same call. */
export async function patchesWorthKeeping(runDir: string): Promise<RunPatch[]> {
  const attempts = await readOutline(runDir)
  const standing = standingAttempt(attempts, inWorktree).calls.filter(hasSucceeded)
  const rerunIn = new Map(standing.map((call) => [call.key, originOf(call).attempt]))
  const earlier = attempts
    .flatMap(({ calls }) => calls)
    .filter((call) => hasSucceeded(call) && !call.origin && call.attempt >= (rerunIn.get(call.key) ?? 0))
  return [...standing, ...earlier].flatMap((call) => patchOf(call, attempts, runDir) ?? [])
}

function patchOf(call: RecordedCall, attempts: PastAttempt[], runDir: string): RunPatch | undefined {
  const { agentId, label, finished } = call
  if (finished?.patch?.path === undefined) return undefined
  const file = resolve(runDir, finished.patch.path)
  if (!isInside(runDir, file)) throw cordonError('journal-damaged', `The journal names a patch outside ${runDir}.`)
  // HEAD may have moved since a saved result's worktree was made.
  const head =
    finished.patch.base ??
    attempts.find(({ started }) => started.attempt === originOf(call).attempt)?.started.head ??
    ''
  const { files } = finished.patch
  return { agentId, name: `agent #${agentId}`, label, file, head, files, failure: finished.failure?.cause }
}

/** The other attempts whose successful agents changed a file that no patch of this one does. */
function leftBehind(chosen: PastAttempt, attempts: PastAttempt[]): number[] {
  const filesOf = ({ finished }: RecordedCall): string[] => finished?.patch?.files ?? []
  const touched = new Set(chosen.calls.flatMap(filesOf))
  return attempts
    .filter(({ calls }) => calls.some((call) => hasSucceeded(call) && filesOf(call).some((file) => !touched.has(file))))
    .map(({ started }) => started.attempt)
}
