import { expect, test } from 'vitest'
import { rehearsalBackend } from '../../../src/backends/rehearsal/index.js'
import { rehearse } from '../../../src/operator/approval.js'
import { planWorkflow } from '../../../src/run/plan.js'
import { renderPlan } from '../../../src/views/text/plan.js'
import { META } from '../../check/support.js'
import { finishRun } from '../../support/run.js'

const OPEN = { allow: 'write', network: true }
const PRELUDE = `${META}
const read = (schema) => agent('Look it up', { label: 'read', phase: 'Research', tools: ['WebSearch'], schema })
const edit = (text, tools = ['Edit']) => agent('Given ' + text, { label: 'edit', tools })
const of = (value) => ({ type: 'object', properties: { value }, required: ['value'] })
`

async function flows(body, policy = OPEN) {
  const { status, of } = await finishRun(PRELUDE + body, { backend: rehearsalBackend(), policy })
  expect(status).toBe('completed')
  return of('warning').flatMap(({ code, message }) => (code === 'untrusted-flow' ? message.split('. A page')[0] : []))
}

test.each([
  'await read()',
  '(await read()).slice(0, 10).toUpperCase()',
  '(await read()).slice(-10)',
  "JSON.stringify(await read(of({ type: 'array', items: of({ type: 'string' }) })))",
  "(await read(of({ type: 'string', maxLength: 12 }))).value",
  "(await read(of({ type: 'string', format: 'uri' }))).value.replace(/\\W+/g, '_')",
  "Object.keys(await read({ type: 'object', additionalProperties: { type: 'number' } }))",
])('%s is followed into a writer', async (text) => {
  expect(await flows(`await edit(${text})`)).toEqual([
    'untrusted-flow: text from the web reaches an agent that can write: "read" in "Research" → "edit"',
  ])
})

test('the path names the agents between, and a fan-out is told once', async () => {
  const body = `const page = await read()
    await agent('Unrelated', { label: 'other', tools: [] })
    await pipeline([1, 2, 3], (n) => agent(n + page, { label: 'digest', tools: [] }), (digest) => edit(digest))`
  expect(await flows(body)).toEqual([expect.stringMatching(/: "read" in "Research" → "digest" → "edit"$/)])
})

test.each([
  [['WebFetch'], { network: true }, 'send'],
  [['Bash'], { network: true, run: true }, 'send'],
  [['Bash'], { network: true, outside: ['gh pr comment:*'] }, 'run outside the wall and send'],
])('%j under %j can %s', async (tools, policy, act) => {
  expect(await flows(`await edit(await read(), ${JSON.stringify(tools)})`, policy)).toEqual([
    expect.stringContaining(`can ${act}:`),
  ])
})

test.each([
  ['the last agent only reads', "await edit(await read(), ['Read'])", OPEN],
  ['the policy gives no web', 'await edit(await read())', { allow: 'write' }],
  ['the policy gives no writing', 'await edit(await read())', { network: true }],
  ['only a choice is passed on', "await edit((await read(of({ enum: ['a', 'b'] }))).value)", OPEN],
  ['the answer is only tested', "if (await read()) await edit('nothing')", OPEN],
  [
    "a like answer is a trusted agent's",
    "const s = of({ type: 'string' }); await read(s); await edit((await agent('Look it up', { tools: ['Read'], schema: s })).value)",
    OPEN,
  ],
])('there is no warning when %s', async (_why, body, policy) => {
  expect(await flows(body, policy)).toEqual([])
})

test('an MCP server is a source, and a way to send', async () => {
  const body = "await edit(await agent('a', { label: 'ticket' }), ['mcp__tickets__comment'])"
  expect(await flows(body, { mcp: ['tickets'] })).toEqual([
    'untrusted-flow: text from an MCP server reaches an agent that can send: "ticket" → "edit"',
  ])
})

test('marked items still repeat, so a search for new ones runs dry', async () => {
  const body = `const seen = new Set()
    for (let round = 0, size = -1; seen.size > size; round++) {
      if (round > 20) throw new Error('never dry')
      size = seen.size
      const schema = of({ type: 'array', items: { type: 'string' } })
      for (const item of (await agent('More than ' + size, { label: 'round ' + round, tools: ['WebSearch'], schema })).value) seen.add(item)
    }`
  expect(await flows(body)).toEqual([])
})

test('approval shows the flow, and a need that only the rehearsal met', async () => {
  const source = `${PRELUDE}await edit(await read()); await agent('Run'.concat(' the tests'))`
  const plan = await planWorkflow(source, { backend: rehearsalBackend(), policy: OPEN })
  expect(plan.warnings).toEqual([])
  const shown = renderPlan(plan, { name: 'api' }, await rehearse(plan, {}), 10_000)
  expect(shown).toMatch(/untrusted-flow.*"read" in "Research" → "edit"/)
  expect(shown).toContain('--allow-run would allow it')
})
