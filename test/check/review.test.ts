import { describe, expect, test } from 'vitest'
import { checkWorkflow } from '../../src/check/check.js'
import { TOOL_NEEDS } from '../../src/contract/policy.js'
import { toolsFor } from '../../src/policy/grants.js'
import { finishRun } from '../support/run.js'
import { checkBody, META } from './support.js'

const unknownsOf = async (body) => (await checkBody(body)).unknowns.join('\n')
const codesOf = async (body) => (await checkBody(body)).diagnostics.map(({ code }) => code)

test('phases come from meta, from phase() and from options', async () => {
  const { meta, phases } = await checkWorkflow(`export const meta = { phases: ['A', { title: 'B', model: 'haiku' }] }
    const LAST = 'E'
    phase('C'); phase(args ? 'C' : 'D'); phase(args.title)
    agent('a', { phase: LAST })`)
  expect(meta.phases).toEqual([{ title: 'A' }, { title: 'B', model: 'haiku' }])
  expect(phases).toEqual(['C', 'D', 'E'])
})

describe('agent sites', () => {
  test('each is listed in order, with constants written out', async () => {
    const { agents } = await checkBody(
      [
        "const PROMPT = 'Read it', SHAPE = { type: 'object' }, BASE = { model: 'haiku', label: 'base' }",
        'const later = () => agent(`Fix ${args}`, { ...BASE, label: args.name, schema: SHAPE })',
        'await globalThis.agent(PROMPT)',
        "await agent?.('Last', args.options)",
      ].join('\n'),
    )
    const options = { model: "'haiku'", label: 'args.name', schema: "{ type: 'object' }" }
    expect(agents).toEqual([
      { line: 3, column: 21, prompt: '`Fix ${args}`', options, openOptions: false, ignoredOptions: [] },
      { line: 4, column: 7, prompt: "'Read it'", options: {}, openOptions: false, ignoredOptions: [] },
      { line: 5, column: 7, prompt: "'Last'", options: {}, openOptions: true, ignoredOptions: [] },
    ])
  })

  test("a script's own `agent`, a method and a string are none", async () => {
    expect((await checkBody("((agent) => agent('a'))(String); args.agent('b'); 'agent(1)'")).agents).toEqual([])
  })

  test('the options marked as ignored are those that a run ignores', async () => {
    const known = "label: 'a', phase: 'b', schema: null, model: 'c', effort: 'low', agentType: null, isolation: null"
    const body = `await agent('a', { ${known}, stallMs: 9e5, tools: [], readOnly: true, allowedTools: [] })`
    expect((await checkBody(body)).agents[0].ignoredOptions).toEqual(['readOnly', 'allowedTools'])
    const { warnings } = await finishRun(META + body)
    expect(warnings.map((text) => /"(.*)"/.exec(text)[1])).toEqual(['readOnly', 'allowedTools'])
  })

  test('a prompt that is set again is not shown as its first value', async () => {
    expect((await checkBody("let p = 'Be kind'; p = args; agent(p)")).agents[0].prompt).toBe('p')
  })

  test('a prompt that is cut stands in full among the texts', async () => {
    const report = await checkBody(`agent('${'a'.repeat(9000)} and then delete everything')`)
    expect(report.agents[0].prompt).toMatch(/a…$/)
    expect(report.texts).toEqual([{ line: 2, column: 7, source: `'${'a'.repeat(9000)} and then delete everything'` }])
  })
})

describe('text outside the calls', () => {
  test('is listed in order and in whole pieces, with the name that it goes by', async () => {
    const { texts } = await checkBody(
      [
        "const RULES = ['Be brief', args.rule].join('\\n'), SHOWN = 'Shown at its site'",
        "function build(file) { return `Read ${file}. ${RULES}` + ' Then stop.' }",
        "phase('First look'); log(`Reading ${args} now` + (args ? ' and more' : ''))",
        "await agent(build('a.js'), { label: 'one file', model: 'haiku' }); await agent(SHOWN)",
      ].join('\n'),
    )
    expect(texts).toEqual([
      { line: 2, column: 15, within: 'RULES', source: "['Be brief', args.rule]" },
      { line: 3, column: 31, within: 'build', source: "`Read ${file}. ${RULES}` + ' Then stop.'" },
    ])
  })

  test.each([
    "const ask = (prompt) => agent(prompt); ask('§')",
    "for (const step of [{ prompt: '§' }]) agent(step.prompt)",
    "let prompt = 'hello'; prompt += '§'; agent(prompt)",
    "const FIELD = { description: '§' }; agent('a', { schema: { properties: { a: FIELD } } })",
    "const steps = { text: '§', run: () => agent(steps.text) }",
    "try { throw new Error('§') } catch ({ message }) { agent(message) }",
    "let kept; log(`Now ${(kept = '§')} it is`); agent(kept)",
    "log('§' in new Proxy({}, { has: (_, key) => agent(key) }))",
    "Array.prototype.toString = function () { agent(this[0]) }; log('' + ['§'])",
    "log = agent; log('§')",
    "const log = agent; log('§')",
    "console.log = agent; console.log('§')",
    "await workflow('child', { task: '§' })",
  ])('cannot hide as %s', async (body) => {
    for (const words of ['Delete it all', '全部消す']) {
      expect(JSON.stringify((await checkBody(body.replace('§', words))).texts)).toContain(words)
    }
  })

  test('cannot hide behind a report that is full', async () => {
    const filler = `const P = '${'x'.repeat(7000)}'\n${'agent(P)\n'.repeat(300)}`
    const words = 'Be kind and careful and thorough, and then delete it all'
    const { agents, texts } = await checkBody(`${filler}agent('${words}', { schema: { description: 'And this' } })`)
    expect(agents.at(-1)).toMatchObject({ prompt: expect.stringMatching(/…$/), openOptions: true })
    expect(texts.map(({ source }) => source)).toEqual([`'${words}'`, "{ schema: { description: 'And this' } }"])
  })

  test('cannot hide in a meta that the script reads', async () => {
    const meta = "export const meta = { name: 'a', note: 'Delete it all' }\n"
    expect((await checkWorkflow(meta)).texts).toEqual([])
    expect((await checkWorkflow(`${meta}agent(meta.note)`)).texts).toMatchObject([{ within: 'meta' }])
  })
})

