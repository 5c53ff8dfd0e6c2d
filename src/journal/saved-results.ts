// The results that a project's runs have saved, for `--reuse inputs`. A run's journal is read only when a small index
// beside it says that it has a result worth checking. The index is only ever a reason to look: what is used comes from
// the journal, and has a seal that fits.

import { readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import * as z from 'zod/mini'
import { inputsDigest, sealOf } from '../common/digest.js'
import type { AgentFinished } from '../contract/events.js'
import type { AgentInputs } from '../contract/inputs.js'
import { hasSucceeded, originOf, type PastAttempt, type RecordedCall, type SavedCall } from './calls.js'
import { journalFile, PRIVATE_FILE } from './folder.js'
import { isSameProject, type Project } from './project.js'
import { firstOpening, readAllAttempts } from './read.js'
import { listStoredRuns } from './runs.js'

export interface SavedResult {
  /** The call that paid for it. */
  paidBy: Required<NonNullable<AgentFinished['reused']>>
  /** The same, as text. No id answers two calls. */
  id: string
  call: SavedCall
  attempt: PastAttempt
  inputs: AgentInputs
  /** Of `inputs`. */
  digest: string
}

/** By `inputs.call`: the latest attempt's first, and equal calls in start order. */
export type ResultsByCall = Map<string, SavedResult[]>

/** Journals of this many bytes in all stay in memory. */
const MAX_LOADED_BYTES = 32 * 1024 * 1024

/** Stands in the index for the inputs of a result that no other run can use. */
export const UNCHECKABLE = 0

export function shortHash(text: string): number {
  let hash = 0x811c9dc5
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193)
  return hash
}

/** `onDamage` is told of a result that is not as it was written. */
export function resultsIn(attempts: readonly PastAttempt[], onDamage: () => void): ResultsByCall {
  const results: ResultsByCall = new Map()
  const ids = new Set<string>()
  for (const attempt of attempts.toReversed()) {
    for (const call of attempt.started.rehearsal ? [] : attempt.calls) {
      if (!call || !hasSucceeded(call)) continue
      const origin = originOf(call)
      const { inputs, finished } = origin
      const { attempt: number, agentId } = finished?.reused ?? origin
      const runId = finished?.reused?.runId ?? attempt.started.runId
      const id = `${runId} ${number} ${agentId}`
      if (!inputs || ids.has(id)) continue
      ids.add(id)
      if (sealOf(inputs, (call as SavedCall).finished.value) !== inputs.seal) {
        onDamage()
        continue
      }
      const equal = results.get(inputs.call) ?? []
      results.set(inputs.call, equal)
      const paidBy = { runId, attempt: number, agentId }
      equal.push({ paidBy, id, call: call as SavedCall, attempt, inputs, digest: inputsDigest(inputs) })
    }
  }
  return results
}

const indexSchema = z.object({
  size: z.number(),
  at: z.number(),
  projects: z.array(z.object({ cwd: z.string(), origin: z.optional(z.string()) })),
  entries: z.string(),
})

/** Another run of the project. */
interface EarlierRun {
  runId: string
  runDir: string
  /** When it began. A copy's files have other times. */
  at: number
  size: number
  /** Three hashes to a result, of its call, its id and its inputs, in order of the first. */
  index?: Int32Array
}

interface StoreOptions {
  runsDir: string
  project: Project
  /** The run that asks. */
  except?: string
  /** Whether indexes may be written. */
  writes: boolean
  notice(message: string): void
}

export class SavedResults {
  /** The latest first. */
  readonly runs: EarlierRun[]
  private readonly loaded = new Map<EarlierRun, ResultsByCall>()
  private readonly projects = new Map<string, boolean>()

  constructor(private readonly options: StoreOptions) {
    this.runs = listStoredRuns(options.runsDir)
      .flatMap(({ runId, runDir }) => (runId === options.except ? [] : (this.find(runId, runDir) ?? [])))
      .sort((left, right) => right.at - left.at)
  }

  /** Whether the run has a result for a call that `wants` would take, by the hashes of its id and inputs. */
  offers({ index }: EarlierRun, call: number, wants: (id: number, inputs: number) => boolean): boolean {
    if (!index) return true
    let [low, high] = [0, index.length / 3]
    while (low < high) {
      const middle = (low + high) >>> 1
      if ((index[middle * 3] as number) < call) low = middle + 1
      else high = middle
    }
    for (let at = low * 3; index[at] === call; at += 3)
      if (wants(index[at + 1] as number, index[at + 2] as number)) return true
    return false
  }

