// What the machine can run out of. Such a fault says nothing about the agent that met it.
import { readdirSync, readFileSync } from 'node:fs'

export type Resource = 'file descriptors' | 'processes' | 'disk space'

// By words and not by code, because the fault often comes as the last line that a shell or an agent's program wrote.
const SIGNS: [Resource, RegExp][] = [
  ['disk space', /\b(ENOSPC|EDQUOT)\b|no space left on device|disk quota exceeded/i],
  ['file descriptors', /\b(EMFILE|ENFILE)\b|too many open files/i],
  [
    'processes',
    /\bspawn\b.*\b(EAGAIN|ENOMEM)\b|\b(cannot|can't|unable to) fork|\b(v?fork|clone|pthread_create|thread|namespace)\b.*resource temporarily unavailable|uv_thread_create|can't start new thread/i,
  ],
]

/** What a fault's message says the machine is short of, if anything. */
export function shortageIn(message: string): Resource | undefined {
  const bounded = message.slice(0, 2000)
  return SIGNS.find(([, sign]) => sign.test(bounded))?.[0]
}

/** For a start that gave no process. Node tells the reason only later, and the caller must know now. */
export function shortageError(what: string): Error {
  const cause = freeDescriptors() < 16 ? 'too many open files' : 'cannot fork'
  return new Error(`${what} could not be started: ${cause}.`)
}

/** How many more descriptors this process may open. Only Linux tells. */
export function freeDescriptors(): number {
  try {
    const limit = /^Max open files +(\d+)/m.exec(readFileSync('/proc/self/limits', 'latin1'))?.[1]
    return limit === undefined ? Infinity : Number(limit) - readdirSync('/proc/self/fd').length
  } catch (error) {
    return shortageIn(String(error)) ? 0 : Infinity
  }
}