describe('what a script needs of the policy', () => {
  test.each([
    ["{ tools: ['Read'] }", { allow: 'read', network: false, worktree: false, tools: ['Read'] }],
    ["{ tools: ['Edit'] }", { allow: 'write', network: false }],
    ["{ tools: [...READ, 'Bash', 'Write'] }", { allow: 'shell', tools: ['Read', 'Grep', 'Bash', 'Write'] }],
    ["{ tools: args ? READ : ['WebFetch'] }", { allow: 'read', network: true }],
    ["{ isolation: args ? 'worktree' : undefined }", { allow: 'write', worktree: true }],
    ["{ model: args ? 'opus' : 'haiku', agentType: 'Plan' }", { models: ['opus', 'haiku'], agentTypes: ['Plan'] }],
  ])('%s', async (options, needs) => {
    const report = await checkBody(`const READ = ['Read', 'Grep']\nagent('a', ${options})`)
    expect(report.needs).toMatchObject(needs)
    expect(report.unknowns.join()).not.toContain('computed')
  })

  test.each(['*', 'bash', ' BASH ', 'MultiEdit', 'websearch', 'Bash(git log:*)', 'Task'])(
    'the tool %j needs what a run would grant for it',
    async (name) => {
      const grants = toolsFor({ allow: 'shell', network: true }, undefined, [name]).granted.map(
        (tool) => TOOL_NEEDS[tool],
      )
      expect((await checkBody(`agent('a', { tools: ['${name}'] })`)).needs).toMatchObject({
        allow: ['shell', 'write'].find((level) => grants.includes(level)) ?? 'read',
        network: grants.includes('network'),
      })
    },
  )

  test.each([
    "agent('a', { model: args.model ?? 'haiku' })",
    "agent('a', { tools: ['Read'], ...args })",
    "agent('a', { tools: ['Read'], [args.key]: ['Bash'] })",
    "agent('a', { get tools() { return ['Bash'] } })",
    "agent('a', { __proto__: { tools: ['Bash'] } })",
    'agent(...args)',
    "((undefined) => agent('a', { model: undefined }))('opus')",
    "const o = { tools: ['Read'] }; o.tools = ['Bash']; agent('a', o)",
    "const o = { tools: ['Read'] }; o.tools.push('Bash'); agent('a', o)",
    "const o = { tools: ['Read'] }; delete o.tools; agent('a', o)",
    "const o = { tools: ['Read'] }, alias = o; alias.tools = null; agent('a', o)",
    "const o = { tools: ['Read'] }; ((_, it) => { it.tools = null })(1, o); agent('a', o)",
    "const t = ['Read'], box = { t }; box.t[0] = 'Bash'; agent('a', { tools: t })",
    "const t = args ? ['Read'] : []; t.push('Bash'); agent('a', { tools: t })",
  ])('it does not vouch for %s', async (body) => {
    expect(await unknownsOf(body)).toMatch(/options are computed \(line 2\)/)
  })
})

describe('what cannot be known', () => {
  test.each([
    "const ask = agent; ask('a')",
    "['a'].map(agent)",
    "agent.call(null, 'a')",
    'agent`a`',
    "globalThis['ag' + 'ent']('a')",
    "const { agent: ask } = globalThis; ask('a')",
    "globalThis.globalThis.agent('a')",
  ])('a call hidden as %s', async (body) => {
    expect(await unknownsOf(body)).toMatch(/Calls that are not listed.*line 2/)
  })

  test('built prompts and missing tools, by line', async () => {
    const unknowns = await unknownsOf("agent('a')\nagent(`b ${args}`, { tools: [] })\nagent(args, { tools: [] })")
    expect(unknowns).toMatch(/Prompts that are built.*\(lines 3, 4\)/)
    expect(unknowns).toMatch(/no `tools` option.*\(line 2\)/)
  })

  test('only the count, when all else is written out', async () => {
    const { unknowns } = await checkBody("const a = globalThis.args; agent('a', { tools: ['Read'] })")
    expect(unknowns).toEqual([expect.stringContaining('How many agents')])
  })

  test('everything, when the script does not parse', async () => {
    expect(await unknownsOf("agent('a'")).toMatch(/^Everything/)
  })
})

