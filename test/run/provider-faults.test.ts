import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, it } from 'vitest'
import { AgentError } from '../../src/contract/errors.js'
import { Backoff } from '../../src/run/backoff.js'
import { tempDir } from '../support/cli.js'
import { echo, finishRun, heldBackend, watchRun } from '../support/run.js'

const FIFTY = 'return parallel(Array.from({ length: 50 }, (_, n) => () => agent(`p${n}`, args)))'
const statuses = (run) => run.of('try-ended').map(({ status }) => status)

describe('a fault that ends the run', () => {
  it.each([
    ['quota', 'provider-quota'],
    ['auth', 'provider-auth'],
    ['setup', 'backend-setup'],
  ])('%s starts no more agents, gives no null, and resumes', async (kind, code) => {
    const runsDir = tempDir()
    const backend = (request) => {
      if (request.agentId >= 2) throw new AgentError(kind, 'nothing left')
      return echo(request)
    }
    const first = await finishRun(FIFTY, { backend, runsDir, limits: { concurrency: 4 } })
    expect(first).toMatchObject({ status: 'stopped', result: null, error: { code }, agents: { failed: 0 } })
    expect(first.error.message).toContain('nothing left')
    expect(first.requests).toHaveLength(4)

    const second = await finishRun(FIFTY, { runsDir, resume: first.runId })
    expect(second.agents).toEqual({ total: 50, live: 48, reused: 2, failed: 0 })
  })

  it('lets the agents that are running finish, since they are paid for', async () => {
    const held = heldBackend()
    const run = watchRun("return parallel(['A', 'B', 'C'].map(p => () => agent(p)))", {
      ...held,
      limits: { concurrency: 2 },
    })
    await run.until('try-started', 2)
    held.latest('A').reject(new AgentError('quota', 'empty'))
    await run.until('try-ended')
    held.answer('B')
    expect(await run.outcome).toMatchObject({ status: 'stopped', error: { code: 'provider-quota' } })
    expect(run.of('agent-finished')).toMatchObject([{ agentId: 1, value: 'answer to B' }])
    expect(run.prompts()).toEqual(['A', 'B'])
  })
})

describe('rate limits', () => {
  it('cost a burst one back-off that honours Retry-After, and no schema try', async () => {
    let refusedAt
    const startedAt = []
    const backend = (request) => {
      refusedAt ??= performance.now()
      if (request.agentId < 16 && request.try === 1) throw new AgentError('rate-limit', '429', { retryAfterMs: 300 })
      startedAt.push(performance.now())
      return { text: '{}' }
    }
    const run = await finishRun(FIFTY, { backend, args: { schema: { type: 'object' } }, limits: { schemaTries: 1 } })
    expect(run.result).toEqual(Array(50).fill({}))
    expect(run.of('backoff')).toMatchObject([{ kind: 'rate-limit', waitMs: 300 }])
    expect(Math.min(...startedAt) - refusedAt).toBeGreaterThanOrEqual(300)
  })

  it.each(['rate-limit', 'overloaded', 'unreachable'])(
    '%s that never lifts stops the run with no null',
    async (kind) => {
      const backend = () => Promise.reject(new AgentError(kind, 'busy', { retryAfterMs: 0 }))
      const run = await finishRun("return agent('A')", { backend, limits: { backoffMs: 200 } })
      expect(run).toMatchObject({ status: 'stopped', error: { code: 'provider-unavailable' }, agents: { failed: 0 } })
      expect(run.requests.length).toBeGreaterThan(1)
    },
  )

  it('stop the run at once when Retry-After is past all patience', () => {
    expect(new Backoff(900_000).refused('rate-limit', 0, 5 * 3_600_000)).toBe('give-up')
  })

  it('go on in a conversation that the error names, which is not ended in between', async () => {
    let ended = 0
    const backend = (request, { onCallEnd }) => {
      if (request.try === 2) return { text: `${request.followUp.conversation} ${ended}` }
      onCallEnd(() => void ended++)
      throw Object.assign(new AgentError('rate-limit', '429', { retryAfterMs: 0 }), { conversation: 'c' })
    }
    expect((await finishRun("return agent('A')", { backend })).result).toBe('c 0')
    expect(ended).toBe(1)
  })

  it('keep a schema retry in its conversation', async () => {
    const replies = [
      { text: '1', conversation: 'c' },
      new AgentError('overloaded', '529', { retryAfterMs: 0 }),
      { text: '{}' },
    ]
    const backend = (request) => (request.try === 2 ? Promise.reject(replies[1]) : replies[request.try - 1])
    const run = await finishRun("return agent('A', { schema: { type: 'object' } })", { backend })
    expect(statuses(run)).toEqual(['invalid', 'overloaded', 'ok'])
    expect(run.requests[2].followUp).toEqual({ conversation: 'c', message: expect.stringContaining('must be object') })
  })
})

describe('server errors', () => {
  it('give one call three tries and then null', async () => {
    const run = await finishRun("return [await agent('A')]", {
      backend: () => Promise.reject(new AgentError('server-error', '500')),
    })
    expect(run).toMatchObject({ result: [null], failures: [{ cause: 'server-error' }] })
    expect(run.requests).toHaveLength(3)
  })

  it('are an outage when every call gets them', async () => {
    const backend = () => Promise.reject(new AgentError('server-error', '500'))
    const run = await finishRun(FIFTY, { backend, limits: { backoffMs: 600 } })
    expect(run).toMatchObject({ status: 'stopped', error: { code: 'provider-unavailable' }, agents: { failed: 0 } })
  })
})

