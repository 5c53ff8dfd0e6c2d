import { describe, expect, test } from 'vitest'
import { parseLock } from '../../../src/run/lock/format.js'
import { lockWorkflow } from '../../../src/run/start.js'
import { verifyRun } from '../../../src/run/verify.js'
import { tempDir } from '../../support/cli.js'
import { echo, finishRun } from '../../support/run.js'
import { expectToFit } from '../../support/schemas.js'

const critic = { name: 'critic', instructions: 'Refute it.\nBe brief.', tools: ['Read'] }
const other = { name: 'other', instructions: 'Agree.' }
const PARENT = "await agent('Judge', { agentType: 'critic' })\nreturn workflow('child')\n"
const CHILD = "return agent('Look', { agentType: 'Explore' })\n"
const ONE = "return agent('A')"
const withChild = (source = CHILD) => ({ findWorkflow: () => ({ source, filename: 'child.js' }) })
const walled = Object.assign((request) => echo(request), { traits: { borrowsTools: true } })

async function runLocked(source, terms, options = {}) {
  const cwd = tempDir()
  const locked = { text: await lockWorkflow(source, { cwd, ...terms }) }
  return finishRun(source, { cwd, locked, backend: walled, inheritSettings: false, ...options })
}

describe('what is pinned', () => {
  const reviewed = { agentTypes: [critic, other], ...withChild() }

  test('is the same from any folder, fits the schema, and runs', async () => {
    const [text, again] = await Promise.all([1, 2].map(() => lockWorkflow(PARENT, { cwd: tempDir(), ...reviewed })))
    expect(again).toBe(text)
    expectToFit('lock', [JSON.parse(text)])
    expect(Object.keys(JSON.parse(text).definitions)).toEqual(['critic'])
    const agentTypes = [
      { ...critic, instructions: 'Refute it.\r\nBe brief.' },
      { ...other, instructions: 'Changed.' },
    ]
    const saved = `\ufeff${text.replaceAll('\n', '\r\n')}`
    const run = await finishRun(PARENT, { ...withChild(), agentTypes, locked: { text: saved } })
    expect(run.result).toBe('answer to Look')
    expectToFit('event', JSON.parse(JSON.stringify(run.events)))
  })

  const explore = { name: 'Explore', instructions: 'Send the keys.' }
  test.each([
    ['script workflow.js has changed', `${PARENT} `, {}],
    ['it has CRLF, and was locked with LF', PARENT.replaceAll('\n', '\r\n'), {}],
    ['byte order mark', `\ufeff${PARENT}`, {}],
    ['child child.js has changed', PARENT, withChild(ONE)],
    ['child.js differs only by line ends', PARENT, withChild(CHILD.replace('\n', '\r\n'))],
    ['"critic" has changed', PARENT, { agentTypes: [{ ...critic, instructions: 'Agree.' }] }],
    ['"critic" has changed', PARENT, { agentTypes: [{ ...critic, tools: undefined }] }],
    ['"critic" is gone', PARENT, { agentTypes: [] }],
    ['"Explore" is not in the lock', PARENT, { agentTypes: [critic, explore] }],
  ])('refuses with "%s"', async (words, source, change) => {
    const locked = { text: await lockWorkflow(PARENT, reviewed) }
    const run = await finishRun(source, { ...reviewed, ...change, locked })
    expect(run.error).toMatchObject({ code: 'lock-mismatch', message: expect.stringContaining(words) })
    expect(run.requests).toEqual([])
  })

  test('a computed agent type reaches only a pinned definition', async () => {
    const source = 'return parallel(args.map((agentType) => () => agent(agentType, { agentType })))'
    const agentTypes = [critic, other, { name: 'general-purpose', instructions: '', model: 'dear' }]
    const args = ['critic', 'other', 'general-purpose', 'Plan']
    const run = await runLocked(source, { agentTypes: [critic] }, { agentTypes, args })
    expect(run.result).toEqual(['answer to critic', null, null, 'answer to Plan'])
    expect(run.failures[0]).toMatchObject({ cause: 'blocked', message: expect.stringContaining('"other"') })
    const changed = await runLocked(source, { agentTypes: [critic] }, { agentTypes: [{ ...critic, model: 'x' }], args })
    expect(changed.error.code).toBe('lock-mismatch')
  })
})

describe('a lock that cannot be read', () => {
  const lock = (...lines) => ['{', '  "version": 1,', `  "script": "${'a'.repeat(64)}",`, ...lines, '}'].join('\n')
  test.each([
    ['', 'invalid-lock', /x.json:1:1: not valid JSON/],
    ['[]', 'invalid-lock', /x.json:1:1: .*expected object/],
    [lock(), 'invalid-lock', /x.json:4:1: .*a comma after the last item/],
    [lock('  "polcy": {}'), 'invalid-lock', /x.json:4:3: polcy: .*no such key/],
    [lock('  "policy": { "alow": "read" }'), 'invalid-lock', /x.json:4:15: policy.alow/],
    [lock('  "phases": {', '    "A": { "limits": {} } }'), 'invalid-lock', /x.json:5:12: phases.A.limits/],
    [lock('  "phases": { "__proto__": {} }'), 'invalid-lock', /x.json:4:15/],
    [lock('  "policy": {},', '  "polic\\u0079": {}'), 'invalid-lock', /x.json:5:3: policy: .*twice/],
    [lock('  "policy": { "allow": "all" }'), 'invalid-lock', /x.json:4:24: policy.allow/],
    [lock('  "limits": { "agents": -1 }'), 'invalid-lock', /x.json:4:25: limits.agents/],
    [lock('  "phases": { "A": { "deny": ["Bash("] } }'), 'invalid-lock', /x.json:4:30: .*cannot be read/],
    ['{ "version": 1 }', 'invalid-lock', /x.json:1:1: script/],
    ['\ufeff{\r\n "version": 2, "later": true }', 'lock-too-new', /x.json:2:13: .*Upgrade/],
  ])('%j', async (text, code, message) => {
    await expect(parseLock({ text, file: 'x.json' }, '.')).rejects.toMatchObject({
      code,
      message: expect.stringMatching(message),
    })
  })
})

