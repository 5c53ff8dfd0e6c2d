// The scripts that ship, and those that the guide teaches by.
import { readFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { rehearsalBackend } from '../../src/backends/rehearsal/index.js'
import { checkWorkflow } from '../../src/check/check.js'
import { packagePath } from '../../src/common/locations.js'
import { cliWorld } from '../support/cli.js'
import { finishRun } from '../support/run.js'

const example = (name) => readFileSync(packagePath('fixtures', 'workflows', `${name}.js`), 'utf8')

/** A rehearsal in which the calls that `fails` picks fail. */
function rehearse(source, args?, fails = (_request) => false) {
  const made = rehearsalBackend()
  const backend = (request, context) => (fails(request) ? Promise.reject(new Error('Down')) : made(request, context))
  return finishRun(source, { args, backend: Object.assign(backend, made), policy: { allow: 'write' } })
}

test.each([
  ['audit', 'read', ['Survey', 'Review', 'Refute'], 'confirmed'],
  ['fix', 'write', ['Find', 'Fix', 'Merge'], 'notMerged'],
  ['migrate', 'write', ['Discover', 'Plan', 'Pilot', 'Migrate'], 'edited'],
  ['review', 'read', ['Survey', 'Test', 'Review', 'Refute'], 'confirmed'],
  ['research', 'read', ['Plan', 'Research', 'Cross-check', 'Write'], 'answer'],
])('%s passes the check, and rehearses by name through all its phases', async (name, allow, titles, key) => {
  const report = await checkWorkflow(example(name))
  expect(report).toMatchObject({ diagnostics: [], claudeCodeRefusals: [], meta: { name }, needs: { allow } })
  expect(report.meta.phases.map(({ title }) => title)).toEqual(titles)

  const { status, stdout, stderr } = await cliWorld().run([
    'run',
    name,
    ...(name === 'fix' ? [] : ['src']),
    '--backend',
    'rehearsal',
    '--json',
  ])
  const { result, agents, phases, usage } = JSON.parse(stdout)
  expect([status, agents.failed, usage.outputTokens]).toEqual([0, 0, 0])
  expect(phases.filter((phase) => phase.agents > 0).map(({ title }) => title)).toEqual(titles)
  expect(JSON.stringify(result[key])).toMatch(/made-up/i)
  expect(stderr).toContain(`By phase: ${phases.map((phase) => `${phase.title} ${phase.agents}`).join(', ')}`)
})

describe('a failed agent is never taken for an answer', () => {
  const inPhase = (title) => (request) => request.phase === title

  test('audit: a finding whose sceptic failed is unverified', async () => {
    const { result, requests } = await rehearse(example('audit'), undefined, inPhase('Refute'))
    expect(result).toMatchObject({ confirmed: [], refuted: [], notReviewed: [] })
    expect(result.unverified.length).toBe(requests.filter(inPhase('Refute')).length)
    expect(result.unverified).not.toEqual([])
  })

  test('audit: a file whose review failed, or that is past maxFiles, is not reviewed', async () => {
    const { result, requests } = await rehearse(example('audit'), { maxFiles: 1 }, inPhase('Review'))
    expect(requests).toHaveLength(2)
    expect(`review ${result.notReviewed[0]}`).toBe(requests[1].label)
    expect(result.notReviewed.length).toBeGreaterThan(1)
  })

  test('migrate: no other edit starts after a failed pilot', async () => {
    const { error, requests } = await rehearse(example('migrate'), ['a.js', 'b.js'], inPhase('Pilot'))
    expect(error.message).toContain('pilot edit of a.js failed')
    expect(requests.map(({ label }) => label)).toEqual(['plan a.js', 'plan b.js', 'edit a.js'])
  })

  test('migrate: a file whose plan or edit failed is listed', async () => {
    const fails = ({ label }) => label === 'plan b.js' || label === 'edit c.js'
    const { result } = await rehearse(example('migrate'), ['a.js', 'b.js', 'c.js'], fails)
    expect(result).toMatchObject({ edited: [{ file: 'a.js' }], unchanged: [], failed: ['b.js', 'c.js'] })
  })

  test('research: a claim that one checker missed is not supported', async () => {
    const { result } = await rehearse(example('research'), 'Why?', ({ label }) => label.startsWith('source '))
    expect(result.supported).toEqual([])
    expect(result.unverified).not.toEqual([])
  })
})

const guide = readFileSync(packagePath('docs', 'guide.md'), 'utf8')
const taught = [...guide.matchAll(/^```js\n(.*?name: '(.*?)'.*?)^```/gms)].map(([, source, name]) => [name, source])

test("each block of the guide's JavaScript is a whole script", () => {
  expect(taught).toHaveLength(guide.match(/^```js$/gm).length)
})

test.each(taught)("the guide's %s has no warning, and rehearses with no failure", async (_name, source) => {
  expect(await checkWorkflow(source)).toMatchObject({ diagnostics: [], claudeCodeRefusals: [] })
  const { status, agents, failures, warnings } = await rehearse(source)
  expect([status, failures, warnings]).toEqual(['completed', [], []])
  expect(agents.total).toBeGreaterThan(1)
})
