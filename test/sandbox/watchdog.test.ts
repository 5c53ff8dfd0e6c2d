import { spawn } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { expect, it, onTestFinished, vi } from 'vitest'
import { DEFAULT_LIMITS } from '../../src/contract/limits.js'
import { Watchdog } from '../../src/sandbox/watchdog.js'

/** What the watchdog says of a real process that owes an answer, at each of these times. Only the clock is faked. */
async function verdicts(state: 'S' | 'T', ...seconds: number[]) {
  const child = spawn('sleep', ['600'])
  onTestFinished(() => {
    vi.useRealTimers()
    child.kill('SIGKILL')
  })
  const reached = (wanted: string) =>
    vi.waitFor(() => expect(readFileSync(`/proc/${child.pid}/stat`, 'latin1')).toContain(`(sleep) ${wanted}`), 30_000)
  await reached('S')
  if (state === 'T') child.kill('SIGSTOP')
  await reached(state)
  vi.useFakeTimers()
  let verdict
  const watchdog = new Watchdog(child.pid, DEFAULT_LIMITS, (error) => {
    verdict = error
    watchdog.stop()
  })
  watchdog.waiting = true
  return seconds.map((more) => vi.advanceTimersByTime(more * 1000) && verdict)
}

it('does not blame a script that gets no CPU, and in the end says what happened', async () => {
  expect(await verdicts('T', 120, 1700)).toEqual([
    undefined,
    { code: 'sandbox-lost', message: expect.stringContaining('too little CPU') },
  ])
})

it('ends a script that blocks, and does not say that it computed for long', async () => {
  expect(await verdicts('S', 29, 2)).toEqual([
    undefined,
    { code: 'cpu-limit', message: expect.stringContaining('neither computed nor waited') },
  ])
})
