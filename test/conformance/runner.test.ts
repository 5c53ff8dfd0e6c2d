import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { Adapter } from '../../src/conformance/adapter.js'
import type { Report } from '../../src/conformance/report.js'
import { runSuite, type SuiteOptions } from '../../src/conformance/run-suite.js'
import { CAPS, caseNamed, program, SUITE, withGrowingCap } from './support.js'

const TOY = program('toy/main.mjs')

async function run(ids: string[], options: Pick<SuiteOptions, 'command'> & Partial<SuiteOptions>) {
  return (await runSuite({ ...SUITE, cases: ids.map(caseNamed) }, { ...CAPS, jobs: 1, ...options })) as Report
}

const statuses = (report: Report) => report.cases.map(({ status }) => status)

describe('an engine that misbehaves fails that case, and the suite goes on', () => {
  const meet = async (habit: string, caps = {}) => {
    const command = program('unruly-adapter.mjs', habit)
    const { cases } = await run(['script/for-await', 'parallel/starts-all'], { command, ...caps })
    return cases.map(({ status, reasons }) => [status, reasons[0]])
  }
  const failsOnce = (reason: string) => [
    ['failed', expect.stringContaining(reason)],
    ['passed', undefined],
  ]

  it.each([
    ['dies', 'exited with status 7: Out of cheese.'],
    ['floods-one-line', 'a line of more than 33,554,432 characters'],
    ['floods-calls', 'over 5,000 calls'],
    ['floods-large-calls', 'over 32,000,000 characters'],
    ['breaks-protocol', 'a message that the protocol does not have'],
    ['goes-on-calling', 'result: expected ["A@1","B@1"], got null'],
  ])('%s', async (habit, reason) => {
    expect(await meet(habit)).toEqual(failsOnce(reason))
  })

  it.each(['hangs', 'floods-noise'])('%s', async (habit) => {
    await withGrowingCap((timeoutMs) => meet(habit, { timeoutMs })).toEqual(failsOnce('sent no "end" within'))
  })

  it('eats-memory, in a process that it started', async () => {
    expect(await meet('eats-memory', { memoryMb: 300 })).toEqual(failsOnce('more than 300 MB'))
  })
})

describe('an engine that does nothing passes nothing', () => {
  const hello = (protocol: number, features: string[] = []) =>
    JSON.stringify({ type: 'hello', protocol, name: 'idle', version: '1', features })
  const always = (end: object) =>
    `echo '${hello(1)}'; while read -r _; do echo '${JSON.stringify({ type: 'end', ...end })}'; done`

  it.each([
    ['exits at once', 'true', 'sent no "hello", and exited with status 0'],
    ['is not there', './no-such-adapter', 'exited with status 127'],
    ['speaks a later protocol', `echo '${hello(2)}'`, 'protocol'],
    ['misspells a feature', `echo '${hello(1, ['resume', 'schema-retry'])}'`, 'declares "schema-retry", which'],
    ['skips the greeting', `echo '{"type":"end","status":"completed"}'`, 'first message must be "hello"'],
    ['refuses every script', always({ status: 'refused', error: { kind: 'syntax-error' } }), "agent('ping')"],
    ['completes every script', always({ status: 'completed', result: [] }), "agent('ping')"],
  ])('%s', async (_, command, fault) => {
    const expectedFailures = new Set(SUITE.cases.map(({ id }) => id))
    const report = await runSuite(SUITE, { ...CAPS, jobs: 2, command, expectedFailures })
    expect(report).toMatchObject({ ok: false, passed: 0, fault: expect.stringContaining(fault) })
    expect(report?.cases).toHaveLength(SUITE.cases.length)
  })

  it('never says a word', async () => {
    const report = await run(['parallel/empty'], { command: 'cat > /dev/null', timeoutMs: 100 })
    const fault = expect.stringMatching(/no "hello" within 0.1 s.*flush/)
    expect(report).toMatchObject({ ok: false, failed: 1, fault })
  })
})

it('skips a case unless the adapter declares all its features, and keeps the order over several jobs', async () => {
  const ids = ['resume/twice', 'resume/agent-type-counts', 'sugar/console-logs', 'parallel/empty']
  const report = await run(ids, { command: TOY, jobs: 2 })
  expect(report.cases.map(({ id, status, reasons }) => [id, status, ...reasons])).toEqual([
    ['resume/twice', 'passed'],
    ['resume/agent-type-counts', 'skipped', 'needs agent-types'],
    ['sugar/console-logs', 'skipped', 'needs sugar, logs'],
    ['parallel/empty', 'passed'],
  ])
  expect(report).toMatchObject({ ok: true, passed: 2, failed: 0, skipped: 2 })
  expect(report.areas.resume).toEqual({ passed: 1, failed: 0, skipped: 1 })
})

it('is not ok when every case was skipped', async () => {
  expect(await run(['sugar/console-logs'], { command: TOY })).toMatchObject({ ok: false, skipped: 1 })
})

it.each([
  [[], false],
  [['script/strict-mode'], true],
  [['script/strict-mode', 'parallel/empty'], false],
])('with the expected failures %j, ok is %s', async (listed, ok) => {
  const command = program('toy/main.mjs', 'sloppy-mode')
  const report = await run(['script/strict-mode', 'parallel/empty'], { command, expectedFailures: new Set(listed) })
  expect([report.ok, ...statuses(report)]).toEqual([ok, 'failed', 'passed'])
})

it('gives no report once it is aborted', async () => {
  const stopper = new AbortController()
  const options = { command: TOY, signal: stopper.signal, onResult: () => stopper.abort() }
  expect(await run(['parallel/empty', 'parallel/nests'], options)).toBeUndefined()
})

it.each([
  [undefined, 'unmarked'],
  ['1', 'marked'],
])(
  "with CORDON_AGENT=%s in the runner, an adapter is %s, which decides if Cordon's command line runs",
  async (mark, said) => {
    vi.stubEnv('CORDON_AGENT', mark)
    onTestFinished(() => void vi.unstubAllEnvs())
    const tells = "console.error(process.env.CORDON_AGENT ? 'I am marked' : 'I am unmarked')"
    const adapter = new Adapter({ ...CAPS, command: [process.execPath, '-e', tells] })
    onTestFinished(() => adapter.close())
    await expect(adapter.listen('hello', () => true)).rejects.toThrow(`I am ${said}`)
  },
)
