// How full the slots are kept, as the back end sees it, in a three-stage pipeline whose agents take uneven times.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { runWorkflow } from '../../dist/index.js'
import { interleave, median, spread } from '../measure.mjs'
import { judged, table } from '../report.mjs'
import { scratch } from '../scratch.mjs'

const ITEMS = 100
const SLOTS = 16
const SCRIPT = `
const stage = (_, item) => agent(String(item))
return pipeline(Array.from({ length: ${ITEMS} }, (_, item) => item), stage, stage, stage)`

/** From 20 to 500 ms, most of them short, and the same in every run. */
const lengthOf = (call) => 20 + 480 * (((call * 7919) % 101) / 100) ** 2

async function busyShare() {
  const seen = { calls: 0, running: 0, unfinished: ITEMS, busy: 0, wanted: 0, at: undefined }
  const stages = Array(ITEMS).fill(0)
  // An unfinished item could be using a slot, so it counts as waiting work from the moment that its last agent ends.
  const account = () => {
    const now = performance.now()
    const ms = now - (seen.at ?? now)
    seen.busy += ms * seen.running
    seen.wanted += ms * Math.min(SLOTS, seen.unfinished)
    seen.at = now
  }
  const backend = async ({ prompt }) => {
    account()
    seen.running++
    await sleep(lengthOf(seen.calls++))
    account()
    seen.running--
    if (++stages[prompt] === 3) seen.unfinished--
    return { text: prompt }
  }
  const { folder } = scratch()
  const { result } = await runWorkflow(SCRIPT, { backend, cwd: folder, runsDir: folder })
  assert.deepEqual([result, seen.calls], [Object.keys(stages), 3 * ITEMS])
  return (100 * seen.busy) / seen.wanted
}

export async function measure(rounds = 5) {
  const { shares } = await interleave({ shares: busyShare }, { rounds })
  table(
    [`${ITEMS} items, 3 stages, ${SLOTS} slots`, '%', 'Median'],
    [['Slots busy while work waits', spread(shares), judged(median(shares), { atLeast: 98, unit: '%' })]],
  )
}
