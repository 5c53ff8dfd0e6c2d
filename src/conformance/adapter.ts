import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import * as z from 'zod'
import { findPrograms } from '../common/programs.js'
import { clip, messageOf } from '../common/text.js'
import { jsonLines } from '../process/output.js'
import { type AgentProcess, startProcess } from '../process/start.js'
import { type AdapterMessage, adapterMessage, type RunnerMessage } from './protocol.js'

/** How to start an adapter, and what it may use. */
export interface EngineOptions {
  /** A command line for the shell, or a program and its arguments. */
  command: string | [program: string, ...args: string[]]
  /** For the greeting, and for each run of a case. */
  timeoutMs: number
  /** For the adapter and all that it starts. */
  memoryMb: number
  /** Aborting ends the adapter. */
  signal?: AbortSignal
  /** Sees each message, before it is judged. */
  trace?(from: 'runner' | 'adapter', message: unknown): void
}

/** Unlike the usual defaults, so that a zone or locale that shows through to a script is seen on any machine. */
const FAR_AWAY = { TZ: 'Asia/Kathmandu', LC_ALL: 'de_DE.UTF-8' }

/** The engine hung, died or broke the protocol. It fails the case in hand, and never the suite. */
export class EngineFault extends Error {}

/** One adapter process. After a fault it is of no more use. */
export class Adapter {
  private readonly process: AgentProcess
  private readonly lines: AsyncGenerator<unknown, void>
  private heard = false

  constructor(private readonly options: EngineOptions) {
    const shell = typeof options.command === 'string'
    const [program = '', ...args] = [options.command].flat()
    const env = { ...process.env, ...FAR_AWAY }
    // An engine may be built on Cordon's own command line, which refuses to run for an agent.
    const { signal } = options
    this.process = startProcess(program, args, { cwd: process.cwd(), env, shell, signal, isAgent: false })
    this.lines = jsonLines(this.process.stdout)
  }

  send(message: RunnerMessage): void {
    this.options.trace?.('runner', message)
    this.process.stdin.write(`${JSON.stringify(message)}\n`)
  }

  /** Hands each message to `handle` until that returns a value, within the caps. `awaited` names that value in a fault. */
  async listen<Value>(awaited: string, handle: (message: AdapterMessage) => Value | undefined): Promise<Value> {
    const { timeoutMs, memoryMb } = this.options
    let giveUp: (fault: EngineFault) => void = () => {}
    const overCap = new Promise<never>((_, reject) => {
      giveUp = reject
    })
    const fix = this.heard ? '' : ' An adapter must write each message as one line of JSON, and flush it.'
    const late = `The engine sent no ${awaited} within ${timeoutMs / 1000} s.${fix}`
    const timer = setTimeout(() => giveUp(new EngineFault(late)), timeoutMs)
    const unwatch = watchMemory(this.process.pid, memoryMb, () => {
      giveUp(new EngineFault(`The engine took more than ${memoryMb} MB of memory.`))
    })
    const read = async (): Promise<Value> => {
      for (;;) {
        const value = handle(await this.next(awaited))
        if (value !== undefined) return value
      }
    }
    try {
      return await Promise.race([read(), overCap])
    } finally {
      clearTimeout(timer)
      unwatch()
    }
  }

  /** Ends the engine as a crash would, with no chance to tidy up. */
  kill(): void {
    const { pid } = this.process
    try {
      if (pid !== undefined) process.kill(-pid, 'SIGKILL')
    } catch {
      // It has gone already, or this is Windows, where `close` is as abrupt.
    }
  }

  /** Resolves once the adapter and all that it started are gone. */
  async close(): Promise<void> {
    this.process.stdin.end()
    await this.process.end()
  }

  private async next(awaited: string): Promise<AdapterMessage> {
    const { done, value } = await this.lines.next().catch((error: unknown) => {
      throw new EngineFault(`The engine's output could not be read. ${messageOf(error).replace('The agent', 'It')}`)
    })
    if (done) throw new EngineFault(`The engine sent no ${awaited}, and ${(await this.process.exited).summary}`)
    this.heard = true
    this.options.trace?.('adapter', value)
    const message = adapterMessage.safeParse(value)
    if (message.success) return message.data
    const faults = z.prettifyError(message.error).replace(/\s+/g, ' ')
    throw new EngineFault(`The adapter sent a message that the protocol does not have: ${clip(faults, 300)}`)
  }
}

const SAMPLE_MS = 500

/** The resident memory of a process and all that descend from it, in MB. */
async function treeMemoryMb(ps: string, root: number): Promise<number> {
  const { stdout } = await promisify(execFile)(ps, ['-A', '-o', 'pid=', '-o', 'ppid=', '-o', 'rss='], {
    maxBuffer: Number.POSITIVE_INFINITY,
  })
  const table = stdout.split('\n').map((row) => row.trim().split(/\s+/).map(Number))
  const tree = new Set([root])
  // A Set's iterator also visits what is added on the way.
  for (const member of tree) for (const [pid = 0, parent] of table) if (parent === member) tree.add(pid)
  return table.reduce((sum, [pid = 0, , kib = 0]) => (tree.has(pid) ? sum + kib : sum), 0) / 1024
}

/** The `ps` that the memory cap reads from. Without one there is no cap. */
export function findPs(): string | undefined {
  return process.platform === 'win32' ? undefined : findPrograms('ps', process.cwd())[0]
}

/** Calls `onOver` whenever the tree at `root` is seen above `capMb`, until the returned function is called. */
function watchMemory(root: number | undefined, capMb: number, onOver: () => void): () => void {
  const ps = findPs()
  if (ps === undefined || root === undefined) return () => {}
  const timer = setInterval(async () => {
    // A sample that fails, as when the machine is out of processes, is only a sample missed.
    if ((await treeMemoryMb(ps, root).catch(() => 0)) > capMb) onOver()
  }, SAMPLE_MS)
  return () => clearInterval(timer)
}
