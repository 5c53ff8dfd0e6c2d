// One `agent()` call, from the moment it has a slot: its tries, and what follows each way that a try can end.

import { messageOf } from '../common/text.js'
import { addUsage } from '../common/usage.js'
import type { AgentReply, AgentRequest } from '../contract/backend.js'
import { CordonError } from '../contract/errors.js'
import type { AgentFinished } from '../contract/events.js'
import type { FailureCause } from '../contract/outcome.js'
import type { Usage } from '../contract/usage.js'
import { readStructured, retryTexts, type Validate } from '../host-bindings/structured-answer.js'
import { plainJson } from '../journal/calls.js'
import { AgentTry, type TryResult } from './agent-try.js'
import { CallRecord } from './call-record.js'
import type { CallSpec } from './call-spec.js'
import type { RunContext } from './context.js'
import { CARRY_ON, Conversation } from './conversation.js'

const STALLED_TRIES = 6
const SERVER_ERROR_TRIES = 3
const SERVER_ERROR_WAIT_MS = 500

const STOPS_THE_RUN = {
  auth: { code: 'provider-auth', lead: 'The provider refused the key or login' },
  setup: { code: 'backend-setup', lead: 'The back end cannot start agents' },
} as const

type Answer = Pick<AgentFinished, 'value' | 'failure' | 'inputs'>
export type CallResult = Pick<AgentFinished, 'value' | 'inputs' | 'failure' | 'usage' | 'patch' | 'branches'>

/** What the operator, or the end of the run, has asked of a call. */
type Order = 'stop' | 'restart' | 'abandon'

function failed(cause: FailureCause, message: string): Answer {
  return { value: null, failure: { cause, message } }
}

export const STOPPED = failed('stopped', 'The operator stopped this agent.')

export class AgentCall {
  private order: Order | undefined
  private answered = false
  private current: AgentTry | undefined
  private wake: (() => void) | undefined
  private conversation: Conversation
  private retry: Pick<AgentRequest, 'prompt' | 'followUp'> | undefined
  private readonly record: CallRecord | undefined
  private usage: Usage = {}
  private tries = 0
  private spent = { invalid: 0, stalled: 0, serverErrors: 0 }
  private notBefore = 0
  /** Turns served in this conversation, and the most that any of the call's conversations has had. */
  private turns = { now: 0, most: 0 }

  constructor(
    private readonly run: RunContext,
    private readonly spec: CallSpec,
    callId: string,
    private readonly validate: Validate,
  ) {
    this.conversation = new Conversation(run, spec, callId)
    this.record = CallRecord.open(run, spec, spec.checkpoint)
    if (spec.checkpoint) {
      const conversation = { messages: spec.checkpoint.messages, cutShort: true }
      this.retry = { prompt: spec.request.prompt, followUp: { conversation, message: CARRY_ON } }
    }
  }

  /** False when it is too late. */
  command(order: Order): boolean {
    if (this.answered || (this.order !== undefined && this.order !== 'restart')) return false
    this.order = order
    this.current?.abort(order === 'abandon' ? 'The run ended.' : `The operator asked for a ${order}.`)
    this.wake?.()
    return true
  }

  /** `undefined` means that the run is ending and the call is unfinished. Never rejects. */
  async perform(): Promise<CallResult | undefined> {
    const answer = await this.tryUntilAnswered().catch((error) => failed('failed', messageOf(error)))
    this.answered = true
    this.record?.close(answer !== undefined)
    this.run.stagger?.release(this.spec.prefix)
    try {
      const { patch, branches } = await this.conversation.end(answer && (answer.failure ? 'patch' : 'all'))
      const { lostEdits } = this.conversation
      const result = lostEdits && !answer?.failure ? failed('failed', lostEdits) : answer
      return result && { ...result, usage: this.usage, patch, branches }
    } catch (error) {
      const message = `The agent's changes could not be taken from ${this.conversation.cwd}: ${messageOf(error)}`
      return { ...failed('failed', message), usage: this.usage }
    }
  }

