import { join } from 'node:path'
import fc from 'fast-check'
import { expect, it } from 'vitest'
import { previewResume } from '../../src/run/preview.js'
import { startWorkflow } from '../../src/run/start.js'
import { verifyRun } from '../../src/run/verify.js'
import { tempDir } from '../support/cli.js'
import { MODELS, orderFaults } from './reuse-models.js'
import { answerTo, edited, meaningOf, scriptOf, shapes } from './shapes.js'

const numRuns = Number(process.env.FUZZ_RUNS ?? 14)
const picks = fc.array(fc.nat(1000), { minLength: 20, maxLength: 20 })

/** Runs a shape. Agents finish one at a time, as `order` picks them, each once the script has received the last. */
async function play(shape, options, { order, fails = (_place) => false, stopAfter = Infinity }) {
  const trace = []
  const held = []
  let awaited
  let finished = 0
  const finishOne = () => {
    if (awaited || held.length === 0) return
    if (finished >= stopAfter) return run.stop()
    const [{ label, prompt, resolve, reject }] = held.splice(order[finished++ % order.length] % held.length, 1)
    awaited = label
    if (fails(label)) reject(new Error('failed'))
    else resolve({ text: answerTo(prompt) })
  }
  const backend = (request) =>
    new Promise((resolve, reject) => {
      held.push({ ...request, resolve, reject })
      setImmediate(finishOne)
    })
  const places = []
  const onEvent = (event) => {
    if (event.type === 'agent-queued') places.push(event.label)
    if (event.type === 'try-started') trace.push({ started: places[event.agentId] })
    if (event.type !== 'log') return
    trace.push(JSON.parse(event.text))
    if (trace.at(-1).got === awaited) awaited = undefined
    setImmediate(finishOne)
  }
  const run = startWorkflow(scriptOf(shape), { ...options, backend, onEvent })
  return { ...(await run.outcome), trace, live: trace.flatMap(({ started }) => started ?? []) }
}

const scenario = fc.record({
  shape: shapes,
  order: picks,
  resumedOrder: picks,
  failing: fc.array(fc.nat(1000), { maxLength: 2 }),
  stopAfter: fc.option(fc.integer({ min: 1, max: 25 }), { freq: 2, nil: undefined }),
  edit: fc.boolean(),
  concurrency: fc.constantFrom(2, 4, 16),
  reuse: fc.constantFrom('prefix', 'independent'),
  reuseAgain: fc.constantFrom('prefix', 'independent'),
  // These take five more sandboxes.
  audit: fc.constantFrom(true, false, false, false, false),
})

it('resumes random workflows as the rules say', { timeout: 120_000 + numRuns * 30_000 }, async () => {
  const [runsDir, cwd] = [tempDir(), tempDir()]
  const holds = fc.asyncProperty(scenario, async ({ shape, order, stopAfter, reuse, ...given }) => {
    const places = [...meaningOf(shape).waits.keys()]
    const fails = (place) => given.failing.some((pick) => places[pick % places.length] === place)
    const limits = { concurrency: given.concurrency }
    const first = await play(shape, { runsDir, cwd, limits }, { order, fails, stopAfter })
    if (first.status !== 'stopped') expect(first.result).toBe(meaningOf(shape, fails).result)

    const next = given.edit ? edited(shape) : shape
    const clean = meaningOf(next)
    const options = { runsDir, resume: first.runId, reuse }
    const preview = given.audit && (await previewResume(scriptOf(next), options))
    const resumed = await play(next, options, { order: given.resumedOrder })
    expect(resumed.result).toBe(clean.result)

    const reused = MODELS[reuse](first.trace, resumed.trace)
    expect(resumed.live.toSorted()).toEqual([...clean.waits.keys()].filter((place) => !reused.has(place)).sort())
    expect(orderFaults(resumed.trace, reused)).toEqual([])
    if (reuse === 'independent') {
      const waitedForRerun = (place) => clean.waits.get(place).some((other) => resumed.live.includes(other))
      expect([...clean.waits.keys()].filter(waitedForRerun).filter((place) => !resumed.live.includes(place))).toEqual(
        [],
      )
    }

    const again = await play(next, { ...options, reuse: given.reuseAgain }, { order })
    expect(again).toMatchObject({ live: [], result: clean.result })

    if (!preview) return
    expect([...reused.keys()]).toEqual(expect.arrayContaining(preview.reused.map(({ label }) => label)))
    expect(resumed.live).toEqual(expect.arrayContaining(preview.rerun.map(({ label }) => label)))
    if (!given.edit) expect(preview.reused).toHaveLength(reused.size)
    expect((await verifyRun(join(runsDir, first.runId))).filter(({ mismatch }) => mismatch)).toEqual([])
  })
  await fc.assert(holds, { seed: 4, numRuns, unbiased: true, endOnFailure: true })
})
