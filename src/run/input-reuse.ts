// `--reuse inputs` as a run goes on: when calls are looked up, and in what order the script gets the saved results.
import type { Patch } from '../contract/outcome.js'
import type { Checkpoint } from '../journal/checkpoints.js'
import type { History } from '../journal/history.js'
import { canWrite } from '../policy/tool-names.js'
import type { CallResult } from './agent-call.js'
import type { CallSpec } from './call-spec.js'
import type { RunContext } from './context.js'
import { InputSearch, type Lookup } from './input-search.js'

interface Asked {
  spec: CallSpec
  callId: string
}

export type Hit = Required<Pick<Lookup, 'saved' | 'rank'>> & { agentId: number; patch?: Patch }

/** What the rule needs of the conductor. */
interface Dispatcher {
  /** How many more agents could start at once. */
  freeSlots(): number
  isRefused(spec: CallSpec): boolean
  start(call: Asked, checkpoint?: Checkpoint): void
  /** There may be results to take. */
  wake(): void
}

export class InputReuse {
  /** By `agentId`, for a preview. */
  readonly findings: Lookup[] = []
  /** Is told of each call that needs an agent. Set in a dry run, where none starts. */
  onRerun: (() => void) | undefined
  readonly search: InputSearch
  private dispatcher!: Dispatcher
  private readonly asked: Asked[] = []
  private due: Hit[] = []
  private looking: Promise<void> | undefined
  /** Calls that went to agents which can change the project, and have not ended. */
  private readonly writers = new Set<number>()
  private readonly stopper = new AbortController()

  constructor(
    private readonly run: RunContext,
    history: History | undefined,
  ) {
    this.search = new InputSearch(run, history, this.stopper.signal)
  }

  attach(dispatcher: Dispatcher): void {
    this.dispatcher = dispatcher
  }

  /** While this holds no agent starts, so that a race has the winner that it had. */
  get isBusy(): boolean {
    return this.looking !== undefined || this.due.length > 0 || (this.asked.length > 0 && this.room() > 0)
  }

  add(call: Asked): void {
    this.asked.push(call)
  }

  /** Takes back a call that has not been looked up yet. */
  withdraw(agentId: number): boolean {
    const at = this.asked.findIndex(({ spec }) => spec.request.agentId === agentId)
    return at !== -1 && this.asked.splice(at, 1).length > 0
  }

  /** Takes each call that an agent was given, as it ends. */
  ended(agentId: number, result: CallResult | undefined): void {
    if (this.writers.delete(agentId)) this.search.forgetTools()
    if (result?.inputs) this.search.noteModel(result.inputs)
  }

  /**
   * The results to deliver now, in the order in which they first arrived. Each can lead to a call whose result came before
   * the next one due, so more than one goes only while none is missing between them.
   */
  take(): Hit[] {
    if (!this.looking && this.asked.length > 0 && this.room() > 0) this.looking = this.lookUp(this.nextBatch())
    if (this.looking) return []
    const gap = this.due.findIndex((hit, at) => {
      const before = this.due[at - 1]
      return before && (before.saved.attempt !== hit.saved.attempt || orderOf(before) + 1 !== orderOf(hit))
    })
    return this.due.splice(0, gap === -1 ? this.due.length : gap)
  }

  async close(): Promise<void> {
    this.stopper.abort()
    await this.looking
  }

  /** A call that would wait for a slot behind a writer would see its changes, so it is not judged until then. */
  private room(): number {
    if (this.onRerun) return Infinity
    const free = this.dispatcher.freeSlots()
    return this.writers.size === 0 ? Math.max(free, 1) : free
  }

  private nextBatch(): Asked[] {
    let room = this.room()
    let hasWriter = this.writers.size > 0
    const last = this.asked.findIndex(({ spec }) => {
      hasWriter ||= writes(spec)
      return --room <= 0 && hasWriter
    })
    return this.asked.splice(0, last === -1 ? this.asked.length : last + 1)
  }

  private async lookUp(calls: Asked[]): Promise<void> {
    const { recorder } = this.run
    // A saved result is no way past a model or an agent type that the policy now refuses.
    const allowed = calls.map(({ spec }) => spec).filter((spec) => !this.dispatcher.isRefused(spec))
    const findings = await this.search.find(allowed)
    if (this.stopper.signal.aborted) return
    for (const call of calls) {
      const { agentId } = call.spec.request
      const finding = findings.get(call.spec) ?? { reason: 'new' }
      const { saved, rank = 0, patch, reason, input, checkpoint } = finding
      if (this.onRerun) this.findings[agentId] = finding
      if (saved) {
        this.due.push({ agentId, saved, rank, patch })
        continue
      }
      if (reason && reason !== 'new') recorder.emit({ type: 'agent-rerun', agentId, reason, input })
      if (writes(call.spec)) this.writers.add(agentId)
      this.onRerun?.()
      this.dispatcher.start(call, checkpoint)
    }
    const attemptOf = ({ saved }: Hit): number => saved.call.attempt
    this.due.sort(
      (left, right) => left.rank - right.rank || attemptOf(right) - attemptOf(left) || orderOf(left) - orderOf(right),
    )
    this.looking = undefined
    this.dispatcher.wake()
  }
}

const orderOf = ({ saved }: Hit): number => saved.call.finished.order
const writes = ({ request }: CallSpec): boolean => canWrite(request.tools, request)
