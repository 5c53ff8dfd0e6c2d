// A mutex across the processes of one machine. It is an abstract socket, which the kernel closes when its holder dies,
// so it is never stale.

import { createServer } from 'node:net'
import { setTimeout } from 'node:timers/promises'
import { sha256Of } from '../common/digest.js'

type Release = () => void

const queues = new Map<string, Promise<unknown>>()

async function tryToTake(name: string): Promise<Release | undefined> {
  try {
    const server = createServer((socket) => socket.destroy()).unref()
    await new Promise<void>((resolve, reject) =>
      server.on('error', reject).listen({ path: `\0${name}`, exclusive: true }, resolve),
    )
    return () => void server.close()
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') return undefined
    throw error
  }
}

/** Runs `work` when no other holds `key`. Aborting ends the wait, and not the work. */
export async function inTurn<T>(key: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  signal.throwIfAborted()
  const name = `cordon-${process.getuid?.()}-${sha256Of(key).slice(0, 32)}`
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