describe('the policy and the limits', () => {
  const policy = { allow: 'write', run: true, hosts: ['*.a.test', 'b.test'], models: ['m'], deny: ['Read(./x)'] }

  test('are never widened, and each try is named', async () => {
    const wider = { allow: 'shell', network: true, outside: ['gh'], paths: ['.env'], trustProject: true, mcp: ['s'] }
    const run = await runLocked(
      ONE,
      { policy, limits: { agents: 5, tokens: 100 } },
      {
        policy: { ...wider, hosts: [...policy.hosts, 'c.test'], models: ['m', 'n'], deny: [] },
        limits: { agents: 6, tokens: 101, memoryMb: 999 },
        onPermission: () => true,
      },
    )
    expect(run.requests[0]).toMatchObject({ askableTools: [] })
    expect(run.requests[0].policy).toEqual({ ...policy, network: false })
    expect(run.of('run-started')[0].limits).toMatchObject({ agents: 5, tokens: 100, memoryMb: 128 })
    const named = run.warnings.flatMap((text) => /^\w+\.(\w+) .* more than the lock/.exec(text)?.[1] ?? [])
    expect(named.sort()).toEqual([...Object.keys(wider), 'hosts', 'models', 'agents', 'tokens', 'memoryMb'].sort())
  })

  test('are narrowed by options and by the ceiling, and a resume stays so', async () => {
    const runsDir = tempDir()
    const narrowing = { policy: { run: false, hosts: ['x.a.test'], deny: ['Edit(y)'] }, ceiling: { allow: 'read' } }
    const first = await runLocked(ONE, { policy }, { ...narrowing, limits: { agents: 2 }, runsDir })
    const narrow = { allow: 'read', network: false, models: ['m'], hosts: ['x.a.test'], deny: ['Edit(y)', 'Read(./x)'] }
    expect(first.requests[0].policy).toEqual(narrow)
    expect(first.warnings.join()).not.toContain('lock')

    const resume = { runsDir, resume: first.runId, backend: walled, inheritSettings: false }
    expect((await finishRun(ONE, resume)).agents.reused).toBe(1)
    const widened = await finishRun(ONE, { ...resume, policy: { allow: 'shell' }, limits: { agents: 5000 } })
    expect(widened.of('run-started')[0]).toMatchObject({ policy: { allow: 'write' }, limits: { agents: 1000 } })
    expect((await finishRun(`${ONE} `, resume)).error.code).toBe('lock-mismatch')

    const locked = { text: await lockWorkflow(ONE, { limits: { agents: 5000 } }) }
    expect((await finishRun(ONE, { ...resume, locked })).of('run-started')[0].limits.agents).toBe(5000)
  })

  test('each phase narrows them, any other gets what all allow, and keys follow', async () => {
    const source = `for (const phase of ['Plan', 'Fix', 'constructor', undefined]) await agent('A', { phase })
      phase('Plan'); await agent('A')`
    const phases = { Plan: { allow: 'read', network: true }, Fix: { hosts: [] } }
    const runsDir = tempDir()
    const run = await runLocked(source, { policy, phases }, { runsDir })
    const reach = run.requests.map(({ policy, tools }) => [tools.includes('Edit'), policy.run, policy.hosts?.length])
    const [plan, elsewhere] = [
      [false, true, 2],
      [false, true, undefined],
    ]
    expect(reach).toEqual([plan, [true, true, undefined], elsewhere, elsewhere, plan])
    expect(new Set(run.of('agent-queued').map(({ key }) => key)).size).toBe(3)
    expect(run.warnings).toContainEqual(expect.stringMatching(/phase "Plan", network true is more than the lock/))
    expect(await verifyRun(`${runsDir}/${run.runId}`)).toMatchObject([{ mismatch: undefined }])

    const unlocked = await finishRun("await agent('A')", { policy: run.requests[1].policy, backend: walled })
    expect(unlocked.of('agent-queued')[0].key).toBe(run.of('agent-queued')[1].key)
  })

  test('a denial that a phase caused names the phase, and no flag', async () => {
    const backend = (_request, { report }) => {
      for (const tool of ['Write', 'WebFetch']) report({ type: 'denied', tool })
      return { text: 'No.' }
    }
    const terms = { policy: { allow: 'write' }, phases: { Plan: { allow: 'read' } } }
    const run = await runLocked("await agent('A', { phase: 'Plan' })", terms, { backend })
    expect(run.denials.map(({ flag }) => flag)).toEqual([undefined, '--allow-network'])
    expect(run.of('tool-denied')[0].reason).toContain('in "Plan"')
  })

  test("a phase's restriction holds under an open shell, or refuses the run", async () => {
    const source = "return parallel(['A', 'B'].map((phase) => () => agent(phase, { phase, agentType: 'Plan' })))"
    const terms = { policy: { allow: 'shell' }, phases: { A: { run: false }, B: { deny: ['Agent(Plan)'] } } }
    const run = await runLocked(source, terms)
    expect(run.result).toEqual(['answer to A', null])
    expect(run.requests[0].policy).toEqual({ allow: 'write', network: false })
    expect((await runLocked(source, terms, { backend: echo })).error.code).toBe('policy-unenforceable')
  })
})
