import { createServer, type Socket } from 'node:net'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import type { RunEvent } from '../../contract/events.js'
import type { PermissionQuestion } from '../../run/options.js'
import type { Answer } from '../../run/permissions.js'
import { safeJson } from '../output.js'
import { claimAddress, releaseAddress } from './address.js'
import { type Control, liveRequestSchema, type Request } from './protocol.js'

/** How long the end of a run waits for a watcher that has stopped reading. It finds the rest in the journal. */
const FAREWELL_MS = 1000

/** Lets other processes of this user follow and steer one attempt of a run. */
export class ControlServer {
  /** For watchers who come late. */
  private readonly history: RunEvent[] = []
  /** Each with its place in the history, so that a slow one costs no memory. */
  private readonly watchers = new Map<Socket, number>()
  private readonly sockets = new Set<Socket>()
  private readonly server = createServer((socket) => this.serve(socket))
  private readonly address: string
  private closing = false

  constructor(
    private readonly runDir: string,
    private readonly desk: PermissionDesk,
    private readonly control: (control: Control) => boolean,
    onFault: (error: Error) => void,
  ) {
    this.address = claimAddress(runDir)
    this.server.on('error', onFault).listen(this.address)
  }

  publish(event: RunEvent): void {
    const passing = event.type === 'try-progress'
    if (!passing) this.history.push(event)
    for (const [socket, sent] of this.watchers) {
      if (!passing) this.catchUp(socket)
      else if (sent === this.history.length && !socket.writableNeedDrain) socket.write(`${safeJson(event)}\n`)
    }
  }

  /** Call it once the journal is complete: the end of the stream tells `wait` to read it. */
  async close(): Promise<void> {
    this.closing = true
    const closed = new Promise((resolve) => this.server.close(resolve))
    for (const socket of this.watchers.keys()) this.catchUp(socket)
    await Promise.race([closed, sleep(FAREWELL_MS, undefined, { ref: false })])
    for (const socket of this.sockets) socket.destroy()
    releaseAddress(this.runDir, this.address)
  }

  private serve(socket: Socket): void {
    this.sockets.add(socket)
    socket.on('close', () => {
      this.sockets.delete(socket)
      this.watchers.delete(socket)
    })
    createInterface({ input: socket })
      .on('error', () => socket.destroy())
      .once('line', (line) => this.answer(socket, parseRequest(line)))
    socket.on('error', () => {})
  }

  private answer(socket: Socket, request: Request | undefined): void {
    if (request?.type !== 'watch') {
      socket.end(`${request !== undefined && this.control(request)}\n`)
      return
    }
    if (request.attending) socket.on('close', this.desk.attend())
    this.watchers.set(socket, 0)
    socket.on('drain', () => this.catchUp(socket))
    this.catchUp(socket)
  }

  private catchUp(socket: Socket): void {
    let sent = this.watchers.get(socket)
    if (sent === undefined || !socket.writable) return
    while (sent < this.history.length && !socket.writableNeedDrain) socket.write(`${safeJson(this.history[sent++])}\n`)
    this.watchers.set(socket, sent)
    if (this.closing && sent === this.history.length) socket.end()
  }
}

function parseRequest(line: string): Request | undefined {
  try {
    return liveRequestSchema.parse(JSON.parse(line))
  } catch {
    return undefined
  }
}

/** Holds agents' permission requests while a person is there to answer, and denies them when nobody is. */
export class PermissionDesk {
  private attendants = 0
  private readonly waiting = new Map<number, (allowed: Answer) => void>()

  ask({ permissionId }: PermissionQuestion, { signal }: { signal: AbortSignal }): Answer | Promise<Answer> {
    if (this.attendants === 0 || signal.aborted) return false
    return new Promise((resolve) => {
      const withdraw = (): boolean => this.answer(permissionId, false)
      signal.addEventListener('abort', withdraw)
      this.waiting.set(permissionId, (allowed) => {
        signal.removeEventListener('abort', withdraw)
        resolve(allowed)
      })
    })
  }

  /** False if the request has already been answered. */
  answer(permissionId: number, allowed: Answer): boolean {
    this.waiting.get(permissionId)?.(allowed)
    return this.waiting.delete(permissionId)
  }

  /** Counts one person as present, until the returned function is called. */
  attend(): () => void {
    this.attendants++
    return () => {
      if (--this.attendants > 0) return
      for (const permissionId of [...this.waiting.keys()]) this.answer(permissionId, false)
    }
  }
}
