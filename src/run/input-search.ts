// Finds a saved result that is still current for each call. It guards against a stale answer, which is far worse than a
// rerun: whatever cannot be checked, and whatever goes wrong in a check, is a miss.

import { messageOf } from '../common/text.js'
import type { BackendDescription } from '../contract/backend.js'
import type { RerunReason } from '../contract/events.js'
import type { AgentInputs } from '../contract/inputs.js'
import type { Patch } from '../contract/outcome.js'
import { gitHead } from '../git/git.js'
import { hasSucceeded, originOf, type PastAttempt, type RecordedCall } from '../journal/calls.js'
import { type Checkpoint, listCheckpoints, readCheckpoint } from '../journal/checkpoints.js'
import { existingRunDir } from '../journal/folder.js'
import type { History } from '../journal/history.js'
import { isSameProject } from '../journal/project.js'
import { EqualCalls } from '../journal/reuse.js'
import {
  damageNotice,
  type ResultsByCall,
  resultsIn,
  type SavedResult,
  SavedResults,
  shortHash,
  UNCHECKABLE,
} from '../journal/saved-results.js'
import { type Looks, Recheck } from '../tools/inputs/recheck.js'
import { modelDigest } from '../tools/inputs/slot.js'
import { inputsKey } from './call-key.js'
import { describeCall } from './call-record.js'
import type { CallSpec } from './call-spec.js'
import type { RunContext } from './context.js'
import { Conversation } from './conversation.js'

export interface Lookup {
  saved?: SavedResult
  /** Of its run: 0 for this one, and then the latest first. */
  rank?: number
  patch?: Patch
  reason?: RerunReason
  /** What changed, or why that cannot be told. */
  input?: string
  /** The call that was closest. */
  was?: RecordedCall
  checkpoint?: Checkpoint
}

type Miss = Required<Pick<Lookup, 'reason'>> & Pick<Lookup, 'input'>
type Verdict = Miss | { patch?: Patch }

interface Question extends Lookup {
  spec: CallSpec
  key: string
  hash: number
  profile: Profile
  runsRead: number
}

/** What calls with the same options share. */
interface Profile {
  described?: BackendDescription
  model?: string
  recheck?: Promise<Recheck>
  looks: Looks
  /** Why inputs are not current, by their digest's hash. Like `looks`, it holds for one batch. */
  misses: Map<number, Miss>
}

/** A file that changes with every commit has a version in every run, and an old one seldom comes back. */
const MAX_RUNS_READ = 16
/** A toolbox knows the links in the project's folder as they were when it was made. */
const TOOLS_KEPT_MS = 1000

const changed = (input: string): Miss => ({ reason: 'input-changed', input })
const unchecked = (input: string): Miss => ({ reason: 'unchecked', input })

export class InputSearch {
  /** The earlier attempt in which the first call was found. */
  closest: PastAttempt | undefined
  private store: SavedResults | undefined
  private readonly own: ResultsByCall
  private readonly lastTime: EqualCalls
  private readonly checkpoints: Map<string, string[]>
  /** For each attempt of this run: its results' order, and how many it must have had for all that the script now has. */
  private readonly waits = new Map<PastAttempt, { orders: Map<RecordedCall, number>; needed: number }>()
  private readonly lastLeft = new Map<string, string>()
  private readonly taken = new Set<string>()
  private readonly takenHashes = new Set<number>()
  /** The model that last answered for each name. */
  private readonly models = new Map<string, string>()
  private readonly profiles = new Map<string, Profile>()
  private profilesSince = 0
  private readonly learnt = new WeakSet<ResultsByCall>()

  constructor(
    private readonly run: RunContext,
    history: History | undefined,
    private readonly signal: AbortSignal,
  ) {
    const { runsDir, resume } = run.options
    const attempts = history?.attempts ?? []
    this.own = resultsIn(attempts, () => this.notice(damageNotice(resume as string)))
    this.closest = history?.sources[0]
    this.lastTime = new EqualCalls(this.closest?.calls)
    this.checkpoints = history ? listCheckpoints(existingRunDir(runsDir as string, resume as string)) : new Map()
    for (const attempt of attempts) {
      const finished = attempt.calls.filter(hasSucceeded).sort((left, right) => orderOf(left) - orderOf(right))
      this.waits.set(attempt, { orders: new Map(finished.map((call) => [originOf(call), orderOf(call)])), needed: 0 })
      for (const { inputs } of finished) for (const { path, saw } of inputs?.left ?? []) this.lastLeft.set(path, saw)
    }
  }

  /** Takes each result as the script receives it, a fresh one as `undefined`. */
  received(saved: SavedResult | undefined): void {
    for (const wait of this.waits.values())
      wait.needed = Math.max(wait.needed, ((saved && wait.orders.get(originOf(saved.call))) ?? Infinity) + 1)
  }

