// The `host` back end: each try is a request to the parent process. Many tries share its one stream, so whatever is
// wrong with a line is told to the host, and touches at most the try that the line names.

import { isObject } from '../../common/json.js'
import { messageOf, printableLine } from '../../common/text.js'
import type { AgentReply, AgentRequest, Backend, BackendContext } from '../../contract/backend.js'
import { AgentError } from '../../contract/errors.js'
import { describeIssues, failureOf } from '../command/reply.js'
import { type ModelMaps, withModelNames } from '../models.js'
import type { LentTools } from '../shared/with-tools.js'
import {
  type Authorization,
  HOST_MESSAGES,
  hostMessageSchema,
  type MessageFromHost,
  type MessageToHost,
  MOST_LINE_BYTES,
  questionId,
  type Rejection,
} from './protocol.js'

interface OpenTry {
  request: AgentRequest
  context: BackendContext
  lent?: LentTools
  resolve(reply: AgentReply): void
  reject(error: unknown): void
}

const TYPES: ReadonlySet<unknown> = new Set(HOST_MESSAGES.map(({ shape }) => shape.type.value))

const CLOSED = {
  code: 'host-closed',
  message:
    "The host closed Cordon's standard input, or died, with agents still to answer. Resume the run from the host.",
}

/** Cordon's end of the stream to a host. */
export class HostLink {
  /** Whether a back end has been made of it. */
  isInUse = false
  private isClosed = false
  private readonly open = new Map<string, OpenTry>()
  /** What a further line about each past try would be. */
  private readonly past = new Map<string, 'repeated' | 'late'>()
  /** The latest try of each conversation that is not over, by agent. */
  private readonly conversations = new Map<number, string>()

  constructor(
    private readonly send: (message: MessageToHost) => void,
    private readonly warn: (text: string) => void,
  ) {}

  async backend(lendsTools: boolean | undefined, maps: ModelMaps): Promise<Backend> {
    this.isInUse = true
    const ask = (request: AgentRequest, context: BackendContext, lent?: LentTools): Promise<AgentReply> =>
      new Promise((resolve, reject) => this.begin({ request, context, lent, resolve, reject }))
    const traits = { name: 'host' }
    const backend = lendsTools
      ? (await import('../shared/with-tools.js')).withTools(ask, traits)
      : Object.assign(ask, { traits })
    return withModelNames(backend, undefined, maps)
  }

  /** Takes one line's value. False if it is no message of this back end's. */
  receive(value: unknown): boolean {
    if (!this.isInUse || !isObject(value) || !TYPES.has(value.type)) return false
    const { type, tryId } = value
    const message = read(value)
    const open = typeof tryId === 'string' ? this.open.get(tryId) : undefined
    if (open && typeof message !== 'string') this.take(message, open)
    else if (typeof tryId !== 'string') this.reject('malformed', `This ${type} cannot be read (${message}).`)
    else if (!open) this.refuseStray(value, tryId)
    else {
      const fault = `The host's ${type} cannot be read (${message}).`
      this.reject('malformed', fault, tryId)
      if (type === 'agent-reply') this.end(tryId, 'repeated')?.reject(new AgentError('failed', fault))
      else this.decline(value, fault)
    }
    return true
  }

