// The program in the script's isolate: the guards, the four bindings, and the `GuestApi` that the process drives. The
// bindings are plain code of that isolate, so a script that takes them apart finds nothing of the host's.

import { SIZES } from '../../common/sizes.js'
import { parse, setPrototypeOf, sliceText, stringify } from '../../sandbox/guards/intrinsics.js'
import { lockDown } from '../../sandbox/guards/lock-down.js'
import { ALLOCATION_FAILED } from '../../sandbox/guards/resizable-buffers.js'
import { shieldRejections } from '../../sandbox/guards/unhandled-rejections.js'
import type { GuestApi } from '../../sandbox/process/programs.js'
import * as calls from './agent.js'
import { parallel, pipeline } from './fan-out.js'
import * as outbox from './outbox.js'
import { argsFrom, state } from './state.js'
import { runMainScript, type Wrapper, wrappers } from './sugar.js'
import { cut, describe, framesOf } from './text.js'

const OUT_OF_MEMORY = `RangeError: ${ALLOCATION_FAILED}`

function fail(error: unknown, lead = ''): void {
  const advice = typeof error === 'string' ? ' (A thrown string has no position. Throw an Error to see its line.)' : ''
  const message = cut(lead + describe(error) + advice)
  const code = sliceText(message, 0, OUT_OF_MEMORY.length) === OUT_OF_MEMORY ? 'memory-limit' : 'script-error'
  outbox.end({ type: 'threw', code, message, stack: framesOf(error) })
}

function finish(result: unknown): void {
  let json: string
  try {
    json = stringify(result) ?? 'null'
  } catch (error) {
    fail(error, 'The script returned a value that is not JSON. ')
    return
  }
  if (json.length <= SIZES.result) outbox.end({ type: 'returned', json })
  else
    outbox.end({
      type: 'threw',
      code: 'size-limit',
      message: `The result is longer than ${SIZES.result} characters of JSON. Return less.`,
      stack: '',
    })
}

async function run(args: unknown): Promise<void> {
  try {
    finish(await runMainScript(args))
  } catch (error) {
    fail(error)
  }
}

lockDown()

export const link: GuestApi['link'] = (wrapper) => {
  wrappers[wrappers.length] = wrapper as Wrapper
}

export const start: GuestApi['start'] = (settingJson) => {
  shieldRejections()
  state.setting = setPrototypeOf(parse(settingJson), null)
  setPrototypeOf(state.setting.children, null)
  const args = argsFrom(state.setting.argsJson)
  state.setting.argsJson = undefined
  Object.assign(globalThis, { agent: calls.agent, parallel, pipeline, args })
  void run(args)
}

export const settle: GuestApi['settle'] = (id, json, throws, outputTokens) => {
  // The end may not have left yet, and nothing must keep it back.
  if (outbox.hasEnded()) return
  shieldRejections()
  calls.settle(id, json, throws, outputTokens)
}

export const judgeSchema: GuestApi['judgeSchema'] = (schemaJson, problem) => {
  shieldRejections()
  calls.judgeSchema(schemaJson, problem)
}

export const take: GuestApi['take'] = () => (calls.uncheckedSchema() === undefined ? outbox.take() : undefined)

export { uncheckedSchema } from './agent.js'
