// One call of the back end. The back end is the host's code, but what it relays is an agent's: all of it is bounded here.

import { briefedSchema, toolEffectsSchema } from '../common/schemas.js'
import { SIZES } from '../common/sizes.js'
import { clip, count, messageOf } from '../common/text.js'
import { addUsage } from '../common/usage.js'
import type {
  AgentActivity,
  AgentReply,
  AgentRequest,
  BackendContext,
  PermissionRequest,
  ToolOrigin,
} from '../contract/backend.js'
import { AGENT_ERROR_KINDS, type AgentError, type AgentErrorKind } from '../contract/errors.js'
import { TOOL_NAMES } from '../contract/policy.js'
import type { Usage } from '../contract/usage.js'
import { flagGranting, passesCeiling, policyGrantsSome } from '../policy/grants.js'
import type { TraceSlot } from '../tools/inputs/slot.js'
import type { RunContext } from './context.js'
import { Turns } from './turns.js'

export type TryResult = { usage: Usage } & (
  | { status: 'ok'; reply: AgentReply }
  | ({ status: AgentErrorKind | 'stalled' | 'aborted'; message: string } & Pick<
      AgentError,
      'retryAfterMs' | 'patch' | 'conversation'
    >)
)

interface TryHooks {
  stallMs: number
  slot?: TraceSlot
  onOutput(): void
  onServed(): void
  onCallEnd: BackendContext['onCallEnd']
}

const line = (text: unknown): string => clip(String(text), SIZES.line)
const optionalLine = (text: unknown): string | undefined =>
  text === undefined || text === null ? undefined : line(text)
// What the journal could not read back would cost the whole run its resume.
const originOf = ({ skill, plugin, mcpServer }: ToolOrigin): ToolOrigin => ({
  skill: optionalLine(skill),
  plugin: optionalLine(plugin),
  mcpServer: optionalLine(mcpServer),
})

export class AgentTry {
  /** Never rejects, and never waits for a back end that ignores its signal. */
  readonly result: Promise<TryResult>
  private settle: ((result: TryResult) => void) | undefined
  private readonly controller = new AbortController()
  private readonly silence: SilenceTimer
  private readonly turns: Turns
  /** Tool calls under way, each with the `seq` of its event. During these and during a question, silence is no stall. */
  private readonly uses = new Map<unknown, number>()
  /** Withdraws each open question. */
  private readonly questions = new Set<() => void>()
  private usage: Usage = {}

  constructor(
    private readonly run: RunContext,
    private readonly request: AgentRequest,
    private readonly hooks: TryHooks,
  ) {
    this.result = new Promise((resolve) => {
      this.settle = resolve
    })
    const isBusy = (): boolean => this.uses.size + this.questions.size > 0
    this.silence = new SilenceTimer(hooks.stallMs, isBusy, (message) => this.abort(message, 'stalled'))
    this.turns = new Turns(() => run.gate.capped !== undefined, hooks.onServed)
    void this.callBackend()
  }

  abort(message: string, status: 'aborted' | 'stalled' = 'aborted'): void {
    if (!this.settle) return
    this.end({ status, message, usage: this.usage })
    this.controller.abort()
  }

  private async callBackend(): Promise<void> {
    const backend = this.run.capacity?.call ?? this.run.options.backend
    try {
      const { controller } = this
      const reply = await backend(this.request, {
        // Node makes the signal on first use, and that costs more than all the rest of a try.
        get signal() {
          return controller.signal
        },
        report: (activity) => this.report(activity),
        askPermission: (request) => this.askPermission(request),
        onCallEnd: this.hooks.onCallEnd,
        toolState: this.run.tools,
      })
      const usage = reply?.usage ? addUsage({}, reply.usage) : this.usage
      const message = faultOf(reply)
      this.end(message ? { status: 'failed', message, usage } : { status: 'ok', reply, usage })
    } catch (thrown) {
      // By its fields and not its class, since a host may hold a second copy of this package.
      const { kind, retryAfterMs, usage, patch, conversation } = Object(thrown) as Partial<AgentError>
      this.end({
        status: kind && AGENT_ERROR_KINDS.includes(kind) ? kind : 'failed',
        message: line(messageOf(thrown)),
        retryAfterMs: typeof retryAfterMs === 'number' && retryAfterMs >= 0 ? retryAfterMs : undefined,
        usage: usage ? addUsage({}, usage) : this.usage,
        patch,
        conversation,
      })
    }
  }

  private end(result: TryResult): void {
    if (this.uses.size > 0) this.unseen('a use of a tool did not end')
    for (const withdraw of this.questions) withdraw()
    this.silence.stop()
    this.settle?.(result)
    this.settle = undefined
  }

