// Guards against losing agents to a machine that is short of descriptors, processes or disk. Fewer agents then run at
// once and the try is made again. When even one alone cannot run, the run stops, resumable.
import { setTimeout as sleep } from 'node:timers/promises'
import { count, messageOf } from '../common/text.js'
import type { AgentReply, AgentRequest, Backend, BackendContext } from '../contract/backend.js'
import { AgentError, type AgentErrorKind } from '../contract/errors.js'
import { freeDescriptors, type Resource, shortageIn } from '../process/shortage.js'
import type { Gate } from './gate.js'
import type { Recorder } from './recorder.js'

/** For the journal, git and modules that load late, none of which is tried again. */
const RESERVED_DESCRIPTORS = 48
/** An agent's pipes or socket, and those of a tool that it runs. */
const AGENT_DESCRIPTORS = { localProcess: 8, other: 4 }
const TRIES_ALONE = 4
const RETRY_MS = 400
const LOOK_MS = 50
/** A shortage may pass, so the number that run at once doubles after this long without one. */
const RECOVERY_MS = 60_000

/** A shortage can show as a program that dies or cannot start, or as a connection that cannot be made. */
const MAY_BE_LOCAL: readonly AgentErrorKind[] = ['failed', 'setup', 'server-error', 'unreachable']
/** A provider speaks of its own machines, or quotes the prompt. */
const FROM_PROVIDER = /^(\w+: )?(HTTP|API Error:) \d{3}\b/

const FIXES: Record<Resource, string> = {
  'file descriptors': 'Raise `ulimit -n`',
  processes: "Raise `ulimit -u` or the container's limit on processes",
  'disk space': 'Free some',
}

export class Capacity {
  private readonly ceiling: number
  private shortage: { fitted: number; at: number } | undefined
  private running = 0
  private failedAlone = 0
  /** The agents whose last try met a shortage. */
  private readonly short = new Set<number>()

  constructor(
    private readonly backend: Backend,
    private readonly concurrency: number,
    private readonly gate: Gate,
    private readonly recorder: Recorder,
  ) {
    const each = AGENT_DESCRIPTORS[backend.traits?.localProcess ? 'localProcess' : 'other']
    this.ceiling = Math.min(concurrency, Math.max(1, Math.floor((freeDescriptors() - RESERVED_DESCRIPTORS) / each)))
  }

  /** How many agents may run at once, as of now. */
  get slots(): number {
    if (!this.shortage) return this.ceiling
    const { fitted, at } = this.shortage
    return Math.min(this.ceiling, fitted * 2 ** Math.floor((performance.now() - at) / RECOVERY_MS))
  }

  /** Calls the back end once there is room. */
  readonly call = async (request: AgentRequest, context: BackendContext): Promise<AgentReply> => {
    this.short.delete(request.agentId)
    if (this.running >= this.slots) await this.waitForRoom(context)
    if (++this.running === this.ceiling && this.ceiling < this.concurrency) {
      const most = count(this.ceiling, 'agent')
      this.warn(`File descriptors suffice for only ${most} at once. ${FIXES['file descriptors']} to run more.`)
    }
    try {
      const reply = await this.backend(request, context)
      this.failedAlone = 0
      return reply
    } catch (thrown) {
      throw this.judge(thrown, request)
    } finally {
      this.running--
    }
  }

  /** Whether the `overloaded` that ended this agent's last try was the machine's. */
  fellShort({ agentId }: Pick<AgentRequest, 'agentId'>): boolean {
    return this.short.has(agentId)
  }

  private async waitForRoom({ signal, report }: BackendContext): Promise<void> {
    while (this.running >= this.slots || this.gate.paused) {
      report({ type: 'waiting' })
      await sleep(LOOK_MS, undefined, { signal })
      // A cap may have been reached meanwhile. The gate keeps its first reason.
      this.gate.checkCaps()
      if (this.gate.closed) throw new AgentError('setup', 'The run stopped while this try waited for room.')
    }
  }

  private judge(thrown: unknown, { agentId }: AgentRequest): unknown {
    const { kind = 'failed', usage, patch, conversation } = Object(thrown) as Partial<AgentError>
    const message = messageOf(thrown).replace(/\.$/, '')
    const resource = MAY_BE_LOCAL.includes(kind) && !FROM_PROVIDER.test(message) ? shortageIn(message) : undefined
    if (!resource) return thrown
    const fault = (as: AgentErrorKind, text: string): AgentError =>
      Object.assign(new AgentError(as, text, { usage, retryAfterMs: RETRY_MS }), { patch, conversation })
    const short = `This machine is short of ${resource}`
    if (this.shortage?.fitted === 1 && this.running === 1 && ++this.failedAlone >= TRIES_ALONE)
      return fault('setup', `${short} (${message}). ${FIXES[resource]}`)
    this.shortage = { fitted: Math.max(1, Math.min(this.slots, Math.floor(this.running / 2))), at: performance.now() }
    this.warn(`${short}, so fewer agents run at once. ${FIXES[resource]} to run more.`)
    this.short.add(agentId)
    return fault('overloaded', `${short} (${message}).`)
  }

  private warn(message: string): void {
    this.recorder.warn('host-shortage', message)
  }
}
