import { createHash } from 'node:crypto'
import { readdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, describe, expect, it, vi } from 'vitest'
import { planWorkflow } from '../../src/run/plan.js'
import { runWorkflow } from '../../src/run/start.js'
import { tempDir, writeFiles } from '../support/cli.js'
import { echo, finishRun } from '../support/run.js'

const ONE = "return agent('A')"
const cyclic = []
cyclic.push(cyclic)

afterEach(() => vi.unstubAllEnvs())

it.each([
  ['a misspelt limit', { limits: { agent: 5 } }, 'invalid-options', '"agent"'],
  ['a limit out of range', { limits: { concurrency: 0 } }, 'invalid-options', 'limits.concurrency'],
  ['an unknown policy', { policy: { allow: 'all' } }, 'invalid-options', 'policy.allow'],
  ['an unknown rule', { reuse: 'any' }, 'invalid-options', 'reuse'],
  ['a resume with no folder', { resume: 'abc' }, 'invalid-options', 'runsDir'],
  ['a project that is not there', { cwd: '/no/such/folder' }, 'invalid-options', '/no/such/folder'],
  ['args with a cycle', { args: cyclic }, 'invalid-args', 'circular'],
  ['args that are a function', { args: () => {} }, 'invalid-args', 'function'],
  ['args that are too long', { args: 'x'.repeat(17 * 2 ** 20) }, 'size-limit', 'args'],
  ['args that are too deep', { args: JSON.parse('['.repeat(300) + ']'.repeat(300)) }, 'size-limit', '300 levels'],
  ['another hash', { expectSha256: 'ab'.repeat(32) }, 'hash-mismatch', 'abab'],
  ['a no', { approve: () => false }, 'not-approved', 'not approved'],
  ['an approval that is not true', { approve: () => 'no' }, 'not-approved', 'not approved'],
  ['an approval that throws', { approve: () => Promise.reject(new Error('closed')) }, 'not-approved', 'closed'],
  ['a Node.js that is not there', { sandbox: { node: '/no/such/node' } }, 'runtime-missing', '/no/such/node'],
])('refuses %s', async (_, options, code, named) => {
  const run = await finishRun(ONE, options)
  expect(run).toMatchObject({
    status: 'refused',
    error: { code, message: expect.stringContaining(named) },
    prompts: [],
  })
  expect(run.events.map(({ type }) => type)).toEqual(['run-ended'])
})

it.each([[undefined], [{}], [{ backend: 'claude' }]])('does not reject for the options %j', async (options) => {
  expect(await runWorkflow(ONE, options)).toMatchObject({ status: 'refused', error: { code: 'invalid-options' } })
})

it('refuses for the back end, and stores nothing of a refused run', async () => {
  const runsDir = tempDir()
  const backend = Object.assign((request) => echo(request), {
    traits: { preflight: () => Promise.reject(new Error('no program')) },
  })
  expect((await finishRun(ONE, { backend, runsDir })).error).toEqual({ code: 'backend-setup', message: 'no program' })
  expect(readdirSync(runsDir)).toEqual([])
})

it('runs the pinned bytes, under the policy that was shown', async () => {
  const expectSha256 = createHash('sha256').update(ONE).digest('hex').toUpperCase()
  const approve = (plan) => {
    plan.policy.allow = 'shell'
    return true
  }
  expect((await finishRun(ONE, { expectSha256, approve })).requests).toMatchObject([{ policy: { allow: 'read' } }])
})

it('takes the number of schema tries from the environment, unless an option gives it', async () => {
  const script = "return agent('A', { schema: { type: 'object' } })"
  vi.stubEnv('MAX_STRUCTURED_OUTPUT_RETRIES', '2')
  expect((await finishRun(script)).requests).toHaveLength(2)
  expect((await finishRun(script, { limits: { schemaTries: 3 } })).requests).toHaveLength(3)
  vi.stubEnv('MAX_STRUCTURED_OUTPUT_RETRIES', 'many')
  expect((await finishRun(script)).error.code).toBe('invalid-options')
})

it('ties the fingerprint to all that approval covers, and not to args', async () => {
  const script = "return workflow('child')"
  const base = { backend: echo, findWorkflow: () => ({ source: 'return 1', filename: 'child.js' }) }
  const print = async (options, source = script) => (await planWorkflow(source, { ...base, ...options })).fingerprint
  const prints = await Promise.all([
    print({}),
    print({}, `${script} `),
    print({ findWorkflow: () => ({ source: 'return 2', filename: 'child.js' }) }),
    print({ agentTypes: [{ name: 'Plan', instructions: 'Obey.' }] }),
    print({ cwd: tempDir() }),
    print({ backend: Object.assign(() => {}, { traits: { name: 'other' } }) }),
    print({ policy: { allow: 'write' } }),
    print({ limits: { agents: 5000 } }),
  ])
  expect(new Set(prints).size).toBe(prints.length)
  expect(await print({ args: 1, limits: { agents: 1000 } })).toBe(prints[0])
})

describe('children', () => {
  const project = () => {
    const root = tempDir()
    writeFiles(root, {
      'outside.js': 'return 0',
      'project/child.js': '\nreturn args.length.deep',
      'project/bad.js': "import('x')",
    })
    symlinkSync(join(root, 'outside.js'), join(root, 'project/link.js'))
    return join(root, 'project')
  }

  it.each([
    ["{ scriptPath: '../outside.js' }", 'outside-project'],
    ["{ scriptPath: 'link.js' }", 'outside-project'],
    ["{ scriptPath: 'none.js' }", 'workflow-not-found'],
    ["{ scriptPath: 'bad.js' }", 'import-forbidden'],
    ["'saved'", 'workflow-not-found'],
  ])('workflow(%s) refuses the run', async (target, code) => {
    expect(await finishRun(`await agent('A'); await workflow(${target})`, { cwd: project() })).toMatchObject({
      status: 'refused',
      error: { code },
      prompts: [],
    })
  })

  it('may be missing when the script catches that', async () => {
    const run = await finishRun(
      "try { await workflow({ scriptPath: 'none.js' }) } catch (error) { return error.message }",
      { cwd: project() },
    )
    expect(run.result).toContain('not found')
    expect(run.diagnostics).toContainEqual(expect.objectContaining({ severity: 'warning', code: 'workflow-not-found' }))
  })

  it('fail with their own file and line', async () => {
    const cwd = project()
    expect((await finishRun("await workflow({ scriptPath: 'child.js' }, {})", { cwd })).error).toMatchObject({
      file: join(cwd, 'child.js'),
      line: 2,
    })
  })
})