  private report(activity: AgentActivity): void {
    if (!this.settle) return
    const { recorder } = this.run
    const { agentId } = this.request
    if (activity.type === 'heartbeat') this.silence.heartbeat()
    else this.silence.reset()
    switch (activity.type) {
      case 'output':
        this.hooks.onOutput()
        break
      case 'tool-start':
        this.hooks.onOutput()
        this.uses.set(activity.id, recorder.nextSeq)
        recorder.emit({
          type: 'tool-used',
          agentId,
          tool: line(activity.tool),
          detail: optionalLine(activity.detail),
          via: activity.via ? originOf(activity.via) : undefined,
        })
        break
      case 'tool-end': {
        const use = this.uses.get(activity.id)
        const effects = activity.effects && toolEffectsSchema.safeParse(activity.effects).data
        this.uses.delete(activity.id)
        if (use !== undefined && !effects) this.unseen("it used one of the vendor's own tools")
        if (use !== undefined && effects) recorder.emit({ type: 'tool-ended', agentId, use, ...effects })
        break
      }
      case 'briefed': {
        const { files, preloaded = [] } = briefedSchema.safeParse(activity).data ?? {}
        if (files) recorder.briefed(agentId, files, preloaded.map(originOf))
        break
      }
      case 'denied':
        this.deny(
          line(activity.tool),
          optionalLine(activity.detail),
          optionalLine(activity.reason),
          optionalLine(activity.flag),
        )
        break
      case 'halt':
        this.run.gate.close({ code: line(activity.code), message: line(activity.message) })
        this.abort(line(activity.message))
        break
      case 'usage':
        this.usage = addUsage({}, activity.usage)
        recorder.emit({ type: 'try-progress', agentId, usage: this.usage })
        this.run.gate.spending(agentId, this.usage)
        break
      case 'notice':
        this.run.recorder.warn(
          activity.code === 'untrusted-flow' ? activity.code : 'backend-notice',
          String(activity.message),
        )
        break
    }
    if (this.turns.forbids(activity)) this.abort('The run reached its cap.')
  }

  /** The agent may have seen something that no later run can check. */
  private unseen(why: string): void {
    if (this.hooks.slot) this.hooks.slot.ownRunOnly ??= why
  }

  /** A back end that gives no reason does not know the flags either. */
  private deny(tool: string, detail: string | undefined, reason?: string, given?: string): void {
    const { settings, options, tools, recorder } = this.run
    const { agentId, policy, phase = '' } = this.request
    if (this.hooks.slot) this.hooks.slot.denied = true
    const own = TOOL_NAMES.find((name) => name === tool)
    if (own && policyGrantsSome(settings.policy, own) && !policyGrantsSome(policy, own)) {
      const why = line(`the lock's phases withhold it ${phase ? `in "${phase}"` : 'outside any phase'}`)
      recorder.emit({ type: 'tool-denied', agentId, tool, detail, reason: why })
      return
    }
    const known = own && !policyGrantsSome(policy, own) ? own : undefined
    const named =
      reason === undefined ? known && flagGranting(known, options.backend.traits?.borrowsTools ?? false) : given
    const flag = named && !passesCeiling(tools.ceiling, named) ? named : undefined
    recorder.emit({ type: 'tool-denied', agentId, tool, detail, reason, flag })
  }

  private async askPermission({ tool, detail: asked }: PermissionRequest): Promise<boolean> {
    const { agentId, label, askableTools } = this.request
    const detail = line(asked)
    this.unseen('it asked a person')
    if (!this.settle) return false
    if (askableTools.includes(tool) && this.run.tools.allowedForRun.has(tool)) return true
    // A person who is shown only the start of a command cannot allow the whole of it.
    if (!askableTools.includes(tool) || detail !== asked) {
      this.deny(line(tool), detail)
      return false
    }
    return new Promise((resolve) => {
      const withdraw = this.run.permissions.ask({ tool, detail, agentId, label }, (allowed) => {
        this.questions.delete(withdraw)
        this.report({ type: 'waiting' })
        if (!allowed) this.deny(tool, detail)
        resolve(allowed)
      })
      this.questions.add(withdraw)
    })
  }
}

function faultOf(reply: AgentReply | undefined): string | undefined {
  if (typeof reply?.text !== 'string') return 'The back end returned no text. It must return { text: string }.'
  if (reply.text.length > SIZES.answer)
    return `The answer is longer than ${count(SIZES.answer, 'character')}. Have the agent write a file.`
  return undefined
}

/** How many times `stallMs` a try may show only heartbeats. A gateway can go on pinging for a model that has died. */
const HEARTBEAT_PATIENCE = 10
const MOST_EXTRA_MS = 3_600_000
const TICKS = 10
const LONGEST_TICK_MS = 1000

/**
 * Tells when a try has been silent for too long. It counts ticks and never reads the clock, so time in which Cordon
 * itself was not running, as when it was suspended or starved, is one tick however long it was.
 */
export class SilenceTimer {
  private sinceSignMs = 0
  private sinceWorkMs = 0
  private readonly timer: NodeJS.Timeout

  constructor(stallMs: number, isBusy: () => boolean, onStall: (message: string) => void) {
    const tickMs = Math.min(LONGEST_TICK_MS, Math.ceil(stallMs / TICKS))
    const longestMs = Math.min(HEARTBEAT_PATIENCE * stallMs, stallMs + MOST_EXTRA_MS)
    this.timer = setInterval(() => {
      if (isBusy()) return this.reset()
      // Judged before this tick is added, because a sign of life may have come just before it.
      if (this.sinceSignMs >= stallMs) onStall(`The agent was silent for ${stallMs / 1000} s.`)
      else if (this.sinceWorkMs >= longestMs) onStall(`The agent showed no progress for ${longestMs / 1000} s.`)
      this.sinceSignMs += tickMs
      this.sinceWorkMs += tickMs
    }, tickMs)
  }

  reset(): void {
    this.sinceSignMs = this.sinceWorkMs = 0
  }

  heartbeat(): void {
    this.sinceSignMs = 0
  }

  stop(): void {
    clearInterval(this.timer)
  }
}