  private async tryUntilAnswered(): Promise<Answer | undefined> {
    const { gate, stagger } = this.run
    const cacheFilling = stagger?.join(this.spec.prefix)
    if (cacheFilling) await this.unlessCommanded(cacheFilling)
    for (;;) {
      if (this.order === 'stop') return STOPPED
      if (this.order === 'abandon') return undefined
      gate.checkCaps()
      if (gate.closed) return undefined
      const waitMs = Math.max(gate.backoff.remainingMs, this.notBefore - performance.now())
      if (this.order === 'restart') await this.restart()
      else if (gate.paused && (!this.retry || this.tries === 0)) await this.unlessCommanded(gate.wait())
      else if (waitMs > 0) await this.unlessCommanded(gate.wait(waitMs))
      else if (this.conversation.needsWorktree) await this.openWorktree()
      else if (this.conversation.needsFolder) {
        const failure = await this.conversation.findFolder()
        if (failure) return { value: null, failure }
      } else {
        const answer = await this.tryOnce()
        if (answer && this.order !== 'stop' && this.order !== 'restart') return answer
      }
    }
  }

  /** Without git or disk space, every other worktree would fail too. */
  private async openWorktree(): Promise<void> {
    await this.conversation.openWorktree().catch((error: unknown) => {
      const code = error instanceof CordonError ? error.code : 'worktree-failed'
      this.run.gate.close({ code, message: `No worktree could be made: ${messageOf(error)}` })
    })
  }

  private async tryOnce(): Promise<Answer | undefined> {
    const { recorder, gate, stagger } = this.run
    const { request, prefix, stallMs } = this.spec
    const { agentId } = request
    const { round } = gate.backoff
    const { allowance } = gate
    const id = { try: ++this.tries, tryId: this.conversation.nextTryId(), ...this.conversation.place }
    const prompt = this.retry?.followUp?.message ?? this.retry?.prompt
    recorder.emit({ type: 'try-started', agentId, try: id.try, tryId: id.tryId, prompt })
    if (this.retry) this.record?.slot.prompts.add(this.retry.prompt)
    const hooks = {
      slot: this.record?.slot,
      stallMs,
      onOutput: () => stagger?.release(prefix),
      onServed: () => this.served(),
      onCallEnd: this.conversation.onEnd,
    }
    this.current = new AgentTry(
      this.run,
      Object.assign({ ...request }, id, this.retry, allowance && { allowance }),
      hooks,
    )
    // The back end itself may have used a control before it first yielded.
    if (this.order) this.current.abort('The try was called off as it started.')
    const result = await this.current.result
    this.current = undefined
    stagger?.release(prefix)
    this.usage = addUsage(this.usage, result.usage)
    const { patch } = result.status === 'ok' ? result.reply : result
    if (typeof patch === 'string') this.conversation.remotePatch = patch
    if (result.status === 'ok') return this.takeReply(result.reply, result.usage)
    recorder.emit({
      type: 'try-ended',
      agentId,
      try: id.try,
      status: result.status,
      message: result.message,
      usage: result.usage,
    })
    gate.settled(agentId)
    return this.takeFault(result, round)
  }

  private async takeReply({ text, model, conversation }: AgentReply, usage: Usage): Promise<Answer | undefined> {
    const { request, schemaJson } = this.spec
    this.run.gate.answered(usage)
    this.run.gate.spending(request.agentId, usage)
    this.served()
    const read = schemaJson === undefined ? { value: text } : await readStructured(text, this.validate)
    const problem = read && 'problem' in read ? read.problem : undefined
    const status = !read ? 'aborted' : problem === undefined ? 'ok' : 'invalid'
    const value = read && 'value' in read ? read.value : undefined
    const answeredBy = typeof model === 'string' ? model : undefined
    const inputs = value === undefined ? undefined : this.record?.sealed(value, answeredBy)
    const isPlain = schemaJson === undefined || value === undefined || plainJson(text) !== undefined
    this.run.recorder.emit({
      type: 'try-ended',
      agentId: request.agentId,
      try: this.tries,
      status,
      text,
      message: problem,
      model: answeredBy,
      usage,
      ...(!isPlain && { value }),
      ...(inputs && { inputs }),
    })
    this.run.gate.settled(request.agentId)
    if (!read || 'value' in read) return read && { ...read, inputs }

    if (++this.spent.invalid >= this.run.settings.limits.schemaTries) {
      return failed(
        'invalid-output',
        `The agent's answer did not fit the schema in ${this.spent.invalid === 1 ? '1 try' : `${this.spent.invalid} tries`}: ${problem}`,
      )
    }
    const { prompt, message } = retryTexts(request.prompt, text, read.problem)
    this.retry = { prompt, followUp: conversation === undefined ? undefined : { conversation, message } }
    return undefined
  }