  noteModel({ model, answeredBy }: AgentInputs): void {
    if (answeredBy !== undefined) this.models.set(model, answeredBy)
  }

  forgetTools(): void {
    this.profiles.clear()
  }

  /** Never rejects. */
  async find(specs: CallSpec[]): Promise<Map<CallSpec, Lookup>> {
    if (performance.now() - this.profilesSince > TOOLS_KEPT_MS) this.forgetTools()
    if (this.profiles.size === 0) this.profilesSince = performance.now()
    for (const { looks, misses } of this.profiles.values()) for (const known of [looks, misses]) known.clear()
    const questions = specs.map((spec): Question => {
      const key = inputsKey(spec)
      return { spec, key, hash: shortHash(key), profile: this.profileOf(spec), runsRead: 0 }
    })
    try {
      await this.ask(questions, this.own, 0)
      await this.askOtherRuns(questions)
      for (const question of questions) await this.conclude(question)
    } catch (error) {
      this.notice(`Saved results could not be looked up: ${messageOf(error)}`)
    }
    return new Map(questions.map((question) => [question.spec, question]))
  }

  private async askOtherRuns(questions: Question[]): Promise<void> {
    const { options, recorder, runId } = this.run
    let open = questions.filter(isOpen)
    if (open.length === 0 || options.runsDir === undefined) return
    this.store ??= new SavedResults({
      runsDir: options.runsDir,
      project: recorder.state.started as PastAttempt['started'],
      except: options.resume ?? runId,
      writes: recorder.journal !== undefined,
      notice: (message) => this.notice(message),
    })
    const { store } = this
    for (const [at, earlier] of store.runs.entries()) {
      if (open.length === 0 || this.signal.aborted) return
      if (!earlier.index) await store.load(earlier)
      const hopeful = open.filter(({ hash, reason, profile }) =>
        store.offers(earlier, hash, (id, inputs) => {
          const isKnownMiss = inputs === UNCHECKABLE || profile.misses.has(inputs)
          return !this.takenHashes.has(id) && !(isKnownMiss && reason !== undefined)
        }),
      )
      if (hopeful.length === 0) continue
      for (const question of hopeful) question.runsRead++
      await this.ask(hopeful, await store.load(earlier), at + 1)
      open = open.filter(isOpen)
    }
  }

  private async ask(questions: Question[], results: ResultsByCall, rank: number): Promise<void> {
    this.learnModels(results)
    for (const question of questions) {
      for (const saved of results.get(question.key) ?? []) {
        if (this.taken.has(saved.id) || this.signal.aborted) continue
        this.closest ??= saved.attempt
        const verdict = await this.judge(question, saved, rank === 0)
        if ('reason' in verdict && verdict.reason !== 'asked') {
          if (question.reason === undefined) Object.assign(question, verdict, { was: saved.call })
          continue
        }
        this.taken.add(saved.id)
        this.takenHashes.add(shortHash(saved.id))
        const found = 'reason' in verdict ? verdict : { ...verdict, saved, rank, reason: undefined }
        Object.assign(question, { input: undefined, was: saved.call }, found)
        break
      }
    }
  }

  /** Runs come the latest first. In each, the result that was paid for last says what a name stands for now. */
  private learnModels(results: ResultsByCall): void {
    if (this.learnt.has(results)) return
    this.learnt.add(results)
    const paidAt = ({ call }: SavedResult): number => (call.finished.reused ? 0 : call.finished.at)
    for (const { inputs } of [...results.values()].flat().sort((left, right) => paidAt(right) - paidAt(left)))
      if (!this.models.has(inputs.model)) this.noteModel(inputs)
  }

  private async conclude(question: Question): Promise<void> {
    const { spec } = question
    const was = this.lastTime.take(spec.key)
    if (question.saved || question.reason === 'asked') return
    for (const [at, file] of (this.checkpoints.get(spec.key) ?? []).entries()) {
      const checkpoint = readCheckpoint(file)
      const verdict = checkpoint && (await this.check(question, checkpoint.inputs, true).catch(() => undefined))
      if (!verdict) continue
      Object.assign(question, { was }, verdict)
      if ('reason' in verdict) continue
      this.checkpoints.get(spec.key)?.splice(at, 1)
      Object.assign(question, { checkpoint, reason: 'unfinished', input: 'goes on from its last finished turn' })
      return
    }
    if (question.reason !== undefined) return
    question.was = was
    if (!was) question.reason = 'new'
    else if (hasSucceeded(was)) Object.assign(question, unchecked('what it saw was not recorded'))
    else question.reason = was.finished ? 'failed' : 'unfinished'
  }

