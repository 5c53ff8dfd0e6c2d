// Stored runs and their patches, for a host's own view. Each function is the command line's, less the printing.
import * as z from 'zod/mini'
import { cordonError } from '../contract/errors.js'
import type { RunEvent } from '../contract/events.js'
import type { Json } from '../contract/json.js'
import type { FailureCause, Outcome, RunSummary, StoredStatus } from '../contract/outcome.js'
import type { Policy } from '../contract/policy.js'
import { existingRunDir } from '../journal/folder.js'
import { foldRun, readEvents } from '../journal/read.js'
import { listStoredRuns } from '../journal/runs.js'
import { stateDirs } from '../policy/folders.js'
import { landStored } from '../run/patches/land.js'
import { storedPatches } from '../run/patches/stored.js'
import { type AgentState, RunState } from '../run/run-state.js'
import { attemptRecord, chooseAttempt, standingOf, summariseRuns } from '../run/stored-run.js'

export type { RunSummary, StoredStatus }

/** One attempt of a run: its outcome so far, how it began, and each call. Prompts and answers are in its events. */
export interface StoredAttempt extends Omit<Outcome, 'status'> {
  status: StoredStatus
  /** Counts from 1. */
  attempt: number
  attempts: number
  startedAt: number
  cwd: string
  args?: Json
  policy: Policy
  calls: AgentState[]
}

/** Which of a run's patches to take. Default: all, of the attempt that stands. */
export interface PatchOptions {
  agentIds?: number[]
  attempt?: number
}

/** The changes of one agent that worked under `isolation: 'worktree'`. */
export interface StoredPatch {
  agentId: number
  label?: string
  files: string[]
  /** The absolute path of the patch, in git's format. */
  path: string
  /** Set when its agent failed, so that the work may be half done. */
  failure?: FailureCause
}

/** As the flags of `cordon apply`. */
export interface ApplyOptions extends PatchOptions {
  /** Another checkout than the run's. */
  into?: string
  includeFailed?: boolean
  markers?: boolean
  again?: boolean
  dryRun?: boolean
}

/** What became of each patch. Nothing of one that is in `conflict`, `refused` or `skipped` is written. */
export interface ApplyReport {
  /** The checkout that was written to. */
  root: string
  patches: (Pick<StoredPatch, 'agentId' | 'label' | 'files'> & {
    status: 'applied' | 'present' | 'marked' | 'conflict' | 'refused' | 'skipped'
    problems: { path?: string; reason: string }[]
  })[]
  /** For the user. */
  notes: string[]
}

const flag = z.optional(z.boolean())
const attemptOptions = z.strictObject({ attempt: z.optional(z.int()) })
const patchOptions = z.extend(attemptOptions, { agentIds: z.optional(z.array(z.int())) })
const applyOptions = z.extend(patchOptions, {
  into: z.optional(z.string().check(z.minLength(1))),
  ...{ includeFailed: flag, markers: flag, again: flag, dryRun: flag },
})

/** A misspelt `dryRun` would write, so here an unknown option is an error. */
function checked<Schema extends z.ZodMiniObject>(schema: Schema, options: unknown): z.infer<Schema> {
  const { data, error } = schema.safeParse(options)
  if (!error) return data
  const named = error.issues.flatMap((issue) =>
    issue.code === 'unrecognized_keys' ? issue.keys : issue.path.slice(0, 1),
  )
  const fault = `${['options', ...named.slice(0, 1)].join('.')} is unknown, or of the wrong type`
  throw cordonError('invalid-options', `${fault}. The options are: ${Object.keys(schema.shape).join(', ')}.`)
}

/** Where the command line keeps its runs. Throws a `CordonError`, `no-home`, when this user has no such place. */
export function defaultRunsDir(): string {
  return stateDirs().runs
}

/** The runs in a folder, the latest first. A missing folder has none. Rejects with `journal-unreadable` if it cannot be listed. */
export async function listRuns(runsDir: string): Promise<RunSummary[]> {
  return summariseRuns(listStoredRuns(runsDir))
}

/** The attempt that stands, or the one that is named, live or not. Rejects with a `CordonError` for an unknown or damaged run. */
export async function readRun(
  runId: string,
  runsDir: string,
  options: { attempt?: number } = {},
): Promise<StoredAttempt> {
  const runDir = existingRunDir(runsDir, runId)
  const chosen = await chooseAttempt(runDir, checked(attemptOptions, options).attempt)
  const state = new RunState()
  await foldRun(runDir, ({ attempt }) => (attempt === chosen.attempt ? state : undefined))
  return attemptRecord(runId, state, standingOf(state, chosen))
}

/** Each event so far, of every attempt, read as it is needed. Throws a `CordonError` for an unknown or damaged run. */
export async function* readRunEvents(runId: string, runsDir: string): AsyncIterable<RunEvent> {
  yield* readEvents(existingRunDir(runsDir, runId))
}

/** A run's patches, in the order of its calls, with `notes` on what they may lack. Rejects as `readRun` does. */
export async function listPatches(
  runId: string,
  runsDir: string,
  options: PatchOptions = {},
): Promise<{ patches: StoredPatch[]; notes: string[] }> {
  const { agentIds: agent, attempt } = checked(patchOptions, options)
  const { patches, notes } = await storedPatches(existingRunDir(runsDir, runId), { agent, attempt })
  return {
    patches: patches.map(({ agentId, label, files, file, failure }) => ({
      agentId,
      label,
      files,
      path: file,
      failure,
    })),
    notes,
  }
}

/**
 * Merges a run's patches into the working files, each whole or not at all, under the path rules of the run's policy.
 * A conflict is a status. Rejects with a `CordonError`, such as `run-busy`, when none can be applied.
 */
export async function applyPatches(runId: string, runsDir: string, options: ApplyOptions = {}): Promise<ApplyReport> {
  const { agentIds: agent, ...how } = checked(applyOptions, options)
  const runDir = existingRunDir(runsDir, runId)
  const stored = await storedPatches(runDir, { agent, attempt: how.attempt })
  const notes = [...stored.notes]
  const landed = await landStored(runDir, stored, { ...how, agent }, (note) => void notes.push(note))
  return { ...landed, notes }
}
