import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import fc from 'fast-check'
import { expect, it, onTestFinished } from 'vitest'
import { readHistory } from '../../src/journal/history.js'
import { tempDir } from '../support/cli.js'
import { finishRun } from '../support/run.js'

const HOST = fileURLToPath(new URL('kills-host.mjs', import.meta.url))
const KILLS_A_RUN = 5
const ANSWERS_AN_ATTEMPT = 100

const source = `
const ask = async prompt => { const answer = (await agent(prompt)).trim(); log(answer); return answer }
const items = Array.from({ length: 300 }, (_, at) => at)
return pipeline(items, at => ask('first ' + at), async first => [first, await ask('second ' + first)])`

const kill = fc.record({
  target: fc.constantFrom('host', 'sandbox'),
  reuse: fc.constantFrom('prefix', 'independent'),
  // With 0, the kill comes as a resume delivers its saved results.
  afterAnswers: fc.oneof({ arbitrary: fc.nat(60), weight: 3 }, { arbitrary: fc.constant(0), weight: 1 }),
  delayMs: fc.nat(15),
})

/** The sandbox is the last of a chain of processes that starts at the host. */
function lastDescendant(pid) {
  const child = readdirSync('/proc').find((name) => {
    try {
      return /^\d+$/.test(name) && readFileSync(`/proc/${name}/status`, 'latin1').includes(`\nPPid:\t${pid}\n`)
    } catch {
      return false
    }
  })
  return child ? lastDescendant(Number(child)) : pid
}

/** Starts or resumes a run in another process, kills it, and returns what the script had seen. */
async function killedAttempt({ target, reuse, afterAnswers, afterSeen, delayMs }, options) {
  const given = JSON.stringify({ source, answers: ANSWERS_AN_ATTEMPT, reuse, ...options })
  const host = spawn(process.execPath, [HOST, given], { stdio: ['ignore', 'pipe', 'inherit'] })
  onTestFinished(() => void host.kill('SIGKILL'))
  const closed = once(host, 'close')
  const said = { started: [], answered: [], seen: [], ended: [] }
  let victim
  let timer
  for await (const line of createInterface(host.stdout)) {
    const [kind, text] = line.split(' ')
    said[kind].push(text)
    victim ??= target === 'host' ? host.pid : lastDescendant(host.pid)
    if (kind !== 'ended' && said.answered.length >= afterAnswers && said.seen.length >= afterSeen)
      timer ??= setTimeout(() => process.kill(victim, 'SIGKILL'), delayMs)
  }
  clearTimeout(timer)
  const [, signal] = await closed
  expect([signal, ...said.ended]).toEqual(target === 'host' ? ['SIGKILL'] : [null, expect.stringMatching(/^sandbox-/)])
  return { runId: said.started[0], seen: said.seen }
}

/** Each run is killed five times, so four in five kills are of a resume. Then it is resumed to its end. */
export function testKills(kills: number) {
  const runs = fc.sample(fc.array(kill, { minLength: KILLS_A_RUN, maxLength: KILLS_A_RUN }), {
    seed: 4,
    numRuns: kills / KILLS_A_RUN,
    unbiased: true,
  })
  it.runIf(process.platform === 'linux').for(runs.map((plan) => ({ plan })))(
    'loses no result that the script had seen to five kills (run %$)',
    { timeout: 600_000 },
    async ({ plan }) => {
      const options = { runsDir: tempDir(), cwd: tempDir(), resume: undefined }
      const seen = new Set()
      for (const each of plan) {
        // Five early kills would leave nothing to lose, and so test nothing.
        const attempt = await killedAttempt({ ...each, afterSeen: each === plan.at(-1) ? 1 : 0 }, options)
        options.resume = attempt.runId
        for (const answer of attempt.seen) seen.add(answer)
        const { lastTime } = await readHistory(join(options.runsDir, attempt.runId))
        const saved = new Set(lastTime?.calls.map(({ finished }) => finished?.value.trim()))
        expect([...seen].filter((answer) => !saved.has(answer))).toEqual([])
      }
      const { status, result } = await finishRun(source, { ...options, backend: () => ({ text: 'fresh' }) })
      expect(status).toBe('completed')
      expect(seen.size).toBeGreaterThan(0)
      expect([...seen].filter((answer) => !result.flat().includes(answer))).toEqual([])
    },
  )
}
