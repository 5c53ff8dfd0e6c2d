import { isArray, TypeError } from '../../sandbox/guards/intrinsics.js'
import { note } from './outbox.js'
import { copyItems, fillSlots } from './slots.js'
import { cut, describe, kindOf } from './text.js'

type Stage = (previous: unknown, item: unknown, index: number) => unknown

const FORM = 'Write pipeline(items, (previous, item, index) => …, …).'

export async function pipeline(given: unknown, ...stages: unknown[]): Promise<unknown[]> {
  if (!isArray(given))
    throw new TypeError(`pipeline() takes an array of items first, and was given ${kindOf(given)}. ${FORM}`)
  const items = copyItems('pipeline', given)
  for (let at = 0; at < stages.length; at++) {
    if (typeof stages[at] !== 'function')
      throw new TypeError(`pipeline() takes functions as stages, and stage ${at} is ${kindOf(stages[at])}. ${FORM}`)
  }
  return await fillSlots(items.length, async (index, fill) => {
    const item = items[index]
    let value = item
    let stage = 0
    try {
      for (; stage < stages.length && value !== null; stage++) {
        const run = stages[stage] as Stage
        value = await run(value, item, index)
      }
      if (item === null) note({ type: 'item-dropped', index, stage, cause: 'null-item', message: 'The item was null.' })
      else if (value === null)
        note({ type: 'item-dropped', index, stage: stage - 1, cause: 'null-result', message: 'The stage gave null.' })
    } catch (error) {
      value = null
      note({ type: 'item-dropped', index, stage, cause: 'threw', message: cut(describe(error)) })
    }
    fill(value)
  })
}
