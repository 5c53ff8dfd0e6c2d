import { resolve } from 'node:path'
import { CordonError } from '../../contract/errors.js'
import type { RunEvent } from '../../contract/events.js'
import type { FailureCause } from '../../contract/outcome.js'
import { isInside } from '../../contract/programs.js'
import { count } from '../../contract/text.js'
import type { PatchToApply } from '../../worktree/unpack.js'

export interface StoredPatch extends PatchToApply {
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

export interface StoredPatches {
  /** The run's folder of work. */
  cwd: string
  attempt: number
  /** In the order that the script made its calls. */
  patches: StoredPatch[]
  /** What the operator should know of this choice. */
  notes: string[]
}

interface Attempt {
  attempt: number
  cwd: string
  head?: string
  labels: Map<number, string | undefined>
  patches: Map<number, StoredPatch>
  hasFreshResult: boolean
  isCompleted: boolean
}

/**
 * The patches that stand: those of the latest attempt that completed or received a fresh result. A rerun thus replaces
 * its call's earlier patch, and a resume that went nowhere hides nothing.
 */
export async function storedPatches(
  runDir: string,
  events: AsyncIterable<RunEvent> | Iterable<RunEvent>,
  choice: PatchChoice = {},
): Promise<StoredPatches> {
  const attempts = await foldAttempts(runDir, events)
  const chosen =
    choice.attempt === undefined
      ? (attempts.findLast((each) => each.isCompleted || each.hasFreshResult) ?? attempts.at(-1))
      : attempts.find((each) => each.attempt === choice.attempt)
  if (!chosen) throw new CordonError('usage', `The run has ${count(attempts.length, 'attempt')}, counted from 1.`)

  const unknown = choice.agent?.find((agentId) => !chosen.patches.has(agentId))
  if (unknown !== undefined) {
    throw new CordonError('usage', `Agent #${unknown} left no patch. "cordon diff --stat" lists those that did.`)
  }
  const all = [...chosen.patches.values()].sort((left, right) => left.agentId - right.agentId)
  const patches = all.filter(({ agentId }) => choice.agent?.includes(agentId) ?? true)
  return { cwd: chosen.cwd, attempt: chosen.attempt, patches, notes: notesOn(chosen, attempts) }
}

async function foldAttempts(runDir: string, events: AsyncIterable<RunEvent> | Iterable<RunEvent>): Promise<Attempt[]> {
  const attempts: Attempt[] = []
  let current: Attempt | undefined
  for await (const event of events) {
    if (event.type === 'run-started') {
      const { attempt, cwd, head } = event
      current = { attempt, cwd, head, labels: new Map(), patches: new Map(), hasFreshResult: false, isCompleted: false }
      // Made-up results never stand over real work.
      if (event.rehearsal && attempts.length > 0) current = undefined
      else attempts.push(current)
    }
    if (!current) continue
    if (event.type === 'agent-queued') current.labels.set(event.agentId, event.label)
    if (event.type === 'run-ended') current.isCompleted = event.status === 'completed'
    if (event.type !== 'agent-finished') continue

    const { agentId, patch, reused, failure } = event
    current.hasFreshResult ||= !reused
    if (patch?.path === undefined) continue
    const file = resolve(runDir, patch.path)
    if (!isInside(runDir, file))
      throw new CordonError('journal-damaged', `The journal names a patch outside ${runDir}.`)
    // HEAD may have moved since a saved result's worktree was made.
    const origin = reused && attempts.find(({ attempt }) => attempt === reused.attempt)?.patches.get(reused.agentId)
    const head = origin?.head ?? current.head ?? ''
    const named = { agentId, name: `agent #${agentId}`, label: current.labels.get(agentId) }
    current.patches.set(agentId, { ...named, file, head, files: patch.files, failure: failure?.cause })
  }
  return attempts
}

function notesOn(chosen: Attempt, attempts: Attempt[]): string[] {
  const touched = new Set([...chosen.patches.values()].flatMap(({ files }) => files))
  const isLeftBehind = ({ files, failure }: StoredPatch): boolean =>
    !failure && files.some((file) => !touched.has(file))
  const others = attempts.filter((each) => each !== chosen && [...each.patches.values()].some(isLeftBehind))
  return [
    ...(chosen.isCompleted ? [] : ['The run has not completed, so these may not be all its patches.']),
    ...others.map(
      ({ attempt }) => `Attempt ${attempt} changed files that these patches do not: see --attempt ${attempt}.`,
    ),
  ]
}