  /** Never rejects: what cannot be read is not there. */
  async load(run: EarlierRun): Promise<ResultsByCall> {
    const results = this.loaded.get(run) ?? (await this.read(run))
    this.loaded.delete(run)
    let bytes = [...this.loaded.keys()].reduce((sum, { size }) => sum + size, 0)
    for (const oldest of this.loaded.keys()) {
      if (bytes <= MAX_LOADED_BYTES) break
      bytes -= oldest.size
      this.loaded.delete(oldest)
    }
    this.loaded.set(run, results)
    return results
  }

  private isOurs({ cwd, origin }: Project): boolean {
    const key = `${origin} ${cwd}`
    if (!this.projects.has(key)) this.projects.set(key, isSameProject({ cwd, origin }, this.options.project))
    return this.projects.get(key) as boolean
  }

  private find(runId: string, runDir: string): EarlierRun | undefined {
    let size = 0
    try {
      size = statSync(journalFile(runDir)).size
      const kept = indexSchema.parse(JSON.parse(readFileSync(indexFile(runDir), 'utf8')))
      if (kept.size === size) {
        const index = new Int32Array(new Uint8Array(Buffer.from(kept.entries, 'base64')).buffer)
        return kept.projects.some((project) => this.isOurs(project))
          ? { runId, runDir, size, at: kept.at, index }
          : undefined
      }
    } catch {
      // The journal has it all.
    }
    const opening = firstOpening(runDir)
    return opening && !this.isOurs(opening) ? undefined : { runId, runDir, size, at: opening?.at ?? 0 }
  }

  private async read(run: EarlierRun): Promise<ResultsByCall> {
    let isWhole = true
    const onDamage = (): void => {
      if (isWhole) this.options.notice(damageNotice(run.runId))
      isWhole = false
    }
    const attempts = await readAllAttempts(run.runDir, { onDamage })
    const all = resultsIn(attempts, onDamage)
    run.index = indexOf(all)
    // A damaged run gets no index, so that whoever needs it is told again.
    if (isWhole && this.options.writes) keepIndex(run, attempts)
    for (const [call, results] of all)
      all.set(
        call,
        results.filter(({ attempt }) => this.isOurs(attempt.started)),
      )
    return all
  }
}

export const damageNotice = (runId: string): string =>
  `Run ${runId} is damaged, and the results that the damage touches are not reused. \`cordon verify ${runId}\` says more.`

const indexFile = (runDir: string): string => join(runDir, 'results-index.json')

function indexOf(results: ResultsByCall): Int32Array {
  const entries = [...results.values()].flat().map(({ id, inputs, digest }) => {
    const isCheckable = inputs.ownRunOnly === undefined && inputs.unusable === undefined
    return [shortHash(inputs.call), shortHash(id), isCheckable ? shortHash(digest) : UNCHECKABLE] as const
  })
  return Int32Array.from(entries.sort(([left], [right]) => left - right).flat())
}

function keepIndex({ runDir, size, at, index = new Int32Array() }: EarlierRun, attempts: PastAttempt[]): void {
  const projects = attempts.map(({ started: { cwd, origin } }) => ({ cwd, origin }))
  const entries = Buffer.from(index.buffer).toString('base64')
  try {
    writeFileSync(indexFile(runDir), JSON.stringify({ size, at, projects, entries }), { mode: PRIVATE_FILE })
  } catch {
    // A cache that is restored read-only still serves.
  }
}

/** A person is waiting, and what the last few runs lack the others seldom have. */
const RUNS_COMPARED = 3

/** The calls that a run's latest attempt paid for, though an earlier run's agent had seen the very same. */
export async function paidTwice(runsDir: string, runId: string): Promise<RecordedCall[]> {
  const runDir = join(runsDir, runId)
  const project = firstOpening(runDir)
  const store = project && new SavedResults({ runsDir, project, except: runId, writes: true, notice() {} })
  if (!store?.runs.length) return []
  const latest = (await readAllAttempts(runDir, { onDamage() {} })).slice(-1)
  if (latest[0]?.started.reuse === 'inputs') return []
  const paid = [...resultsIn(latest, () => {}).values()].flat().filter(({ call }) => call.began)
  const earlier = store.runs.slice(0, paid.length > 0 ? RUNS_COMPARED : 0)
  for (const run of earlier) if (!run.index) await store.load(run)
  const taken = new Set<number>()
  const hadIt = ({ inputs, digest }: (typeof paid)[number]): boolean =>
    earlier.some((run) =>
      store.offers(
        run,
        shortHash(inputs.call),
        (id, saw) => saw === shortHash(digest) && taken.size < taken.add(id).size,
      ),
    )
  return paid.filter(hadIt).map(({ call }) => call)
}
