// `agent()`. It guards against a script that passes its cap on agents and catches the error: such a call ends the run
// and never settles. A call is only a message to the host, which checks it again.

import { bareList, bareRecord, Error, Promise, parse, plant } from '../../sandbox/guards/intrinsics.js'
import { readCall } from './agent-options.js'
import { end, hasEnded, type Parcel, post, warnOfExtra } from './outbox.js'
import { state } from './state.js'
import { framesOf } from './text.js'

interface Waiter {
  resolve(value: unknown): void
  reject(error: unknown): void
  /** Where the script made the call, which is where a later failure is reported. */
  site: Error
}

/** How far past the cap calls are counted, to tell the operator how many the script wants. */
const COUNTED_PAST_CAP = 20_000

/** By id. A call gets its id as it leaves for the host, so one that throws first has no place in the order. */
const waiters = bareList<Waiter | undefined>()
/** By a schema's JSON: `true` once it has passed, and until then the calls that wait on its verdict. */
const schemas = bareRecord<true | { parcel: Parcel; waiter: Waiter }[]>()
const unchecked = bareList<string>()
let judged = 0
let calls = 0
const overflow = { type: 'too-many-agents' as const, wanted: 0 }

function fail({ reject, site }: Waiter, message: string): void {
  const error = new Error(message)
  plant(error, 'stack', `Error: ${message}${framesOf(site)}`)
  reject(error)
}

function awaitVerdict(schemaJson: string, parcel: Parcel, waiter: Waiter): void {
  let waiting = schemas[schemaJson]
  if (waiting === true) return
  if (waiting === undefined) {
    waiting = schemas[schemaJson] = bareList()
    unchecked[unchecked.length] = schemaJson
  }
  waiting[waiting.length] = { parcel, waiter }
}

export function agent(prompt: unknown, options?: unknown, ...extra: unknown[]): Promise<unknown> {
  // The run has its end already, but that cannot leave while a loop that never waits goes on.
  if (calls - state.setting.maxAgents >= COUNTED_PAST_CAP) throw new Error('agent(): the run has passed its cap.')
  return new Promise((resolve, reject) => {
    const call = readCall(prompt, options)
    warnOfExtra('agent', 'a prompt and options', extra)
    if (++calls > state.setting.maxAgents) {
      // The promise never settles, so there is nothing to catch. The count goes on, to tell the operator.
      overflow.wanted = calls
      end(overflow)
    }
    if (hasEnded()) return
    const waiter = { resolve, reject, site: new Error() }
    const parcel = post(call, () => {
      waiters[waiters.length] = waiter
    })
    if (call.schemaJson !== undefined) awaitVerdict(call.schemaJson, parcel, waiter)
  })
}

export function uncheckedSchema(): string | undefined {
  return overflow.wanted > 0 ? undefined : unchecked[judged]
}

export function judgeSchema(schemaJson: string, problem: string | undefined): void {
  const waiting = schemas[schemaJson] as { parcel: Parcel; waiter: Waiter }[]
  unchecked[judged++] = ''
  schemas[schemaJson] = problem === undefined ? true : undefined
  if (problem === undefined) return
  for (let at = 0; at < waiting.length; at++) {
    const { parcel, waiter } = waiting[at] as (typeof waiting)[number]
    parcel.message = undefined
    calls--
    fail(waiter, `agent(): ${problem}`)
  }
}

export function settle(id: number, json: string, throws: boolean, outputTokens: number): void {
  const waiter = waiters[id] as Waiter
  waiters[id] = undefined
  state.outputTokens += outputTokens
  if (throws) fail(waiter, parse(json))
  else waiter.resolve(parse(json))
}