  /** Takes a line past the limit, of which only the two ends were kept. Its try would wait for ever, so it fails. */
  receiveTooLong(ends: string): void {
    const [, tryId] = /"tryId"\s*:\s*"([^"]{1,200})"/.exec(ends) ?? []
    const fault = `The host sent a line of more than ${MOST_LINE_BYTES / 2 ** 20} MiB.`
    this.reject('too-long', fault, tryId)
    if (tryId === undefined) return
    const open = this.end(tryId, 'late')
    if (open) this.send({ type: 'agent-cancel', tryId })
    open?.reject(new AgentError('failed', fault))
  }

  /** Names a line that was passed over, to the operator and to a host that does the work. */
  reject(reason: Rejection, text: string, tryId?: string): void {
    const message = printableLine(text, 2000)
    const named = tryId === undefined ? undefined : printableLine(tryId, 200)
    this.warn(named === undefined ? message : `Try ${named}: ${message}`)
    if (this.isInUse) this.send({ type: 'input-rejected', tryId: named, reason, message })
  }

  /** No reply can come any more. The run stops at the first try that needs one. */
  close(): void {
    this.isClosed = true
    for (const { context } of [...this.open.values()]) context.report({ type: 'halt', ...CLOSED })
  }

  private begin(open: OpenTry): void {
    const { request, context, lent } = open
    const { tryId, agentId } = request
    if (this.isClosed) context.report({ type: 'halt', ...CLOSED })
    context.signal.throwIfAborted()
    const isNew = !this.conversations.has(agentId)
    this.conversations.set(agentId, tryId)
    if (isNew) context.onCallEnd(() => this.release(agentId))
    this.open.set(tryId, open)
    context.signal.addEventListener('abort', () => {
      if (this.end(tryId, 'late')) this.send({ type: 'agent-cancel', tryId })
      open.reject(context.signal.reason)
    })
    this.send({ type: 'agent-request', tryId, request, tools: lent?.tools, instructions: lent?.instructions })
  }

  private release(agentId: number): void {
    this.send({ type: 'agent-release', tryId: this.conversations.get(agentId) as string, agentId })
    this.conversations.delete(agentId)
  }

  private end(tryId: string, further: 'repeated' | 'late'): OpenTry | undefined {
    const open = this.open.get(tryId)
    if (this.open.delete(tryId)) this.past.set(tryId, further)
    return open
  }

  private take(message: MessageFromHost, open: OpenTry): void {
    const { tryId } = message
    const { context, lent } = open
    switch (message.type) {
      case 'agent-reply': {
        const { text, error, usage, model, conversation } = message
        this.end(tryId, 'repeated')
        if (error) open.reject(failureOf({ error, usage, conversation }, 'The host gave no reason.'))
        else open.resolve({ text: text as string, usage, model, conversation })
        return
      }
      case 'agent-activity': {
        const { activity } = message
        context.report(
          activity.type === 'tool-start' ? { ...activity, detail: activity.detail ?? undefined } : activity,
        )
        return
      }
      case 'authorize-turn':
        context.report({ type: 'turn' })
        if (context.signal.aborted) this.decline(message, 'The run has reached its cap.')
        else this.send({ type: 'authorization', tryId, id: message.id, allowed: true })
        return
      case 'authorize-tool':
        void authorize(open, message).then((answer) =>
          this.send({ type: 'authorization', tryId, id: message.id, ...answer }),
        )
        return
      case 'tool-call':
        if (!lent) this.decline(message, 'Cordon lends no tools in this run. Start it with --lend-tools.')
        void lent
          ?.call(message.tool, message.input)
          .then((result) => this.send({ type: 'tool-result', tryId, id: message.id, ...result }))
    }
  }

  private refuseStray(message: Record<string, unknown>, tryId: string): void {
    const { type } = message
    const past = this.past.get(tryId)
    // A sign of life can always cross with the end of its try.
    if (past && type === 'agent-activity') return
    const why = { unknown: 'names no try of this run', repeated: 'follows its reply', late: 'came after agent-cancel' }
    const fault = `This ${type} ${why[past ?? 'unknown']}, and was passed over.`
    this.reject(past === 'repeated' && type !== 'agent-reply' ? 'late' : (past ?? 'unknown'), fault, tryId)
    this.decline(message, fault)
  }

  /** Every question gets an answer, since a thread of the host's may be waiting for it. */
  private decline({ type, tryId, id: given }: Record<string, unknown>, reason: string): void {
    const { data: id } = questionId.safeParse(given)
    if (id === undefined) return
    const about = { tryId: tryId as string, id }
    if (type === 'tool-call') this.send({ type: 'tool-result', ...about, text: reason, isError: true })
    if (type === 'authorize-turn' || type === 'authorize-tool')
      this.send({ type: 'authorization', ...about, allowed: false, reason })
  }
}

/** The message, or what is wrong with it. */
function read(value: unknown): MessageFromHost | string {
  try {
    const { data, error } = hostMessageSchema.safeParse(value)
    if (error) return describeIssues(error)
    return data.type === 'agent-reply' && data.text === undefined && !data.error
      ? 'it has neither "text" nor "error"'
      : data
  } catch (error) {
    // A `conversation` can be nested deeper than the stack.
    return messageOf(error)
  }
}

async function authorize(
  { request, context, lent }: OpenTry,
  { tool, target }: { tool: string; target: string },
): Promise<Authorization> {
  if (lent) return { allowed: false, reason: "under --lend-tools an agent has only Cordon's tools. Send a tool-call" }
  try {
    return await (await import('./authorize.js')).authorizeTool(request, context, tool, target)
  } catch (error) {
    return { allowed: false, reason: messageOf(error) }
  }
}
