// What the script has to tell the host. Nothing here can run script code, whatever the script has replaced, so it
// cannot forge a message or hold back its own end.

import { NoteAllowance } from '../../sandbox/allowance.js'
import { bareList, bareRecord, setPrototypeOf, stringify } from '../../sandbox/guards/intrinsics.js'
import { IDLE_LINE } from '../../sandbox/process/programs.js'
import type { CallMessage, EndMessage, NoteMessage } from '../../sandbox/protocol.js'
import { cut, describe } from './text.js'

type Message = CallMessage | NoteMessage | EndMessage

/** A message is put into JSON only as it is taken, so that a fan-out's prompts are never all copied at once. */
export interface Parcel {
  message: Message | undefined
  taken: (() => void) | undefined
}

const CHUNK = 16 * 1024
const allowance = new NoteAllowance()
const warned = bareRecord<true>()
const unlisted = { thunks: 0, items: 0 }
let parcels = bareList<Parcel | undefined>()
let next = 0
let ended = false

// A message holds only primitives and bare lists. Once it is bare too, `stringify` finds no `toJSON` of the script's.
function encode(message: Message): string {
  return `${stringify(setPrototypeOf(message, null))}\n`
}

export function post(message: Message, taken?: () => void): Parcel {
  const parcel = { message, taken }
  if (!ended) parcels[parcels.length] = parcel
  return parcel
}

export function note(message: NoteMessage): void {
  if (ended) return
  if (allowance.admits(message)) post(message)
  else if (message.type === 'thunk-threw') unlisted.thunks++
  else if (message.type === 'item-dropped') unlisted.items++
  else if (message.type !== 'warning') warn('The script has logged all that it may. Later lines are dropped.')
}

export function warn(text: string): void {
  const message = cut(text)
  if (warned[message]) return
  warned[message] = true
  note({ type: 'warning', message })
}

/** `extra` is what a binding was given past its last parameter. */
export function warnOfExtra(binding: string, takes: string, extra: unknown[]): void {
  for (let at = 0; at < extra.length; at++) {
    const value = extra[at]
    if (value === undefined) continue
    const shown = typeof value === 'function' ? 'a function, which is never called' : cut(describe(value), 80)
    warn(`${binding}() takes only ${takes}, and ignores what follows: ${shown}.`)
    return
  }
}

/** The first end is the run's. Nothing that the script does after it is sent. */
export function end(message: EndMessage): void {
  post(message)
  ended = true
}

export function hasEnded(): boolean {
  return ended
}

export function take(): string {
  let lines = ''
  for (; next < parcels.length && lines.length < CHUNK; next++) {
    const { message, taken } = parcels[next] as Parcel
    parcels[next] = undefined
    if (message === undefined) continue
    lines += encode(message)
    if (taken) taken()
  }
  if (next < parcels.length) return lines
  if (next > 0) parcels = bareList()
  next = 0
  if (unlisted.thunks + unlisted.items > 0) {
    lines += encode({ type: 'dropped-more', thunks: unlisted.thunks, items: unlisted.items })
    unlisted.thunks = unlisted.items = 0
  }
  return lines + IDLE_LINE
}
