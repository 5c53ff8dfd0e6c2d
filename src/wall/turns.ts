// A mutex across the processes of one machine. On Linux it is an abstract socket and on macOS a lock on a file: the
// kernel lets go of either when its holder dies, so none is ever stale.
import { createHash } from 'node:crypto'
import { closeSync, constants, openSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'

type Release = () => void

const O_EXLOCK = 0x20
const queues = new Map<string, Promise<unknown>>()

async function tryToTake(name: string): Promise<Release | undefined> {
  try {
    if (process.platform === 'darwin') {
      const fd = openSync(join(tmpdir(), name), constants.O_CREAT | constants.O_NONBLOCK | O_EXLOCK, 0o600)
      return () => closeSync(fd)
    }
    const server = createServer((socket) => socket.destroy()).unref()
    await new Promise<void>((resolve, reject) =>
      server.on('error', reject).listen({ path: `\0${name}`, exclusive: true }, resolve),
    )
    return () => void server.close()
  } catch (error) {
    if (/^(EADDRINUSE|EAGAIN)$/.test((error as NodeJS.ErrnoException).code ?? '')) return undefined
    throw error
  }
}

/** Runs `work` when no other holds `key`. Aborting ends the wait, and not the work. */
export async function inTurn<T>(key: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  signal.throwIfAborted()
  const name = `cordon-${process.getuid?.()}-${createHash('sha256').update(key).digest('hex').slice(0, 32)}`
  const before = queues.get(name)
  let leave = (): void => {}
  const left = new Promise<void>((resolve) => {
    leave = resolve
  })
  const mine: Promise<unknown> = Promise.all([before, left]).then(
    () => queues.get(name) === mine && queues.delete(name),
  )
  queues.set(name, mine)
  let release: Release | undefined
  try {
    signal.addEventListener('abort', leave)
    await Promise.race([before, left])
    signal.removeEventListener('abort', leave)
    for (;;) {
      signal.throwIfAborted()
      release = await tryToTake(name)
      if (release) return await work()
      await setTimeout(2 + Math.random() * 10)
    }
  } finally {
    release?.()
    // Another process gets its chance before this one's next in line.
    if (queues.get(name) === mine) leave()
    else void setTimeout(4).then(leave)
  }
}
