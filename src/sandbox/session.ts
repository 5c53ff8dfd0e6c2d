// The host's end of the boundary. It guards against a sandbox that has been taken over: whatever arrives is parsed,
// bounded, and accepted only if the host is waiting for it. Anything else kills the sandbox.

import { compiledOnceHot } from '../common/hot-schema.js'
import { jsonShape } from '../common/json.js'
import { SIZES } from '../common/sizes.js'
import { count } from '../common/text.js'
import type { Limits } from '../contract/limits.js'
import type { RunError } from '../contract/outcome.js'
import { NoteAllowance } from './allowance.js'
import { LineSplitter } from './lines.js'
import {
  type CallMessage,
  type EndMessage,
  type HostMessage,
  type NoteMessage,
  type SandboxMessage,
  sandboxMessage,
} from './protocol.js'
import type { SandboxProcess } from './sandbox-process.js'
import { causeOfDeath, Watchdog } from './watchdog.js'

/** What the script did between one event and the next, in order. */
export interface Step {
  acts: (CallMessage | NoteMessage)[]
  end?: EndMessage
}

export interface SessionListener {
  step(step: Step): void
  /** The sandbox has been killed, and nothing more will come. */
  failure(error: RunError): void
}

type Verdict = { problem?: string } | undefined

/** A line this short cannot be costly to parse. */
const SHORT_LINE = 4096
const messageSchema = compiledOnceHot(sandboxMessage)

export class SandboxSession {
  /** One entry for each request that is not answered: a step, or whoever waits for a verdict. */
  private readonly expected: ('step' | ((verdict: Verdict) => void))[] = []
  private readonly splitter = new LineSplitter()
  private readonly allowance = new NoteAllowance()
  private readonly watchdog: Watchdog
  private step: Step = { acts: [] }
  private calls = 0
  private compiled = 0
  private overflowNoted = false
  /** The text of each unsettled call, which the host holds. */
  private readonly held = new Map<number, number>()
  private heldText = 0
  private readonly unsent: string[] = []
  private over = false

  constructor(
    private readonly sandbox: SandboxProcess,
    private readonly limits: Limits,
    private readonly listener: SessionListener,
  ) {
    this.watchdog = new Watchdog(sandbox.pid, limits, (error) => this.fail(error))
    sandbox.output.on('data', (chunk: Buffer) => this.receive(chunk))
    void sandbox.gone.then((stderr) => this.fail(causeOfDeath(stderr, sandbox.layers, limits.memoryMb)))
  }

  /** Whether messages are piling up in the host, because the sandbox is slow to read them. */
  get congested(): boolean {
    return this.sandbox.input.writableLength > 0
  }

  /** Queues `start` or `settle` for the next `flush`. Each is answered with a step. */
  post(message: Exclude<HostMessage, { type: 'validate' }>): void {
    if (message.type === 'settle') {
      this.heldText -= this.held.get(message.id) ?? 0
      this.held.delete(message.id)
    }
    this.unsent.push(`${JSON.stringify(message)}\n`)
  }

  flush(): void {
    for (const _ of this.unsent) this.expected.push('step')
    this.write(this.unsent.splice(0).join(''))
  }

  /** Resolves to `undefined` when the session ends first. */
  validate(schemaJson: string, json: string): Promise<Verdict> {
    if (this.over) return Promise.resolve(undefined)
    return new Promise((resolve) => {
      this.expected.push(resolve)
      this.write(`${JSON.stringify({ type: 'validate', schemaJson, json } satisfies HostMessage)}\n`)
    })
  }

  close(): void {
    if (this.over) return
    this.over = true
    this.watchdog.stop()
    if (this.expected.length === 0) this.sandbox.close()
    else this.sandbox.kill()
    for (const waiter of this.expected.splice(0)) if (waiter !== 'step') waiter(undefined)
  }

  private write(lines: string): void {
    if (this.over || lines === '') return
    this.watchdog.waiting = true
    this.sandbox.input.write(lines)
  }

  private fail(error: RunError): void {
    if (this.over) return
    this.sandbox.kill()
    this.close()
    this.listener.failure(error)
  }

  private receive(chunk: Buffer): void {
    if (this.over) return
    for (const line of this.splitter.push(chunk)) {
      const message = parseMessage(line)
      if (!message) this.breach('a line that is no message')
      else if (!this.accept(message)) this.breach(`a "${message.type}" that it may not send`)
      if (this.over) return
    }
    if (this.splitter.pendingBytes > SIZES.messageBytes) this.breach('an endless line')
  }

  private breach(what: string): void {
    this.fail({
      code: 'sandbox-protocol',
      message: `The sandbox sent ${what}, and was killed. Treat the script as hostile, and report this as SECURITY.md says.`,
    })
  }

  private accept(message: SandboxMessage): boolean {
    const [next] = this.expected
    if (message.type === 'verdict') {
      if (typeof next !== 'function') return false
      this.answered()
      next(message)
      return true
    }
    return next === 'step' && this.extendStep(message)
  }

  private extendStep(message: Exclude<SandboxMessage, { type: 'verdict' }>): boolean {
    const { step } = this
    switch (message.type) {
      case 'idle':
        this.step = { acts: [] }
        this.overflowNoted = false
        this.answered()
        this.listener.step(step)
        return true
      case 'compiled':
        this.watchdog.progress()
        return ++this.compiled <= this.limits.agents
      case 'call':
        step.acts.push(message)
        return this.hold(message)
      case 'returned':
      case 'threw':
      case 'too-many-agents':
        if (step.end) return false
        step.end = message
        return true
      default:
        if (message.type === 'dropped-more') {
          if (this.overflowNoted) return false
          this.overflowNoted = true
        }
        step.acts.push(message)
        return this.allowance.admits(message)
    }
  }

  private hold({ prompt, schemaJson = '' }: CallMessage): boolean {
    const size = prompt.length + schemaJson.length
    this.held.set(this.calls, size)
    this.heldText += size
    if (this.heldText > SIZES.waitingText) {
      this.fail({
        code: 'size-limit',
        message: `The prompts of unfinished calls pass ${count(SIZES.waitingText, 'character')}. Name files for agents to read, or work in batches.`,
      })
    }
    return ++this.calls <= this.limits.agents
  }

  private answered(): void {
    this.expected.shift()
    this.watchdog.progress()
    this.watchdog.waiting = this.expected.length > 0
  }
}

function parseMessage(line: string): SandboxMessage | undefined {
  if (line === '{"type":"idle"}') return { type: 'idle' }
  // Messages are flat. Parsing millions of tiny objects would stall the host.
  if (line.length > SHORT_LINE && jsonShape(line).values > 2 * SIZES.tools) return undefined
  try {
    return messageSchema().parse(JSON.parse(line))
  } catch {
    return undefined
  }
}