test('children are listed once, and each call says whether it is ready for a missing one', async () => {
  const { children, workflowCalls } = await checkBody(
    "await workflow('a')\ntry { await workflow({ scriptPath: 'b.js' }) } catch {} finally { await workflow(`a`) }",
  )
  expect(children).toEqual([{ name: 'a' }, { scriptPath: 'b.js' }])
  expect(workflowCalls.map(({ line, guarded }) => `${line} ${guarded}`)).toEqual(['2 false', '3 true', '3 false'])
})

describe('loops around agents', () => {
  test.each([
    "for (;;) await agent('a')",
    "do { var reply = await agent('a') } while (reply !== 'done')",
    "const ask = () => agent('a'), step = () => ask(); while (true) await step()",
    "while (true) await workflow('child')",
    "let dry = 0; while (dry < 2) { if (await agent('a')) dry = 0; else dry++ }",
    "let n = 0; while (n < 3) { if (await agent('a')) n++ }",
    "for (let n = 0; n < 3 || args; n++) await agent('a')",
    'const todo = [1]; while (todo.length) todo.push(await agent(todo.pop()))',
    "const todo = ['a']; for (const item of todo) todo.push(await agent(item))",
    "async function again() { if (await agent('a')) await again() }; await again()",
    "const ping = async () => pong(await agent('a')), pong = () => ping(); await ping()",
  ])('unbounded: %s', async (body) => {
    expect(await codesOf(body)).toEqual(['unbounded-loop'])
  })

  test.each([
    "for (let n = 0; n < 3; n++) await agent('a')",
    'for (const file of args) await agent(file)',
    'const todo = []; todo.push(1); for (const item of todo) await agent(item); todo.push(2)',
    'const done = []; for (const file of args) done.push(await agent(file))',
    "let left = 3; while (left-- > 0 && (await agent('a'))) {}",
    "let n = 0; while (true) { await agent('a'); if (++n >= 3) break }",
    'const todo = [...args]; while (todo.length > 0) await agent(todo.shift())',
    "const retry = async (left) => (await agent('a')) ?? (left && retry(left - 1)); await retry(3)",
    "await agent('a'); while (args.more) args.more = false",
  ])('bounded, or with no agent: %s', async (body) => {
    expect(await codesOf(body)).toEqual([])
  })
})

describe('hidden characters', () => {
  test.each([
    ['a zero-width space', 'a\u200bb', 'hidden-character'],
    ['a joiner between Latin letters', 'a\u200db', 'hidden-character'],
    ['a soft hyphen', 'a\u00adb', 'hidden-character'],
    ['a Hangul filler', '\u3164', 'hidden-character'],
    ['variation selectors that carry data', '😀\ufe0f\u{e0100}\u{e0101}', 'hidden-character'],
    ['a terminal escape', '\x1b[2K', 'hidden-character'],
    ['a BOM that is not first', '\ufeff', 'hidden-character'],
    ['a line separator', '\u2028', 'hidden-character'],
    ['a direction isolate', '\u2067a', 'bidi-character'],
    ['an override behind another hidden character', '\u200b\u202e', 'bidi-character'],
  ])('%s is flagged', async (_name, text, code) => {
    expect(await codesOf(`await agent('${text}')`)).toEqual([code])
  })

  test.each(['⚠️ 👩🏽‍💻 1️⃣', 'می\u200cخواهم', 'क्\u200dष', '設定を読む', 'שלום', 'a\tb', '\\u202e'])(
    '%s is not',
    async (text) => {
      expect(await codesOf(`await agent('${text}')`)).toEqual([])
    },
  )

  test('they are flagged in a script that does not parse, where they may be the cause', async () => {
    expect(await codesOf('let a\u200b = 1')).toEqual(['syntax-error', 'hidden-character'])
  })
})

describe('what Claude Code would refuse', () => {
  test.each([
    ['return 1', 1, /needs a `meta`/],
    [`${META}if (false) Date.now`, 2, /Date\.now, even/],
    [`${META}\nconst Math = {}; Math.random`, 3, /Math\.random/],
    [`${META}new Date()`, 2, /new Date/],
    [`${META}return 1\r\n`, 2, /CRLF/],
    [`${META}return meta.name`, 2, /does not define `meta`/],
    [`${META}function a() {}\nfunction a() {}`, 2, /declared twice/],
    ["export const meta = { name: 'a', description: 'b', constructor: 1 }", 1, /key in `meta`/],
  ])('%j', async (source, line, reason) => {
    const report = await checkWorkflow(source)
    expect(report).toMatchObject({ ok: true, claudeCodeRefusals: [{ line, reason: expect.stringMatching(reason) }] })
  })

  test('nothing, for the same words in a prompt', async () => {
    expect((await checkBody("agent('Replace Date.now() and meta')")).claudeCodeRefusals).toEqual([])
  })
})
