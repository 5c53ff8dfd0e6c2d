// `parallel` and `pipeline`. They guard against a script that changes an array or a built-in while they work, by
// copying the items and using no method that it could replace. Each `null` that they make is reported, so that
// `filter(Boolean)` hides no failure.

import { bareList, isArray, Promise, RangeError, setPrototypeOf, TypeError } from '../../sandbox/guards/intrinsics.js'
import { note, warnOfExtra } from './outbox.js'
import { state } from './state.js'
import { cut, describe, kindOf } from './text.js'

const arrayPrototype = Array.prototype

/** A copy of the script's array, so that what was checked is what runs. */
function copyItems(binding: string, items: unknown[]): unknown[] {
  // A proxy's length can be anything, and differ each time.
  const size = +items.length
  const { maxItems } = state.setting
  if (size > maxItems)
    throw new RangeError(`${binding}() takes up to ${maxItems} items, and was given ${size}. Work in batches.`)
  const copy = bareList<unknown>()
  for (let at = 0; at < size; at++) copy[at] = items[at]
  return copy
}

/** Starts a task for each slot, and resolves once all have called `fill`. It uses no method that a script could replace. */
function fillSlots(size: number, task: (index: number, fill: (value: unknown) => void) => void): Promise<unknown[]> {
  return new Promise((resolve) => {
    const slots = bareList<unknown>()
    let empty = size
    if (size === 0) resolve([])
    for (let index = 0; index < size; index++) slots[index] = null
    for (let index = 0; index < size; index++) {
      task(index, (value) => {
        slots[index] = value
        if (--empty === 0) resolve(setPrototypeOf(slots, arrayPrototype))
      })
    }
  })
}

const PARALLEL_FORM = "Write parallel(items.map(item => () => agent('…')))."

export async function parallel(given: unknown, ...extra: unknown[]): Promise<unknown[]> {
  if (!isArray(given))
    throw new TypeError(`parallel() takes an array of functions, and was given ${kindOf(given)}. ${PARALLEL_FORM}`)
  warnOfExtra('parallel', 'an array of functions', extra)
  const thunks = copyItems('parallel', given)
  for (let index = 0; index < thunks.length; index++) {
    if (typeof thunks[index] !== 'function') {
      throw new TypeError(
        `parallel() takes an array of functions, and item ${index} is ${kindOf(thunks[index])}. ${PARALLEL_FORM}`,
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

type Stage = (previous: unknown, item: unknown, index: number) => unknown

const PIPELINE_FORM = 'Write pipeline(items, (previous, item, index) => …, …).'

export async function pipeline(given: unknown, ...stages: unknown[]): Promise<unknown[]> {
  if (!isArray(given))
    throw new TypeError(`pipeline() takes an array of items first, and was given ${kindOf(given)}. ${PIPELINE_FORM}`)
  const items = copyItems('pipeline', given)
  for (let at = 0; at < stages.length; at++) {
    if (typeof stages[at] !== 'function')
      throw new TypeError(
        `pipeline() takes functions as stages, and stage ${at} is ${kindOf(stages[at])}. ${PIPELINE_FORM}`,
      )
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
