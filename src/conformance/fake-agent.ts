import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { CaseRun, Reply } from './case.js'
import type { Call, CallId, RunnerMessage } from './protocol.js'

const HEARTBEAT_MS = 50
const DEFAULT_REPLY: Reply = { repeat: 1, after: [], takesMs: 0, outputTokens: 0 }

interface OpenCall {
  call: Call
  reply: Reply
  held: boolean
  timers: NodeJS.Timeout[]
}

/** What the fake agent can do to the engine. */
interface EngineControls {
  send(message: RunnerMessage): void
  kill(): void
}

/** Plays every agent of one run, as the case's `agents` say, and keeps a record. */
export class FakeAgent {
  readonly calls: Call[] = []
  readonly cancelled: string[] = []
  peak = 0
  private readonly tries = new Map<string, number>()
  private readonly open = new Map<CallId, OpenCall>()

  /** `runNumber` counts a case's runs from 1. It is in the default answer, to tell a saved result from a fresh one. */
  constructor(
    private readonly replies: CaseRun['agents'],
    private readonly runNumber: number,
    private readonly engine: EngineControls,
  ) {}

  receive(call: Call): void {
    const earlier = this.tries.get(call.prompt) ?? 0
    const replies = this.replies[Object.hasOwn(this.replies, call.prompt) ? call.prompt : '*']
    const reply = replies?.[earlier] ?? replies?.at(-1) ?? DEFAULT_REPLY
    this.calls.push(call)
    this.tries.set(call.prompt, earlier + 1)
    this.open.set(call.id, { call, reply, held: true, timers: [] })
    this.peak = Math.max(this.peak, this.open.size)
    for (const each of this.open.values()) if (each.held && this.awaited(each).length === 0) this.release(each)
  }

  cancel(id: CallId): void {
    const prompt = this.open.get(id)?.call.prompt
    if (prompt !== undefined) this.cancelled.push(prompt)
    this.close(id)
  }

  /** Why the open calls have no answer, for when a run does not end. */
  describeWaits(): string[] {
    return [...this.open.values()].slice(0, 3).map((each) => {
      const gates = this.awaited(each).map((prompt) => JSON.stringify(prompt))
      const why = gates.length > 0 ? `waits for the call ${gates.join(' and ')}, which never came` : 'is still open'
      return `The call ${JSON.stringify(each.call.prompt.slice(0, 60))} ${why}.`
    })
  }

  dispose(): void {
    for (const id of this.open.keys()) this.close(id)
  }

  private awaited({ reply }: OpenCall): string[] {
    return reply.after.filter((prompt) => !this.tries.has(prompt))
  }

  private release(open: OpenCall): void {
    const { call, reply, timers } = open
    open.held = false
    if (reply.busy === 'tool') this.engine.send({ type: 'activity', id: call.id, kind: 'tool-start' })
    if (reply.busy === 'output') {
      timers.push(setInterval(() => this.engine.send({ type: 'activity', id: call.id, kind: 'output' }), HEARTBEAT_MS))
    }
    if (reply.takesMs === 0) this.act(open)
    else timers.push(setTimeout(() => this.act(open), reply.takesMs))
  }

  private act({ call, reply }: OpenCall): void {
    const { id } = call
    const { does, fail, outputTokens, retryAfterMs, costUsd } = reply
    if (reply.busy === 'tool') this.engine.send({ type: 'activity', id, kind: 'tool-end' })
    if (does === 'stop-run') this.engine.send({ type: 'stop' })
    if (does === 'stop-agent') this.engine.send({ type: 'stop-agent', id })
    if (does === 'kill-engine') this.engine.kill()
    if (does) return
    this.close(id)
    if (fail) this.engine.send({ type: 'fail', id, kind: fail, outputTokens, retryAfterMs })
    else this.engine.send({ type: 'answer', id, text: this.textOf(call, reply), outputTokens, costUsd })
  }

  private textOf(call: Call, { text, json, repeat, file, promptLength }: Reply): string {
    if (promptLength) return String(call.prompt.length)
    if (json !== undefined) return JSON.stringify(json)
    if (file === undefined) return (text ?? `${call.prompt}@${this.runNumber}`).repeat(repeat)
    const path = join(String(call.cwd), file)
    return existsSync(path) ? readFileSync(path, 'utf8') : `no ${file}`
  }

  private close(id: CallId): void {
    for (const timer of this.open.get(id)?.timers ?? []) clearTimeout(timer)
    this.open.delete(id)
  }
}
