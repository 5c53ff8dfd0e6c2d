import { setImmediate as tick } from 'node:timers/promises'
import { expect, onTestFinished, test, vi } from 'vitest'
import { Server } from '../../../src/backends/temporal/server.js'

const { signal } = new AbortController()
const UNAVAILABLE = Object.assign(new Error('14 UNAVAILABLE'), { code: 14, details: 'down', metadata: {} })

/** Its connection is lazy, and no call here uses it. */
function idleServer() {
  const server = new Server({ connection: { address: '127.0.0.1:0' }, namespace: 'default', taskQueue: 'none' })
  onTestFinished(() => server.close())
  return server
}

test('a fan-out asks a few at a time, past a failure, and never for a call that was stopped meanwhile', async () => {
  const server = idleServer()
  const stopped = new AbortController()
  const asked: number[] = []
  let [open, most] = [0, 0]
  const ask = async (at: number) => {
    asked.push(at)
    most = Math.max(most, ++open)
    await tick()
    open--
    if (at === 0) throw UNAVAILABLE
  }
  const calls = Array.from({ length: 256 }, (_, at) => server.inTurn(() => ask(at), at < 200 ? signal : stopped.signal))
  stopped.abort()
  const results = await Promise.allSettled(calls)
  expect([most, asked.length]).toEqual([8, 200])
  expect(results.filter(({ status }) => status === 'fulfilled')).toHaveLength(199)
})

test('a call gives up after five minutes in which the server has answered nobody', async () => {
  vi.useFakeTimers({ toFake: ['Date'] })
  onTestFinished(() => void vi.useRealTimers())
  const server = idleServer()
  const context = { signal, report() {} }
  let tries = 0
  const failing = async () => {
    vi.setSystemTime(Date.now() + 4 * 60_000)
    if (++tries === 2) await server.outlast(async () => 'answered', context)
    throw UNAVAILABLE
  }
  await expect(server.outlast(failing, context)).rejects.toBe(UNAVAILABLE)
  expect(tries).toBe(4)
})
