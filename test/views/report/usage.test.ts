import { expect, test } from 'vitest'
import { renderUsage } from '../../../src/views/text/usage.js'
import { UsageLedger } from '../../../src/views/usage.js'
import { recording, stored } from './recording.js'

async function reportOf(write: (run: ReturnType<typeof recording>) => void, since = 0) {
  const run = recording(0)
  run.start()
  write(run)
  const ledger = new UsageLedger(since)
  await ledger.addRun(stored(run.events))
  return ledger.report()
}

test('counts each fresh try once, in every grouping, and leaves out old, reused and rehearsed ones', async () => {
  const usage = { inputTokens: 100, costUsd: 0.5 }
  const report = await reportOf((run) => {
    run.agent({ phase: 'Old' }, { usage })
    const via = { skill: 'pdf', plugin: 'docs', mcpServer: 'github' }
    run.agent({ phase: 'Find\x1b[2J', model: 'sonnet' }, { usage, model: 'claude-x', tools: [{ via }, { via }] })
    run.start()
    run.agent({}, { usage, reused: { attempt: 1, agentId: 0 } })
    run.agent({ agentType: 'Explore' }, { usage: { outputTokens: 300 }, failure: { cause: 'failed', message: 'no' } })
    run.start({ rehearsal: true })
    run.agent({}, { usage })
  }, 1500)
  expect(report).toMatchObject({ runs: 1, tries: 2, usage: { inputTokens: 100, outputTokens: 300, costUsd: 0.5 } })
  expect(report.by.model.map(({ name }) => name)).toEqual(['(default of command)', 'claude-x'])
  expect(report.by.agentType.map(({ name }) => name)).toEqual(['Explore', 'general-purpose'])
  expect([report.by.skill, report.by.plugin, report.by.mcpServer]).toEqual(
    ['pdf', 'docs', 'github'].map((name) => [{ name, tries: 1, usage }]),
  )
  expect(renderUsage(report, 7)).toMatch(/audit \/ Find\\u001b\[2J +1 +100 +25% +\$0\.50/)
})

test('a failed try counts under the model that answered calls like it', async () => {
  const report = await reportOf((run) => {
    run.agent({ model: 'sonnet' }, { model: 'claude-x' })
    run.agent({ model: 'sonnet' }, { failure: { cause: 'refusal', message: 'no' } })
  })
  expect(report.by.model).toMatchObject([{ name: 'claude-x', tries: 2 }])
})

const cold = { inputTokens: 10_000, cacheReadTokens: 0 }
const cached = (tokens: number) => ({ inputTokens: 0, cacheReadTokens: tokens })

test.each([
  ['a long prompt', [[{}, { usage: { inputTokens: 150_001 } }]], ['long-context']],
  ['as much input over two turns', [[{}, { usage: { inputTokens: 150_001 }, tools: [{}] }]], []],
  [
    'a second cold try, over a tenth',
    [
      [{}, { usage: cached(89_000) }],
      [{}, { usage: cold }],
    ],
    ['cache-misses'],
  ],
  [
    'a second cold try, exactly a tenth',
    [
      [{}, { usage: cached(90_000) }],
      [{}, { usage: cold }],
    ],
    [],
  ],
  [
    'cold tries that share no prefix',
    [
      [{ model: 'a' }, { usage: cold }],
      [{ model: 'b' }, { usage: cold }],
    ],
    [],
  ],
  [
    'a back end with no cache',
    [
      [{}, { usage: { inputTokens: 9000 } }],
      [{}, { usage: { inputTokens: 9000 } }],
    ],
    [],
  ],
])('flags for %s', async (_, agents, kinds) => {
  const report = await reportOf((run) => {
    for (const [call, how] of agents) run.agent(call, how)
  })
  expect(report.flags.map(({ kind }) => kind)).toEqual(kinds)
  expect(/Long context|Cache misses/.test(renderUsage(report, 7))).toBe(kinds.length > 0)
})
