// A stored run for the command line and the library: in one line, or one attempt in full. The line is kept beside the
// journal, so that a listing does not read every answer ever given.

import { readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import * as z from 'zod/mini'
import { runErrorSchema, runStatusSchema, usageSchema } from '../common/schemas.js'
import { messageOf } from '../common/text.js'
import { CordonError } from '../contract/errors.js'
import type { RunStarted } from '../contract/events.js'
import type { Outcome, RunSummary, StoredStatus } from '../contract/outcome.js'
import type { PastAttempt } from '../journal/calls.js'
import { journalFile, PRIVATE_FILE } from '../journal/folder.js'
import { noSuchAttempt, readOutline, standingAttempt } from '../journal/history.js'
import { liveOwner } from '../journal/lock.js'
import { foldRun, nothingRecorded, recordedFolder } from '../journal/read.js'
import type { StoredRun } from '../journal/runs.js'
import { type AgentState, RunState } from './run-state.js'

const optional = z.optional
const summarySchema = z.object({
  status: z.union([runStatusSchema, z.literal('interrupted')]),
  name: z.string(),
  script: z.string(),
  cwd: z.string(),
  backend: optional(z.string()),
  attempts: z.number(),
  startedAt: z.number(),
  durationMs: z.number(),
  agents: z.object({ total: z.number(), live: z.number(), reused: z.number(), failed: z.number() }),
  usage: usageSchema,
  error: optional(runErrorSchema),
})
const keptSchema = z.object({ stamp: z.string(), summary: summarySchema })

/** Of the latest attempt. */
type Summary = z.infer<typeof summarySchema>

const summaryFile = (runDir: string): string => join(runDir, 'summary.json')

/** Changes when the journal does, and so tells whether a summary is still true. */
function stampOf(runDir: string): string {
  const { size, mtimeMs } = statSync(journalFile(runDir))
  return `${size} ${mtimeMs}`
}

/** Never rejects, so that one damaged run hides no other. */
export async function summariseRun({ runId, runDir }: StoredRun): Promise<RunSummary> {
  // The owner comes first: one that leaves while the journal is read has written its ending.
  const live = liveOwner(runDir) !== undefined
  try {
    const stamp = stampOf(runDir)
    let summary = keptSummary(runDir, stamp)
    if (!summary) {
      const state = await latestState(runDir)
      summary = summaryOf(state, runDir)
      if (!live) keepSummary(runDir, state, stamp)
    }
    return { runId, ...summary, ...(live && { status: 'running', error: undefined }) }
  } catch (error) {
    if (live) return { runId, status: 'running' }
    const code = error instanceof CordonError ? error.code : 'journal-unreadable'
    return { runId, status: 'damaged', error: { code, message: messageOf(error) } }
  }
}

/** One after another, since each may open a journal. */
export async function summariseRuns(runs: StoredRun[]): Promise<RunSummary[]> {
  const summaries: RunSummary[] = []
  for (const run of runs) summaries.push(await summariseRun(run))
  return summaries
}

/** `state` is that of the journal as it was at `stamp`, by default now. It never throws. */
export function keepSummary(runDir: string, state: RunState, stamp?: string): void {
  try {
    const kept = { stamp: stamp ?? stampOf(runDir), summary: summaryOf(state, runDir) }
    writeFileSync(summaryFile(runDir), JSON.stringify(kept), { mode: PRIVATE_FILE })
  } catch {
    // The journal has it all, and is read in its place.
  }
}

/** The latest attempt, as far as the journal has it. */
export async function latestState(runDir: string): Promise<RunState> {
  return (await foldRun(runDir, () => new RunState())) ?? new RunState()
}

/** The folder that a run last worked on, if it can be told. It writes nothing, and never rejects. */
export async function folderOfRun(runDir: string): Promise<string | undefined> {
  return keptSummary(runDir)?.cwd ?? recordedFolder(runDir)
}

function summaryOf(state: RunState, runDir: string): Summary {
  const { started, ended } = state
  if (!started) throw nothingRecorded(runDir)
  const { agents, usage, error, durationMs } = state.outcome(started.runId)
  const { meta, script, cwd, backend, attempt: attempts, at: startedAt } = started
  const status = ended?.status ?? 'interrupted'
  return {
    status,
    name: meta.name,
    script: script.filename,
    cwd,
    backend,
    attempts,
    startedAt,
    durationMs,
    agents,
    usage,
    error,
  }
}

function keptSummary(runDir: string, stamp?: string): Summary | undefined {
  try {
    const kept = keptSchema.parse(JSON.parse(readFileSync(summaryFile(runDir), 'utf8')))
    return kept.stamp === (stamp ?? stampOf(runDir)) ? kept.summary : undefined
  } catch {
    return undefined
  }
}

interface ChosenAttempt {
  attempt: number
  /** How many the run has. */
  attempts: number
  /** Whether a process is at work on it. */
  isLive: boolean
}

export interface Standing {
  started: RunStarted & { at: number }
  status: StoredStatus
  /** How many the run has. */
  attempts: number
}

type AttemptRecord = Omit<Outcome, 'status'> &
  Omit<Standing, 'started'> &
  Pick<RunStarted, 'attempt' | 'cwd' | 'head' | 'args' | 'policy' | 'limits' | 'reuse' | 'lock'> & {
    startedAt: number
    calls: AgentState[]
  }

/** The attempt that stands, unless another is wanted. */
export async function chooseAttempt(runDir: string, wanted: number | undefined): Promise<ChosenAttempt> {
  // The owner comes first: one that leaves while the journal is read has written its ending.
  const live = liveOwner(runDir) !== undefined
  const outline = await readOutline(runDir)
  const attempts = (outline.at(-1) as PastAttempt).started.attempt
  const attempt = wanted ?? (live ? attempts : standingAttempt(outline).started.attempt)
  return { attempt, attempts, isLive: live && attempt === attempts }
}

/** `state` has had the chosen attempt's events. Throws `usage` if there were none. */
export function standingOf({ started, ended }: RunState, { attempts, isLive }: ChosenAttempt): Standing {
  if (!started) throw noSuchAttempt(attempts)
  return { started, status: ended?.status ?? (isLive ? 'running' : 'interrupted'), attempts }
}

export function attemptRecord(runId: string, state: RunState, { started, status, attempts }: Standing): AttemptRecord {
  const { attempt, at: startedAt, cwd, head, args, policy, limits, reuse, lock } = started
  const outcome = state.outcome(runId)
  const calls = state.agents.map(
    (call): AgentState =>
      status !== 'running' && call.endedAt === undefined ? { ...call, status: 'unfinished' } : call,
  )
  return {
    ...{ ...outcome, status, error: status === 'running' ? undefined : outcome.error },
    ...{ attempt, attempts, startedAt, cwd, head, args, policy, limits, reuse, calls, lock },
  }
}