  private async takeFault(
    { status, message, retryAfterMs, conversation }: Exclude<TryResult, { status: 'ok' }>,
    round: number,
  ): Promise<Answer | undefined> {
    const { gate } = this.run
    const sentence = message.replace(/\.?$/, '.')
    switch (status) {
      case 'aborted':
        return undefined
      case 'auth':
      case 'setup': {
        const { code, lead } = STOPS_THE_RUN[status]
        gate.close({ code, message: `${lead}: ${sentence} Fix that, and then resume.` })
        return undefined
      }
      case 'quota':
        gate.exhausted(sentence, round, retryAfterMs)
        break
      case 'stalled':
        if (++this.spent.stalled >= STALLED_TRIES)
          return failed(status, `${message} It was tried ${STALLED_TRIES} times.`)
        this.retry = undefined
        break
      case 'server-error':
        // The run is stopping, and its resume tries again.
        if (gate.closed) break
        if (gate.backoff.isOutage(this.spec.request.agentId)) gate.refused(status, message, round, retryAfterMs)
        else if (++this.spent.serverErrors >= SERVER_ERROR_TRIES) return failed(status, message)
        else this.notBefore = performance.now() + SERVER_ERROR_WAIT_MS * this.spent.serverErrors
        break
      case 'rate-limit':
      case 'overloaded':
      case 'unreachable':
        // A shortage on this machine says nothing about the provider, and has a count of its own.
        if (this.run.capacity?.fellShort(this.spec.request)) this.notBefore = performance.now() + (retryAfterMs ?? 0)
        else gate.refused(status, message, round, retryAfterMs)
        break
      default:
        if (status === 'failed') gate.rejections.failed(this.spec.request.prompt, message)
        return failed(status, message)
    }
    if (gate.closed) return undefined
    if (conversation !== undefined) {
      const { prompt } = this.retry ?? this.spec.request
      this.retry = { prompt, followUp: { conversation, message: CARRY_ON } }
    }
    // A schema retry, or a conversation that was cut short, goes on where it was. Any other try starts from nothing.
    if (!this.retry) await this.startAfresh()
    return undefined
  }

  /**
   * A served turn shows that the faults before it have passed. One that only repeats the work of an earlier try does
   * not count, or an agent that starts over and always fails at the same point would be paid for without end.
   */
  private served(): void {
    this.run.gate.rejections.served()
    if (++this.turns.now <= this.turns.most) return
    this.turns.most = this.turns.now
    this.spent.serverErrors = this.spent.stalled = 0
    this.run.gate.backoff.succeeded()
  }

  private async restart(): Promise<void> {
    this.order = this.retry = undefined
    this.spent = { invalid: 0, stalled: 0, serverErrors: 0 }
    this.turns.most = 0
    await this.startAfresh()
  }

  private async startAfresh(): Promise<void> {
    this.turns.now = 0
    this.record?.forgetTurns()
    await this.conversation.end()
    const { runId, attempt } = this.run
    const { request } = this.spec
    this.conversation = new Conversation(this.run, this.spec, `${runId}-${attempt}-${request.agentId}.${this.tries}`)
  }

  private unlessCommanded(wait: Promise<void>): Promise<void> {
    return new Promise((resolve) => {
      this.wake = resolve
      void wait.then(resolve)
    })
  }
}
