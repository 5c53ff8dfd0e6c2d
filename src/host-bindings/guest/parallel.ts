import { isArray, TypeError } from '../../sandbox/guards/intrinsics.js'
import { note, warnOfExtra } from './outbox.js'
import { copyItems, fillSlots } from './slots.js'
import { cut, describe, kindOf } from './text.js'

const FORM = "Write parallel(items.map(item => () => agent('…')))."

export async function parallel(given: unknown, ...extra: unknown[]): Promise<unknown[]> {
  if (!isArray(given))
    throw new TypeError(`parallel() takes an array of functions, and was given ${kindOf(given)}. ${FORM}`)
  warnOfExtra('parallel', 'an array of functions', extra)
  const thunks = copyItems('parallel', given)
  for (let index = 0; index < thunks.length; index++) {
    if (typeof thunks[index] !== 'function') {
      throw new TypeError(
        `parallel() takes an array of functions, and item ${index} is ${kindOf(thunks[index])}. ${FORM}`,
      )
    }
  }
  return await fillSlots(thunks.length, async (index, fill) => {
    const thunk = thunks[index] as () => unknown
    try {
      fill(await thunk())
    } catch (error) {
      note({ type: 'thunk-threw', index, message: cut(describe(error)) })
      fill(null)
    }
  })
}
