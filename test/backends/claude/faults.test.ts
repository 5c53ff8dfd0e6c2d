import { setTimeout as sleep } from 'node:timers/promises'
import { expect, it } from 'vitest'
import { resultFailure } from '../../../src/backends/claude/failure.js'
import { claudeBackend } from '../../../src/backends/claude/index.js'
import { tempDir } from '../../support/cli.js'
import { inOrder } from '../../support/fake-model/index.js'
import { claudeEnvironment } from '../../support/tools.js'
import { oneCall, openStage, triesOf } from '../contract/harness.js'
import { claude } from '../contract/harnesses.js'

const { setUp } = openStage(claude)

it('gives the whole of an answer that Claude Code had the model go on with', async () => {
  const cut = (text: string) => ({ text, stop: 'max-tokens' }) as const
  expect((await setUp(inOrder(cut('ONE-'), cut('TWO-'), 'THREE')).run(oneCall())).result).toBe('ONE-TWO-THREE')
})

it('asks for the whole answer after Claude Code went on from a broken stream', async () => {
  const world = setUp(inOrder({ text: 'FIRST-HALF', edit: (frames) => frames.slice(0, -2) }, 'SECOND-HALF', 'WHOLE'))
  expect((await world.run(oneCall())).result).toBe('WHOLE')
  expect(world.last().userText).toContain('final answer whole')
})

it("waits until a subscription's limit is reset, and goes on in the same conversation", async () => {
  const world = setUp(() => '', { 'a.txt': 'FOUND' })
  let resetAt: number
  world.model.script = ({ turn }) => {
    if (turn === 0) return world.use('Read', { file_path: `${world.cwd}/a.txt` })
    resetAt ??= Math.ceil(Date.now() / 1000) + 2
    if (Date.now() >= resetAt * 1000) return 'done'
    const limit = { status: 'rejected', reset: `${resetAt}`, 'representative-claim': 'five_hour' }
    const headers = Object.entries(limit).map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, value])
    return { error: 'rate-limit', headers: { ...Object.fromEntries(headers), 'retry-after': '3600' } }
  }
  const { ANTHROPIC_API_KEY, ...env } = claudeEnvironment(tempDir(), world.model.url)
  const proxy = { HTTPS_PROXY: world.model.url, NO_PROXY: '127.0.0.1' }
  const backend = claudeBackend({ env: { ...env, ...proxy, CLAUDE_CODE_OAUTH_TOKEN: 'dummy-token' } })
  const run = await world.run(oneCall(), { backend, limits: { quotaWaitMs: 60_000 } })
  expect([run.result, triesOf(run), world.model.requests.length]).toEqual(['done', ['quota', 'ok'], 3])
})

it("knows a subscription's limit in the words of the oldest version that is accepted", () => {
  const result = { type: 'result', subtype: 'success', is_error: true, api_error_status: 429 } as const
  const kindOf = (words: string) => resultFailure({ ...result, result: words }, { errorName: 'rate_limit' }, {}).kind
  expect(kindOf("You've hit your session limit · resets 4:15am (UTC)")).toBe('quota')
  expect(kindOf('API Error: Request rejected (429) · This request would exceed the rate limit')).toBe('rate-limit')
})

it('takes a long compaction for no silence', async () => {
  const world = setUp(() => '', { 'a.txt': 'text' })
  const read = world.use('Read', { file_path: `${world.cwd}/a.txt` })
  const replies = inOrder(read, read, { ...read, usage: { input: 990_000 } }, 'done')
  let compacted = false
  world.model.script = (request) => {
    if (!/summary of the conversation/i.test(request.messages.at(-1).text)) return replies(request)
    compacted = true
    return sleep(7000, '<summary>So far.</summary>')
  }
  const run = await world.run(oneCall({ stallMs: 3000 }))
  expect([run.result, triesOf(run), compacted]).toEqual(['done', ['ok'], true])
})

it('starts an agent again whose program was killed', async () => {
  const world = setUp(() => {
    if (world.model.requests.length > 1) return 'done'
    for (const pid of world.newProcesses()) process.kill(Number(pid), 'SIGKILL')
    return { hang: true }
  })
  const run = await world.run(oneCall())
  expect([run.result, triesOf(run)]).toEqual(['done', ['server-error', 'ok']])
})
