import { fault } from './fault.mjs'

function checkSize(items) {
  if (items.length > (fault('item-limit-off-by-one') ? 4095 : 4096)) throw new RangeError('Too many items.')
}

async function orNull(work) {
  try {
    return await work()
  } catch (error) {
    if (fault('throw-escapes')) throw error
    return null
  }
}

export async function parallel(thunks) {
  checkSize(thunks)
  const finished = []
  const start = async (thunk) => {
    const value = await orNull(thunk)
    finished.push(value)
    return value
  }
  if (fault('thunks-in-turn')) {
    for (const thunk of thunks) await start(thunk)
    return finished
  }
  const slots = await Promise.all(thunks.map(start))
  if (fault('finishing-order')) return finished
  return fault('nulls-close-up') ? slots.filter((value) => value !== null) : slots
}

export async function pipeline(items, ...stages) {
  checkSize(items)
  let rows = items.map(async (item) => item)
  for (const stage of stages) {
    if (fault('barrier')) await Promise.all(rows)
    rows = rows.map(async (row, index) => {
      const previous = await row
      const dropped = fault('falsy-drops') ? !previous : previous === null && !fault('null-goes-on')
      const given = fault('stage-arguments') ? [previous, index] : [previous, items[index], index]
      return dropped ? null : orNull(() => stage(...given))
    })
  }
  return Promise.all(rows)
}
