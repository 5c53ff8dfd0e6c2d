import { describe, expect, it } from 'vitest'
import { previewResume } from '../../src/run/preview.js'
import { tempDir } from '../support/cli.js'
import { commit, makeRepository } from '../support/repository.js'
import { echo, finishRun, heldBackend, watchRun } from '../support/run.js'
import { failing, storedRun } from './support.js'

const ITEMS = 'const items = Array.from({ length: 300 }, (_, at) => at);'
const wave = (name) => `await parallel(items.map(at => () => agent('${name} ' + at)));`
const stage = (name) => `(_, at) => agent('${name} ' + at)`

describe.for([
  ['a fan-out and a summary', `${wave('a')} await agent('sum')`, 301, 300, 2],
  ['a pipeline and a summary', `await pipeline(items, ${[...'abc'].map(stage)}); await agent('sum')`, 901, 900, 4],
  ['a sequence', "for (const at of items) await agent('a ' + at)", 300, 299, 299],
  ['two waves', wave('a') + wave('b'), 600, 599, 301],
])('one early failure in %s', ([, body, total, prefix, independent]) => {
  it(`reruns ${prefix} or ${independent} of ${total} agents`, async () => {
    const { resume, rewrite, text } = await storedRun(ITEMS + body, { backend: failing('a 1') })
    const journal = text()
    for (const [reuse, live] of Object.entries({ prefix, independent })) {
      rewrite(() => journal)
      expect((await resume({ reuse })).agents).toEqual({ total, live, reused: total - live, failed: 0 })
    }
  })
})

it('takes a call to be the same whatever its label, phase and stallMs, and by nothing else', async () => {
  const changes = [
    { label: 'new', phase: 'New', stallMs: 5000 },
    ...[{ model: 'haiku' }, { effort: 'low' }, { tools: ['Read'] }, { schema: { type: 'number' } }],
    ...[{ agentType: 'Explore' }, { isolation: 'worktree' }],
  ]
  const source =
    "return parallel([...args.map((options, at) => () => agent('p' + at, options)), () => agent('own', { agentType: 'own' })])"
  const backend = () => ({ text: '1' })
  const { cwd } = makeRepository({ 'a.txt': 'a' })
  const own = (instructions) => ({ backend, agentTypes: [{ name: 'own', instructions }] })
  const { resume } = await storedRun(source, { ...own('Be brief.'), cwd, args: changes.map(() => ({})) })
  commit(cwd)
  const second = await resume({ ...own('Be thorough.'), reuse: 'independent', args: changes })
  expect(second.prompts.sort()).toEqual(['own', 'p1', 'p2', 'p3', 'p4', 'p5', 'p6'])
  expect(second.of('warning').map(({ code }) => code)).toEqual(['args-changed', 'head-moved'])

  const third = await resume({ backend, reuse: 'independent', policy: { models: ['haiku'] }, cwd: tempDir() })
  expect(third.agents.reused).toBe(0)
  expect(third.of('warning').map(({ code }) => code)).toEqual(['policy-changed', 'project-moved', 'head-moved'])
})

it('gives a race to the same winner, and starts no loser', async () => {
  const source = "return Promise.race([0, 1].map(async at => [at, await agent('same')]))"
  const held = heldBackend()
  const runsDir = tempDir()
  const run = watchRun(source, { ...held, runsDir })
  await run.until('try-started', 2)
  held.answer('same')
  expect((await run.outcome).result).toEqual([1, 'answer to same'])
  const again = await finishRun(source, { runsDir, resume: run.runId, reuse: 'independent' })
  expect(again).toMatchObject({ result: [1, 'answer to same'], prompts: [] })
})

it('reruns exhausted validation that the script caught, and gives no place to a call that threw', async () => {
  const source = (early) => `${early}; await agent('A')
    await agent('B', { schema: { type: 'number' } }).catch(() => {}); return agent('C')`
  const { resume } = await storedRun(source('await agent(7).catch(() => {})'), { limits: { schemaTries: 1 } })
  expect((await resume({ backend: () => ({ text: '1' }) }, source(''))).prompts).toEqual(['B', 'C'])
})

it('loses nothing to a resume with a typo in the script', async () => {
  const { first, resume } = await storedRun("const r = await agent('A'); return r.nope.length")
  expect(first.error.code).toBe('script-error')
  expect((await resume({}, "const r = await agnet('A')")).error.code).toBe('script-error')
  expect(await resume({}, "const r = await agent('A'); return r.length")).toMatchObject({
    result: 11,
    prompts: [],
    warnings: ['The script has changed since it last ran.'],
  })
})

it('never gives a real back end a rehearsed answer, and keeps real ones through a rehearsal', async () => {
  const rehearsal = Object.assign(() => ({ text: 'made up' }), { traits: { rehearsal: true } })
  const { resume } = await storedRun("return [await agent('A'), await agent('B')]", { backend: rehearsal })
  expect((await resume({ backend: failing('B') })).result).toEqual(['answer to A', null])
  expect((await resume({ backend: rehearsal })).result).toEqual(['answer to A', 'made up'])
  expect(await resume({ backend: echo })).toMatchObject({ result: ['answer to A', 'answer to B'], prompts: ['B'] })
})

it('previews calls that were cut short before any result, and which of them may have left edits', async () => {
  const source = "await parallel([() => agent('edit'), () => agent('look', { tools: ['Read'] }), () => agent('wait')])"
  const runsDir = tempDir()
  const run = watchRun(source, { ...heldBackend(), runsDir, policy: { allow: 'write' }, limits: { concurrency: 2 } })
  await run.until('try-started', 2)
  run.stop()
  await run.outcome
  const { rerun, rules, ending } = await previewResume(undefined, { runsDir, resume: run.runId })
  expect(rerun).toMatchObject([
    { prompt: 'edit', reason: 'unfinished', canWrite: true, halfDone: true },
    { prompt: 'look', reason: 'unfinished', canWrite: false, halfDone: false },
    { prompt: 'wait', reason: 'unfinished', canWrite: true, halfDone: false },
  ])
  expect([rules, ending]).toEqual([undefined, undefined])
})
