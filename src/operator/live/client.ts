import { once } from 'node:events'
import { connect, type Socket } from 'node:net'
import { basename } from 'node:path'
import { createInterface } from 'node:readline'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { cordonError } from '../../contract/errors.js'
import type { RunEvent } from '../../contract/events.js'
import { liveOwner } from '../../journal/lock.js'
import { foldRun } from '../../journal/read.js'
import { findAddress, releaseAddress } from './address.js'
import type { Control, Request } from './protocol.js'
import { eventShortener } from './shorten-events.js'

const POLL_MS = 250
/** A run takes its folder a moment before it listens. */
const CONNECT_TRIES = 12
const REPLY_MS = 30_000

async function open(runDir: string, request: Request): Promise<Socket | undefined> {
  const address = findAddress(runDir)
  if (address === undefined) return undefined
  const socket = connect(address).on('error', () => {})
  try {
    await once(socket, 'connect')
  } catch {
    return undefined
  }
  socket.write(`${JSON.stringify(request)}\n`)
  return socket
}

/** Does one thing to a live run, and says whether it applied. */
export async function sendControl(runDir: string, control: Control): Promise<boolean> {
  const run = basename(runDir)
  for (let tries = 0; tries < CONNECT_TRIES; tries++) {
    if (!liveOwner(runDir)) {
      throw cordonError('run-not-live', `Run ${run} is not running. \`cordon show ${run}\` tells how it ended.`)
    }
    const socket = await open(runDir, control)
    if (socket) {
      socket.setTimeout(REPLY_MS, () => socket.destroy())
      const reply = await text(socket).catch(() => '')
      if (reply !== '') return reply === 'true\n'
      break
    }
    await sleep(POLL_MS)
  }
  throw cordonError(
    'run-unreachable',
    `Run ${run} does not answer. It is suspended, or belongs to another program: steer it from there.`,
  )
}

async function* eventsFrom(socket: Socket): AsyncGenerator<RunEvent> {
  try {
    for await (const line of createInterface({ input: socket })) yield JSON.parse(line)
  } catch {
    // The run was killed, perhaps in the middle of a line. The journal has whatever is missing.
  } finally {
    socket.destroy()
  }
}

async function latestAttempt(runDir: string): Promise<RunEvent[]> {
  const latest = await foldRun(runDir, () => {
    const events: RunEvent[] = []
    const shorten = eventShortener()
    const apply = (event: RunEvent): void => {
      const short = shorten(event)
      if (short) events.push(short)
    }
    return { events, apply }
  })
  return latest?.events ?? []
}

/**
 * The events of a run's latest attempt, shortened, from its start until it is over. They come from its socket,
 * or from its journal when it has none. A run that was killed ends without `run-ended`.
 */
export async function* followRun(runDir: string, attending: boolean): AsyncGenerator<RunEvent> {
  let last: RunEvent | undefined
  for (;;) {
    const began = performance.now()
    const address = findAddress(runDir)
    const live = liveOwner(runDir) !== undefined
    const socket = await open(runDir, { type: 'watch', attending })
    if (!live && !socket) releaseAddress(runDir, address)
    for await (const event of socket ? eventsFrom(socket) : await latestAttempt(runDir)) {
      // Progress has no number of its own, and is never sent twice.
      if (last && event.seq <= last.seq && event.type !== 'try-progress') continue
      last = event
      yield event
    }
    if (last?.type === 'run-ended' || !(live || socket)) return
    // Each look reads the whole journal, so a long one is read less often.
    await sleep(socket ? POLL_MS : Math.max(POLL_MS, (performance.now() - began) * 4))
  }
}
