// What `parallel` and `pipeline` share.
import { bareList, Promise, RangeError, setPrototypeOf } from '../../sandbox/guards/intrinsics.js'
import { state } from './state.js'

const arrayPrototype = Array.prototype

/** A copy of the script's array, so that what was checked is what runs. */
export function copyItems(binding: string, items: unknown[]): unknown[] {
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
export function fillSlots(
  size: number,
  task: (index: number, fill: (value: unknown) => void) => void,
): Promise<unknown[]> {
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
