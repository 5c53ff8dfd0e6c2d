import { describe, expect, it } from 'vitest'
import { toolsFor } from '../../src/policy/grants.js'
import { echo, finishRun, watchRun } from '../support/run.js'

const READ = ['Read', 'Glob', 'Grep']
const WRITE = [...READ, 'Edit', 'Write', 'NotebookEdit']

describe('tools', () => {
  it.each([
    ['read', { allow: 'read' }, undefined, undefined, READ],
    ['write', { allow: 'write' }, undefined, undefined, WRITE],
    ['shell', { allow: 'shell' }, undefined, undefined, [...WRITE, 'Bash']],
    ['network', { allow: 'read', network: true }, undefined, undefined, [...READ, 'WebFetch', 'WebSearch']],
    ['a call that asks for more', { allow: 'read' }, undefined, ['Read', 'Bash', 'mcp__x', 'Task'], ['Read']],
    ['a definition that asks for more', { allow: 'read' }, { tools: ['*', 'Bash'] }, undefined, READ],
    ['both narrowing', { allow: 'shell' }, { tools: ['read', 'Bash'] }, ['Bash', 'Edit'], ['Bash']],
    ['an empty list', { allow: 'shell' }, undefined, [], []],
    ['a partial grant', { allow: 'shell' }, { tools: ['Bash(git log:*)'] }, undefined, []],
    ['a partial ban', { allow: 'shell' }, { disallowedTools: ['Bash(rm:*)'] }, undefined, WRITE],
  ])('under %s', (_, policy, definition, asked, granted) => {
    expect(toolsFor(policy, definition, asked).granted).toEqual(granted)
  })

  it('are read-only by default, whatever the script passes', async () => {
    const { requests } = await finishRun("await agent('A', { tools: ['Read', 'Bash'], policy: { allow: 'shell' } })")
    expect(requests).toMatchObject([
      { tools: ['Read'], askableTools: [], policy: { allow: 'read', network: false }, cwd: process.cwd() },
    ])
  })

  it('reach no folder outside the project', async () => {
    const { result, requests, failures } = await finishRun("return agent('A', { cwd: '/' })")
    expect({ result, requests, failures }).toMatchObject({
      result: null,
      requests: [],
      failures: [{ cause: 'blocked' }],
    })
  })
})

it('gives null for a model or type off the list, and names the flag', async () => {
  const script = `return parallel([{ model: 'opus' }, { model: 'haiku' }, { agentType: 'Plan' }, { agentType: 'costly' }, { model: 'x; rm' }]
    .map(options => () => agent('A', options)))`
  const agentTypes = [{ name: 'costly', instructions: '', model: 'opus' }]
  const run = await finishRun(script, { agentTypes, policy: { models: ['haiku'], agentTypes: ['costly'] } })
  expect(run.result).toEqual([null, 'answer to A', null, null, null])
  expect(run.requests).toHaveLength(1)
  expect(run.failures.map(({ cause, flag }) => `${cause} ${flag}`)).toEqual([
    'blocked --allow-model opus',
    'blocked --allow-agent-type Plan',
    'blocked --allow-model opus',
    'blocked --allow-model <name>',
  ])
})

it('counts denied tools, with the flag where one would help', async () => {
  const backend = (request, { report }) => {
    for (const tool of ['Bash', 'Bash', 'WebFetch', 'Read']) report({ type: 'denied', tool })
    return echo(request)
  }
  expect((await finishRun("await agent('A')", { backend })).denials).toEqual([
    { tool: 'Bash', count: 2, flag: '--allow shell' },
    { tool: 'WebFetch', count: 1, flag: '--allow-network' },
    { tool: 'Read', count: 1 },
  ])
})

describe('permission questions', () => {
  const asking =
    (detail) =>
    async (request, { askPermission }) =>
      request.prompt === 'ask' ? { text: String(await askPermission({ tool: 'Bash', detail })) } : echo(request)
  const backend = asking('make')

  it('hold only the agent that asks, and are no stall', async () => {
    let allow
    const onPermission = () => new Promise((resolve) => (allow = resolve))
    const run = watchRun("return parallel([() => agent('ask', { stallMs: 10 }), () => agent('B')])", {
      backend,
      onPermission,
    })
    expect(await run.until('agent-finished')).toMatchObject([{ agentId: 1 }])
    await new Promise((resolve) => setTimeout(resolve, 100))
    allow(true)
    expect(await run.outcome).toMatchObject({ result: ['true', 'answer to B'], denials: [] })
    expect(run.requests).toHaveLength(2)
  })

  it.each([
    ['nobody is there', "agent('ask')", { backend }],
    ['the hook throws', "agent('ask')", { backend, onPermission: () => Promise.reject(new Error()) }],
    ['the hook says anything but true', "agent('ask')", { backend, onPermission: () => 'no' }],
    ['the call narrowed the tool away', "agent('ask', { tools: ['Read'] })", { backend, onPermission: () => true }],
    [
      'the request is too long to show',
      "agent('ask')",
      { backend: asking('x'.repeat(9000)), onPermission: () => true },
    ],
  ])('are denied and recorded when %s', async (_, call, options) => {
    expect(await finishRun(`return ${call}`, options)).toMatchObject({
      result: 'false',
      denials: [{ tool: 'Bash', count: 1 }],
    })
  })

  it('are withdrawn when the agent is stopped', async () => {
    let question
    const onPermission = (_, { signal }) => new Promise(() => (question = signal))
    const run = watchRun("return [await agent('ask')]", { backend, onPermission })
    await run.until('permission-asked')
    await new Promise(setImmediate)
    run.stopAgent(0)
    expect((await run.outcome).result).toEqual([null])
    expect(question.aborted).toBe(true)
  })
})
