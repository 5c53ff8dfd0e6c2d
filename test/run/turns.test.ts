import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { AgentError } from '../../src/contract/errors.js'
import { SilenceTimer } from '../../src/run/agent-try.js'
import { finishRun } from '../support/run.js'

describe('a cap, on agents that take many turns,', () => {
  const FOUR = "return parallel([...'ABCD'].map(p => () => agent(p)))"

  /** Each turn costs a quarter, and begins with the given activity. */
  function endless(begin: object | undefined) {
    const seen = { turns: 0, allowances: [] }
    async function backend({ allowance }, { report, signal }) {
      seen.allowances.push(allowance)
      for (let turn = 1; ; turn++) {
        if (begin) report(begin)
        signal.throwIfAborted()
        seen.turns++
        await sleep(1)
        report({ type: 'usage', usage: { costUsd: turn / 4 } })
      }
    }
    return { backend, seen }
  }

  it.each([
    ['its turns', { type: 'turn' }, 1],
    ['output', { type: 'output' }, 1],
    ['only usage', undefined, 2],
  ])('stops a back end that reports %s', async (_, begin, turnsPast) => {
    const { backend, seen } = endless(begin)
    const run = await finishRun(FOUR, { backend, limits: { costUsd: 5 } })
    expect(run).toMatchObject({ status: 'stopped', error: { code: 'cost-limit' }, agents: { failed: 0 } })
    expect(seen.turns).toBeLessThan(20 + 4 * turnsPast)
    expect(run.usage.costUsd).toBe(seen.turns / 4)
    expect(seen.allowances[0]).toEqual({ costUsd: 5 })
  })

  it('still holds while the run is stopping for another reason', async () => {
    const { backend: spending, seen } = endless({ type: 'turn' })
    const backend = (request, context) =>
      request.prompt === 'D' ? Promise.reject(new AgentError('auth', 'no')) : spending(request, context)
    expect((await finishRun(FOUR, { backend, limits: { costUsd: 5 } })).error.code).toBe('provider-auth')
    expect(seen.turns).toBeLessThan(23)
  })
})

describe('a served turn', () => {
  /** Serves a turn in each try, and then fails, until the try that answers. */
  const failing =
    (kind, more, answersAt) =>
    ({ try: tried }, { report }) => {
      report({ type: 'turn' })
      report({ type: 'turn' })
      if (tried === answersAt) return { text: 'done' }
      throw Object.assign(new AgentError(kind, 'passing', { retryAfterMs: 0 }), more)
    }

  it("renews the run's patience with a provider", async () => {
    const backend = failing('rate-limit', { conversation: 'c' }, 6)
    expect((await finishRun("return agent('A')", { backend, limits: { backoffMs: 100 } })).result).toBe('done')
  })

  it('does not count when the agent starts over and gets no further', async () => {
    const run = await finishRun("return agent('A')", { backend: failing('server-error', {}, 6) })
    expect(run).toMatchObject({ result: null, prompts: ['A', 'A', 'A'] })
  })
})

describe('silence', () => {
  it('does not take in time when Cordon itself was not running', async () => {
    async function backend() {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600)
      await sleep(1)
      return { text: 'ok' }
    }
    expect((await finishRun("return agent('A', { stallMs: 200 })", { backend })).requests).toHaveLength(1)
  })

  it.each([
    [1000, 10_000],
    [600_000, 4_200_000],
  ])('of %i ms is put off by heartbeats, for %i ms', (stallMs, longestMs) => {
    vi.useFakeTimers()
    onTestFinished(() => void vi.useRealTimers())
    const onStall = vi.fn()
    const timer = new SilenceTimer(stallMs, () => false, onStall)
    setInterval(() => timer.heartbeat(), stallMs / 2)
    vi.advanceTimersByTime(longestMs - 1)
    expect(onStall).not.toHaveBeenCalled()
    vi.advanceTimersByTime(2000)
    expect(onStall).toHaveBeenCalledWith(expect.stringContaining('no progress'))
  })
})
