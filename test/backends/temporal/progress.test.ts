import fc from 'fast-check'
import { expect, test } from 'vitest'
import { ProgressLog, ProgressRelay } from '../../../src/backends/temporal/progress.js'
import type { AgentActivity } from '../../../src/contract/backend.js'

function listen() {
  const heard: AgentActivity[] = []
  return { heard, relay: new ProgressRelay((activity) => heard.push(activity)) }
}

test('each step arrives once and in order, whichever heartbeats are seen and however often', () => {
  const property = fc.property(fc.array(fc.nat(2), { maxLength: 90 }), (sightings) => {
    const { heard, relay } = listen()
    const log = new ProgressLog(1, {})
    const steps = sightings.map((times, at): AgentActivity => {
      const step = { type: 'denied', tool: 'Bash', detail: `${at}` } as const
      log.add(step)
      const heartbeat = log.heartbeat()
      for (let seen = 0; seen < times; seen++) relay.relay(heartbeat)
      return step
    })
    relay.relay(log.final())
    expect(heard).toEqual(steps)
  })
  fc.assert(property, { seed: 9 })
})

test('silence is only what two heartbeats of one worker show', () => {
  const { relay } = listen()
  const log = new ProgressLog(1, {})
  const silentAfter = (activity?: AgentActivity) => {
    if (activity) log.add(activity)
    relay.relay(log.heartbeat())
    return relay.isSilent
  }
  expect([silentAfter(), silentAfter(), silentAfter({ type: 'output' }), silentAfter()]).toEqual([
    false,
    true,
    false,
    true,
  ])
})

test('a tool call does not stay open when its end is missed, or its worker is lost', () => {
  const { heard, relay } = listen()
  const log = new ProgressLog(1, {})
  log.add({ type: 'tool-start', id: 'missed', tool: 'Read' })
  relay.relay(log.heartbeat())
  log.add({ type: 'tool-end', id: 'missed' })
  for (let at = 0; at < 200; at++) log.add({ type: 'denied', tool: 'Bash' })
  log.add({ type: 'tool-start', id: 'lost', tool: 'Read' })
  relay.relay(log.heartbeat())
  relay.relay(new ProgressLog(2, {}).heartbeat())
  expect(heard.flatMap((each) => (each.type === 'tool-end' ? each.id : []))).toEqual(['missed', 'lost'])
})

test('usage includes what a lost worker had spent, once', () => {
  const { heard, relay } = listen()
  const log = new ProgressLog(2, { outputTokens: 5 })
  for (const outputTokens of [1, 2]) log.add({ type: 'usage', usage: { outputTokens } })
  relay.relay(log.heartbeat())
  relay.relay(log.final())
  expect(heard.filter(({ type }) => type === 'usage')).toEqual([{ type: 'usage', usage: { outputTokens: 7 } }])
})
