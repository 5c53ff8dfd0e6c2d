// Guards against a sandbox that outlives its run or will not die. The host holds a pipe whose closing kills it, which
// also happens when the host is killed, and kills the whole process group if that fails.

import { type ChildProcess, spawn } from 'node:child_process'
import type { Socket } from 'node:net'
import type { ContainmentLayer } from '../contract/outcome.js'
import { confine, type SandboxSpec } from './confinement.js'

const KEPT_STDERR = 4096
const GRACE_MS = 200
const START_TIMEOUT_MS = 60_000

/** A sandbox's process and pipes. It knows nothing of what they carry. */
export class SandboxProcess {
  readonly layers: ContainmentLayer[]
  readonly input: Socket
  readonly output: Socket
  /** True once the process has written something, false if it ended first. */
  readonly started: Promise<boolean>
  /** The start of what it wrote to standard error, once it has gone. */
  readonly gone: Promise<string>
  alive = true
  private readonly child: ChildProcess
  private readonly lifeline: Socket

  constructor(spec: SandboxSpec) {
    const { command, env, layers } = confine(spec)
    const [program = '', ...args] = command
    this.layers = layers
    // Its own process group keeps Ctrl+C from it: the host decides when it ends.
    const detached = process.platform !== 'win32'
    this.child = spawn(program, args, {
      env,
      cwd: '/',
      detached,
      windowsHide: true,
      stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
    })
    let stderr = ''
    this.child.on('error', (error) => {
      stderr += error.message
    })
    // Node gives no pipes when it has run out of descriptors.
    if (!this.child.stdio?.[3]) throw new Error('there are too many open files')
    const [input, output, errors, lifeline] = this.pipes() as [Socket, Socket, Socket, Socket]
    this.input = input
    this.output = output
    this.lifeline = lifeline
    // A broken pipe means that the process has gone, which `gone` reports.
    for (const pipe of this.pipes()) pipe.on('error', () => {})
    errors.on('data', (chunk: Buffer) => {
      if (stderr.length < KEPT_STDERR) stderr += chunk.toString('utf8', 0, KEPT_STDERR)
    })
    lifeline.resume()
    output.once('end', () => this.kill())
    this.gone = new Promise((resolve) => {
      this.child.once('close', () => resolve(stderr))
    })
    this.started = new Promise((resolve) => {
      const timer = setTimeout(() => this.kill(), START_TIMEOUT_MS).unref()
      const settle = (started: boolean): void => {
        clearTimeout(timer)
        resolve(started)
      }
      // The pipe flows from here on, so that the death of a spare is seen.
      output.once('data', () => settle(true))
      void this.gone.then(() => settle(false))
    })
  }

  get pid(): number | undefined {
    return this.child.pid
  }

  /** Whether it keeps the host's event loop going. */
  hold(held: boolean): void {
    // Under Bun a child's input has neither method, and holds nothing.
    for (const handle of [this.child, ...this.pipes()]) held ? handle.ref?.() : handle.unref?.()
  }

  /** Lets an idle sandbox leave by itself, so that each process is reaped by its parent. */
  close(): void {
    this.input.end()
    this.after(GRACE_MS, () => this.kill())
  }

  kill(): void {
    if (!this.alive) return
    this.alive = false
    this.lifeline.destroy()
    this.input.destroy()
    this.output.destroy()
    if (process.platform === 'win32') this.child.kill('SIGKILL')
    // A process that was taken over may have stopped its supervisor, or left children with the pipes.
    this.after(10 * GRACE_MS, () => {
      this.killGroup()
      for (const pipe of this.pipes()) pipe.destroy()
    })
  }

  private killGroup(): void {
    try {
      process.kill(-(this.pid as number), 'SIGKILL')
    } catch {
      // The group is empty already.
    }
  }

  private after(ms: number, action: () => void): void {
    const timer = setTimeout(action, ms).unref()
    void this.gone.then(() => clearTimeout(timer))
  }

  private pipes(): Socket[] {
    return this.child.stdio as unknown as Socket[]
  }
}
