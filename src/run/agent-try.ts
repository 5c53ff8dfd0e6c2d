// One call of the back end. The back end is the host's code, but what it relays is an agent's: all of it is bounded here.
import type {
  AgentActivity,
  AgentReply,
  AgentRequest,
  BackendContext,
  PermissionRequest,
  ToolOrigin,
} from '../contract/backend.js'
import { AGENT_ERROR_KINDS, type AgentError, type AgentErrorKind, messageOf } from '../contract/errors.js'
import { SIZES } from '../contract/limits.js'
import { flagGranting, policyGrants, TOOL_NAMES } from '../contract/policy.js'
import { clip, count } from '../contract/text.js'
import { addUsage, type Usage } from '../contract/usage.js'
import type { RunContext } from './context.js'

export type TryResult = { usage: Usage } & (
  | { status: 'ok'; reply: AgentReply }
  | ({ status: AgentErrorKind | 'stalled' | 'aborted'; message: string } & Pick<
      AgentError,
      'retryAfterMs' | 'patch' | 'conversation'
    >)
)

export interface TryHooks {
  stallMs: number
  onOutput(): void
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
  private readonly stallTimer: NodeJS.Timeout
  /** Tool calls and questions under way, during which silence is no stall. */
  private readonly busy = new Set<unknown>()
  private readonly questions = new Set<(allowed: boolean) => void>()
  private usage: Usage = {}

  constructor(
    private readonly run: RunContext,
    private readonly request: AgentRequest,
    private readonly hooks: TryHooks,
  ) {
    this.result = new Promise((resolve) => {
      this.settle = resolve
    })
    this.stallTimer = setTimeout(() => this.onSilence(), hooks.stallMs)
    void this.callBackend()
  }

  abort(message: string, status: 'aborted' | 'stalled' = 'aborted'): void {
    if (!this.settle) return
    this.end({ status, message, usage: this.usage })
    this.controller.abort()
  }

  private async callBackend(): Promise<void> {
    const { backend } = this.run.options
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
    for (const answer of this.questions) answer(false)
    clearTimeout(this.stallTimer)
    this.settle?.(result)
    this.settle = undefined
  }

  private onSilence(): void {
    if (this.busy.size === 0) this.abort(`The agent was silent for ${this.hooks.stallMs / 1000} s.`, 'stalled')
    else this.stallTimer.refresh()
  }

  private report(activity: AgentActivity): void {
    if (!this.settle) return
    const { recorder } = this.run
    const { agentId } = this.request
    this.stallTimer.refresh()
    switch (activity.type) {
      case 'output':
        this.hooks.onOutput()
        break
      case 'tool-start':
        this.hooks.onOutput()
        this.busy.add(activity.id)
        recorder.emit({
          type: 'tool-used',
          agentId,
          tool: line(activity.tool),
          detail: optionalLine(activity.detail),
          via: activity.via ? originOf(activity.via) : undefined,
        })
        break
      case 'tool-end':
        this.busy.delete(activity.id)
        break
      case 'denied':
        this.deny(line(activity.tool), optionalLine(activity.detail))
        break
      case 'usage':
        this.usage = addUsage({}, activity.usage)
        recorder.emit({ type: 'try-progress', agentId, usage: this.usage })
        break
      case 'notice':
        this.run.recorder.warn('backend-notice', String(activity.message))
        break
    }
  }

  private deny(tool: string, detail: string | undefined): void {
    const known = TOOL_NAMES.find((name) => name === tool)
    const flag = known && !policyGrants(this.run.settings.policy, known) ? flagGranting(known) : undefined
    this.run.recorder.emit({ type: 'tool-denied', agentId: this.request.agentId, tool, detail, flag })
  }

  private async askPermission({ tool, detail: asked }: PermissionRequest): Promise<boolean> {
    const { recorder, options } = this.run
    const { agentId, label, askableTools } = this.request
    const detail = line(asked)
    if (!this.settle) return false
    // A person who is shown only the start of a command cannot allow the whole of it.
    if (!askableTools.includes(tool) || detail !== asked) {
      this.deny(line(tool), detail)
      return false
    }
    const permissionId = this.run.nextPermissionId()
    const withdrawn = new AbortController()
    recorder.emit({ type: 'permission-asked', agentId, permissionId, tool, detail })
    return new Promise((resolve) => {
      const answer = (allowed: boolean): void => {
        if (!this.questions.delete(answer)) return
        this.busy.delete(answer)
        this.report({ type: 'waiting' })
        recorder.emit({ type: 'permission-answered', agentId, permissionId, allowed })
        if (!allowed) this.deny(tool, detail)
        withdrawn.abort()
        resolve(allowed)
      }
      this.questions.add(answer)
      this.busy.add(answer)
      Promise.resolve()
        .then(() =>
          options.onPermission?.({ permissionId, agentId, label, tool, detail }, { signal: withdrawn.signal }),
        )
        .then(
          (allowed) => answer(allowed === true),
          () => answer(false),
        )
    })
  }
}

function faultOf(reply: AgentReply | undefined): string | undefined {
  if (typeof reply?.text !== 'string') return 'The back end returned no text. It must return { text: string }.'
  if (reply.text.length > SIZES.answer)
    return `The answer is longer than ${count(SIZES.answer, 'character')}. Have the agent write a file.`
  return undefined
}
