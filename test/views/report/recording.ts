import type { RunEvent, RunEventBody } from '../../../src/contract/events.js'
import { DEFAULT_LIMITS } from '../../../src/contract/limits.js'
import { DEFAULT_POLICY } from '../../../src/contract/policy.js'
import { tempDir, writeFiles } from '../../support/cli.js'

/** The folder of a run that has these events. */
export function stored(events: RunEvent[], runDir = tempDir()) {
  writeFiles(runDir, { 'journal.jsonl': events.map((event) => `${JSON.stringify(event)}\n`).join('') })
  return runDir
}

/** Writes down a run's events by hand, for readers of shapes and times that a real run cannot be made to have. */
export function recording(startAt = Date.now()) {
  const events: RunEvent[] = []
  const clock = { now: startAt, seq: 0, agents: 0, attempt: 0 }
  const add = (body: RunEventBody, at = clock.now) => void events.push({ ...body, seq: clock.seq++, at })

  function start(more = {}) {
    Object.assign(clock, { seq: 0, agents: 0, attempt: clock.attempt + 1 })
    add({
      type: 'run-started',
      format: 1,
      runId: 'run-1',
      attempt: clock.attempt,
      meta: { name: 'audit', description: 'Find routes that skip the auth check', phases: [] },
      script: { filename: 'audit.js', sha256: '0'.repeat(64) },
      children: {},
      agentTypes: [],
      diagnostics: [],
      cwd: '/project',
      backend: 'command',
      rehearsal: false,
      policy: DEFAULT_POLICY,
      limits: DEFAULT_LIMITS,
      containment: ['isolate', 'process'],
      ...more,
    })
  }

  function queue(call = {}) {
    const agentId = clock.agents++
    add({ type: 'agent-queued', agentId, key: 'k', callId: 'c', seen: 0, prompt: 'Look', tools: ['Read'], ...call })
    return agentId
  }

  /** One call, from the queue to its result. */
  function agent(call = {}, { usage = {}, tools = [], ms = 1000, model, ...finished }: Record<string, never> = {}) {
    const agentId = queue(call)
    if (!finished.reused) {
      add({ type: 'try-started', agentId, try: 1, tryId: 't' })
      for (const { effects, ...tool } of tools) {
        add({ type: 'tool-used', agentId, tool: 'Read', ...tool })
        if (effects) add({ type: 'tool-ended', agentId, use: clock.seq - 1, ...effects })
      }
      clock.now += ms
      add({ type: 'try-ended', agentId, try: 1, status: finished.failure ? 'failed' : 'ok', model, usage })
    }
    add({ type: 'agent-finished', agentId, value: finished.failure ? null : 'answer', usage, ...finished })
  }

  const end = (more = {}) => add({ type: 'run-ended', status: 'completed', result: null, ...more })
  return { events, clock, add, start, queue, agent, end }
}
