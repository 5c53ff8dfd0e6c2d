import { expect, test } from 'vitest'
import type { RunEvent } from '../../src/contract/events.js'
import { RunState } from '../../src/run/run-state.js'
import { formatCost, formatDuration, formatTokens } from '../../src/views/text/figures.js'
import { largeWorkflowWarning } from '../../src/views/text/large-workflow.js'

/** A run of `agents` calls, whose first has finished on `tokens` when that is given. */
function stateOf(agents: number, tokens?: number) {
  const state = new RunState()
  const apply = (event: object) => state.apply({ at: 0, seq: 0, ...event } as RunEvent)
  for (let agentId = 0; agentId < agents; agentId++) apply({ type: 'agent-queued', agentId })
  if (tokens === undefined) return state
  apply({ type: 'try-ended', agentId: 0, usage: { inputTokens: tokens } })
  apply({ type: 'agent-finished', agentId: 0 })
  return state
}

test.each([
  [undefined, 25],
  ['small', 5],
  ['medium', 10],
  ['large', 50],
  ['unrestricted', 25],
] as const)('with the guideline %s, a workflow is large past %i agents', (guideline, most) => {
  expect(largeWorkflowWarning(stateOf(most), guideline)).toBeUndefined()
  expect(largeWorkflowWarning(stateOf(most + 1), guideline)).toBe(`Large workflow: more than ${most} agents.`)
})

test('it is large past 1.5 million tokens, projected from the agents that have finished', () => {
  expect(largeWorkflowWarning(stateOf(10, 150_000))).toBeUndefined()
  expect(largeWorkflowWarning(stateOf(10, 160_000))).toBe('Large workflow: about 1.6M tokens projected.')
})

test('figures round into the next unit', () => {
  expect([999, 1000, 999_949, 999_950].map(formatTokens)).toEqual(['999', '1.0k', '999.9k', '1.0M'])
  expect([59_949, 59_950, 3_599_600].map(formatDuration)).toEqual(['59.9s', '1m 00s', '1h 00m'])
  expect([0, 0.0042, 606].map(formatCost)).toEqual(['$0.00', '$0.0042', '$606.00'])
})