  private async judge(question: Question, saved: SavedResult, isOwn: boolean): Promise<Verdict> {
    const { inputs, call, attempt } = saved
    const { recorder, settings } = this.run
    if (originOf(call).setAside) return { reason: 'asked' }
    if (inputs.unusable !== undefined) return unchecked(inputs.unusable)
    if (call.finished.branches && !isOwn) return unchecked('it left a branch')
    if (!isSameProject(attempt.started, recorder.state.started as PastAttempt['started'])) return changed('the project')
    if (inputs.ownRunOnly !== undefined) {
      if (!isOwn) return unchecked(inputs.ownRunOnly)
      // What it did cannot be checked, so it is kept only where `independent` would keep it.
      if (call.seen < (this.waits.get(attempt)?.needed ?? Infinity)) return { reason: 'after-rerun' }
      if (inputs.left && attempt.started.cwd !== settings.cwd) return changed("the project's folder")
    }
    // Its patch is this run's already, and is of that commit.
    const base = call.finished.patch?.base ?? attempt.started.head
    const keepsPatch = isOwn && call.isolation !== undefined && base === (await gitHead(settings.cwd))
    if (call.isolation && !keepsPatch && inputs.ownRunOnly !== undefined) return changed("its worktree's commit")
    const hash = shortHash(saved.digest)
    const { misses } = question.profile
    const verdict =
      misses.get(hash) ??
      (await this.check(question, inputs, !keepsPatch || inputs.ownRunOnly === undefined, keepsPatch).catch((error) =>
        unchecked(messageOf(error)),
      ))
    if ('reason' in verdict) misses.set(hash, verdict)
    else if (keepsPatch) return { patch: call.finished.patch }
    return verdict
  }

  private async check(
    { spec, profile }: Question,
    inputs: AgentInputs,
    withUses: boolean,
    hasPatch = false,
  ): Promise<Verdict> {
    const { run, signal } = this
    const { request } = spec
    const { described } = profile
    if (!described) return unchecked('its back end does not say what it read')
    if (inputs.model !== profile.model) return changed('the back end or the model')
    const answersNow = this.models.get(inputs.model)
    if (inputs.answeredBy !== undefined && answersNow !== undefined && answersNow !== inputs.answeredBy)
      return changed(`the model behind its name, which is now ${answersNow}`)
    if (request.mcpTools?.length && !run.capacity) return unchecked('a dry run starts no MCP server')

    const tools = await described.tools()
    const compare = async (recheck: Recheck, looks: Looks): Promise<Miss | undefined> => {
      // A worktree's name is new each time, and the answer that names one is this run's own.
      const seen = hasPatch ? { ...inputs, folder: undefined } : inputs
      const input =
        recheck.changedAtStart(seen) ?? (withUses ? await recheck.changed(seen, looks, this.lastLeft) : undefined)
      return input === undefined ? undefined : changed(input)
    }
    if (request.isolation === undefined && spec.cwd === undefined) {
      profile.recheck ??= Recheck.open(request, run.tools, tools, signal)
      return (await compare(await profile.recheck, profile.looks)) ?? {}
    }
    // In a worktree its edits are made again on today's commit, which gives the patch that it would leave now.
    const conversation = new Conversation(run, spec, '')
    let verdict: Miss | undefined
    try {
      if (conversation.needsWorktree) await conversation.openWorktree()
      if (conversation.needsFolder && (await conversation.findFolder()))
        verdict = changed('the folder that it starts in')
      verdict ??= await compare(
        await Recheck.open({ ...request, ...conversation.place }, run.tools, tools, signal),
        new Map(),
      )
    } catch (error) {
      await conversation.end()
      throw error
    }
    const { patch } = await conversation.end(verdict || hasPatch ? undefined : 'patch')
    return verdict ?? (conversation.lostEdits ? unchecked(conversation.lostEdits) : { patch })
  }

  private profileOf(spec: CallSpec): Profile {
    const key = JSON.stringify([spec.prefix, spec.request.toolRules, spec.request.definition])
    let profile = this.profiles.get(key)
    if (!profile) {
      const described = describeCall(this.run, spec)
      profile = { described, model: described && modelDigest(described), looks: new Map(), misses: new Map() }
      this.profiles.set(key, profile)
    }
    return profile
  }

  private notice(message: string): void {
    this.run.recorder.warn('saved-result-unusable', message)
  }
}

const orderOf = ({ finished }: RecordedCall): number => finished?.order ?? 0
const isOpen = ({ saved, reason, runsRead }: Question): boolean =>
  !saved && reason !== 'asked' && runsRead < MAX_RUNS_READ
