import { describe, expect, it } from 'vitest'
import { AgentError } from '../../src/contract/errors.js'
import { Backoff } from '../../src/run/backoff.js'
import { tempDir } from '../support/cli.js'
import { echo, finishRun, heldBackend, watchRun } from '../support/run.js'

const TWO = "return [await agent('A'), await agent('B')]"
const HOUR = 3_600_000

describe('a timeout', () => {
  it('ends an agent that never stops talking, and keeps the answers that have arrived', async () => {
    const runsDir = tempDir()
    let aborted = false
    const backend = (request, { signal, report }) => {
      if (request.prompt === 'A') return echo(request)
      const talk = setInterval(() => report({ type: 'output' }), 5)
      signal.addEventListener('abort', () => {
        aborted = true
        clearInterval(talk)
      })
      return new Promise(() => {})
    }
    const first = await finishRun(TWO, { backend, runsDir, limits: { timeoutMs: 3000 } })
    expect(first).toMatchObject({ status: 'stopped', error: { code: 'time-limit' }, agents: { failed: 0 } })
    expect(aborted).toBe(true)
    const second = await finishRun(TWO, { runsDir, resume: first.runId })
    expect(second).toMatchObject({ status: 'completed', prompts: ['B'] })
    expect(second.of('run-started')[0].limits.timeoutMs).toBe(3000)
  })

  it('ends a wait for quota', async () => {
    const backend = () => Promise.reject(new AgentError('quota', 'spent', { retryAfterMs: HOUR }))
    const run = await finishRun(TWO, { backend, limits: { timeoutMs: 500, quotaWaitMs: 2 * HOUR } })
    expect(run.error.code).toBe('time-limit')
  })
})

describe('a wait for quota', () => {
  it('is one wait for all agents, which then go on in their conversations', async () => {
    let resetAt
    const backend = ({ followUp }) => {
      resetAt ??= Date.now() + 1200
      if (Date.now() >= resetAt) return { text: followUp.conversation }
      const error = new AgentError('quota', 'spent', { retryAfterMs: resetAt - Date.now() })
      throw Object.assign(error, { conversation: 'kept' })
    }
    const run = await finishRun("return parallel([...'ABC'].map(p => () => agent(p)))", {
      backend,
      limits: { quotaWaitMs: HOUR },
    })
    expect(run.result).toEqual(['kept', 'kept', 'kept'])
    expect(run.of('backoff')).toMatchObject([{ kind: 'quota' }])
    expect(run.requests).toHaveLength(6)
  })

  it.each([
    ['it was not asked for', undefined, HOUR, /Resume after \d{4}-.* now with --wait-for-quota/],
    ['the reset is too far off', HOUR, 2 * HOUR, /a longer --wait-for-quota/],
    ['no time of reset is given', HOUR, undefined, /no time of reset/],
  ])('is not made when %s', async (_, quotaWaitMs, retryAfterMs, message) => {
    const backend = () => Promise.reject(new AgentError('quota', 'spent', { retryAfterMs }))
    expect(await finishRun(TWO, { backend, limits: { quotaWaitMs } })).toMatchObject({
      error: { code: 'provider-quota', message: expect.stringMatching(message) },
      prompts: ['A'],
    })
  })

  it.each(['quota', 'rate-limit'])('for a %s that lifts in hours can be stopped', async (kind) => {
    const held = heldBackend()
    const run = watchRun(TWO, { ...held, limits: { quotaWaitMs: 6 * HOUR } })
    await run.until('try-started')
    held.latest('A').reject(new AgentError(kind, 'spent', { retryAfterMs: 5 * HOUR }))
    expect(await run.until('backoff')).toMatchObject([{ kind: 'quota', waitMs: 5 * HOUR }])
    run.stop()
    expect((await run.outcome).error.code).toBe('stopped')
  })

  it('grows when the provider still refuses at its own time of reset', () => {
    const backoff = new Backoff(0, HOUR)
    expect([0, 1, 2].map((round) => backoff.exhausted(round, 0))).toEqual([1000, 2000, 4000])
  })
})