describe('a fault of one call', () => {
  it.each(['refusal', 'turn-limit', 'blocked', 'failed'])(
    '%s keeps its cause and spends no schema retry',
    async (kind) => {
      const backend = () => Promise.reject(new AgentError(kind, 'no', { usage: { outputTokens: 7 } }))
      const run = await finishRun("return [await agent('A', { schema: { type: 'object' }, label: 'a' })]", { backend })
      expect(run).toMatchObject({ result: [null], usage: { outputTokens: 7 }, failures: [{ cause: kind, label: 'a' }] })
      expect(run.requests).toHaveLength(1)
    },
  )

  it.each([
    ['throws a string', () => Promise.reject('broken'), 'broken'],
    ['throws null', () => Promise.reject(null), 'null'],
    ['throws what has no text', () => Promise.reject(Object.create(null)), 'cannot be shown'],
    ['returns nothing', () => undefined, 'returned no text'],
    ['returns a number as text', () => ({ text: 1 }), 'returned no text'],
    ['returns too much', () => ({ text: 'x'.repeat(5 * 2 ** 20) }), 'longer than'],
  ])('is null when the back end %s', async (_, backend, message) => {
    const run = await finishRun("return [await agent('A')]", { backend })
    expect(run).toMatchObject({
      result: [null],
      failures: [{ cause: 'failed', message: expect.stringContaining(message) }],
    })
  })
})

describe('stalls', () => {
  it('restart a dead stream six times, ending each try, and spare the other agent', async () => {
    const ended = []
    const backend = (request, { signal, onCallEnd }) => {
      if (request.prompt === 'ok') return { text: 'ok' }
      onCallEnd(() => void ended.push(signal.aborted))
      return new Promise(() => {})
    }
    const run = await finishRun("return parallel([() => agent('dead', { stallMs: 20 }), () => agent('ok')])", {
      backend,
    })
    expect(run).toMatchObject({ result: [null, 'ok'], failures: [{ cause: 'stalled' }, { kind: 'thunk' }] })
    expect(ended).toEqual(Array(6).fill(true))
  })

  it('do not count time in a tool call', async () => {
    const backend = async (_, { report }) => {
      report({ type: 'tool-start', id: '1', tool: 'Bash' })
      await new Promise((resolve) => setTimeout(resolve, 300))
      report({ type: 'tool-end', id: '1' })
      return { text: 'slow' }
    }
    expect(statuses(await finishRun("return agent('A', { stallMs: 100 })", { backend }))).toEqual(['ok'])
  })

  it('count what the silent try had used', async () => {
    const backend = (request, { report }) => {
      report({ type: 'usage', usage: { inputTokens: 10 } })
      return request.try === 1 ? new Promise(() => {}) : { text: 'ok', usage: { inputTokens: 12 } }
    }
    expect((await finishRun("return agent('A', { stallMs: 20 })", { backend })).usage).toEqual({ inputTokens: 22 })
  })
})

describe('a refusal in words that are not known', () => {
  const fanOut = (size) => `return parallel(Array.from({ length: ${size} }, (_, n) => () => agent('p' + n)))`
  const refusing =
    (isRefused, words = (id) => `HTTP 400: Your tenancy has lapsed (req_${id}x)`) =>
    async (request) => {
      if (isRefused(request.agentId)) throw new AgentError('failed', words(request.agentId))
      await sleep(20)
      return echo(request)
    }

  it('stops a run that got nothing else, and its resume asks again', async () => {
    const runsDir = tempDir()
    const first = await finishRun(fanOut(3), { backend: refusing(() => true), runsDir })
    expect(first).toMatchObject({ status: 'stopped', error: { code: 'provider-refusing' } })
    expect(first.error.message).toContain('tenancy has lapsed')
    const second = await finishRun(fanOut(3), { runsDir, resume: first.runId })
    expect(second).toMatchObject({ status: 'completed', agents: { live: 3, failed: 0 } })
  })

  it.each([
    ['stopped', 'a script that throws on the nulls', `${fanOut(3)}.then(([first]) => first.length)`, () => true],
    ['stopped', 'every prompt from half-way on', fanOut(14), (id) => id >= 4, undefined, 1],
    ['completed', 'a few last prompts', fanOut(8), (id) => id >= 4, undefined, 1],
    ['completed', 'prompts that are refused before another is answered', fanOut(12), (id) => id > 0],
    ['completed', 'one prompt, asked often', "for (const _ of [1, 2, 3]) await agent('p')", () => true],
    ['completed', 'prompts with a fault each', fanOut(3), () => true, (id) => `HTTP 400: bad ${'abc'[id]}`],
    ['completed', 'prompts that are too long', fanOut(3), () => true, () => 'HTTP 400: prompt is too long'],
    ['completed', 'a program that fails', fanOut(3), () => true, () => 'The command exited with status 1'],
  ])('ends as %s with %s', async (status, _, script, isRefused, words = undefined, concurrency = 16) => {
    const run = await finishRun(script, { backend: refusing(isRefused, words), limits: { concurrency } })
    expect(run.status).toBe(status)
  })
})
