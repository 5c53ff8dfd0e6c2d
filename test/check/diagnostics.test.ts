import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { checkWorkflow } from '../../src/check/check.js'
import { indexInExcerpt } from '../../src/check/findings.js'
import { checkBody, META, places } from './support.js'

const ERRORS_PAGE = readFileSync(new URL('../../docs/errors.md', import.meta.url), 'utf8')

// `§` marks where the diagnostic must point.
const ERRORS = [
  ['import-forbidden', `${META}const fs = await §import('fs')`, /import\(\)/, /have an agent read/],
  ['import-forbidden', `${META}§import fs from 'fs'`, /import statement/, /Paste the code in/],
  ['import-forbidden', `${META}return §import.meta.url`, /import\.meta/, /through args/],
  ['export-forbidden', `${META}§export function run() {}`, /only export/, /Nothing outside calls/],
  ['export-forbidden', `${META}§export default async () => {}`, /only export/, /at the top level/],
  ['export-forbidden', `${META}§export * from 'fs'`, /only export/, /Remove `export`/],
  ['meta-not-first', `const a = 1\n§${META}`, /first statement/, /Move it/],
  ['meta-not-literal', "export const meta = {\n  name: §'a' + 'b' }", /an operator/, /in full/],
  ['meta-not-literal', 'export const meta = { phases: [{ title: §args }] }', /a name/, /in full/],
  ['meta-not-literal', 'export const meta = { §__proto__: {} }', /special key/, /in full/],
  ['meta-not-literal', "export const meta = §'audit'", /not an object/, /in full/],
  ['workflow-target-not-literal', `${META}await workflow(§args.next)`, /must be a literal/, /one call for each/],
  ['workflow-target-not-literal', `${META}const run = §workflow`, /called directly/, /one call for each/],
  ['html-comment', `${META}let a = 1; a §<!--a`, /hide code/, /Write \/\//],
  ['html-comment', `${META}§--> await agent('hidden')`, /hide code/, /Write \/\//],
  ['typescript-syntax', `${META}const size§: number = 1`, /TypeScript/, /Remove the type/],
  ['typescript-syntax', `${META}§interface Finding {\n  file: string\n}`, /TypeScript/, /Remove the type/],
  ['typescript-syntax', `${META}type §Id = string`, /TypeScript/, /Remove the type/],
  ['typescript-syntax', `${META}function f(\n  a§: string,\n) {}`, /TypeScript/, /Remove the type/],
  [
    'typescript-syntax',
    `${META}const all = [1].map((n§: number) => {\n  return n\n})`,
    /TypeScript/,
    /Remove the type/,
  ],
  ['typescript-syntax', "export const meta = {\n  name: 'a',\n} §as const", /TypeScript/, /Remove the type/],
  ['syntax-error', `${META}const a = §}`, /Unexpected `}`/, /Correct/],
  ['syntax-error', `${META}if (args) {\n  log('open')§`, /ends too early/, /Close the/],
  ['syntax-error', `${META};[1].map(() => { await §agent('a') })`, /not async/, /Put `async`/],
  ['syntax-error', `${META}await agent('It'§s broken')`, /Unexpected `s`/, /Escape it/],
  ['syntax-error', `${META}await agent(\`Run \`§npm test\` now\`)`, /Unexpected `npm`/, /backtick/],
  ['syntax-error', `${META}await agent(§'one\ntwo')`, /Unterminated string/, /backticks/],
  ['syntax-error', `${META}await agent(§“Review”)`, /“/, /straight quotes/],
  ['syntax-error', `${META}let a\nlet §a`, /already been declared/, /another name/],
  ['syntax-error', `${META}const §package = 1`, /reserved/, /another name/],
  ['syntax-error', `${META}await agent(\`§Review`, /Unterminated template/, /Close it/],
  ['syntax-error', `${META}await agent(\`§Read C:\\users\`)`, /escape sequence/, /write two/],
  ['syntax-error', `${META}await agent(\`Run echo \${HOME§:-x}\`)`, /Unexpected `:`/, /starts JavaScript/],
  ['syntax-error', `${META}/* Reads src/**/*§.ts */`, /Unexpected/, /ends a comment/],
  ['syntax-error', `${META}const a = { b: 1\n  §c: 2 }`, /Unexpected `c`/, /A comma/],
  ['syntax-error', `${META}const SCHEMA = { ... §}`, /Unexpected/, /placeholder/],
  ['syntax-error', `${META}const files = {§{FILES}}`, /Unexpected/, /placeholder/],
  ['syntax-error', `${META}<<§<<<<< HEAD`, /merge conflict/, /Resolve/],
  ['syntax-error', '--§-\nname: audit\n---', /Markdown/, /script alone/],
  ['syntax-error', '§<!DOCTYPE html>', /HTML/, /script alone/],
  ['syntax-error', '{ "name"§: "audit" }', /JSON/, /script alone/],
  ['meta-not-literal', `${META.trim()}§\n\n(async () => {})()`, /runs on/, /semicolon/],
  ['syntax-error', `${META}const é = '😀', b = /§(/`, /regular expression/, /Correct/],
  ['syntax-error', `§\`\`\`js\n${META}return 1\n\`\`\`\n`, /Markdown/, /Remove the/],
  ['syntax-error', `§\`\`\`js\n${META}await agent(\`Read \${args}\`)\n\`\`\`\n`, /Markdown/, /Remove the/],
] as const

const WARNINGS = [
  ['meta-missing', '§return 1', /Claude Code would refuse/, /export const meta/],
  ['meta-incomplete', "export const meta = §{ name: 'a' }", /meta\.description/, /Give it one/],
  ['meta-phases-ignored', "export const meta = §{ name: 'a', description: 'b', phases: [1] }", /ignored/, /title/],
  ['unknown-name', `${META}const fs = §require('fs'); require('os')`, /`require`/, /loads no modules/],
  ['unknown-name', `${META}return §process.env.HOME`, /`process`/, /through args/],
  ['unknown-name', `${META}§setTimeout(() => {}, 1)`, /`setTimeout`/, /no timers/],
  ['unknown-name', `${META}await §bash('ls')`, /`bash`/, /Only agents have tools/],
  ['unknown-name', `${META}return new §URL(args)`, /`URL`/, /built-ins/],
  ['unknown-name', `${META}{ const inner = 1 }\nreturn §inner`, /`inner`/, /Declare it/],
  ['poisoned-call', `${META}return §Date.now()`, /Date\.now/, /the time through args/],
  ['poisoned-call', `${META}return §new Date`, /new Date/, /the time through args/],
  ['poisoned-call', `${META}return §globalThis.Math['random']()`, /Math\.random/, /a seed through args/],
  ['poisoned-call', `${META}return new §Function('return 1')`, /Function/, /Write the code out/],
  ['hidden-character', `${META}await agent('Be kind§\u{e0041}\u{e0042}')`, /U\+E0041, and 1 more/, /Delete it/],
  ['bidi-character', `${META}// §\u202e reversed`, /U\+202E/, /Delete it/],
  ['never-called', `${META}async function main() { return §agent('a') }`, /No agent will start/, /await main/],
  [
    'not-awaited',
    `${META}§main().catch(log)\nasync function main() { await agent('a') }`,
    /without waiting/,
    /return await/,
  ],
  ['not-awaited', `${META};§(async () => { await agent('a') })()`, /without waiting/, /return await/],
  ['not-awaited', `${META}§args.forEach(async (file) => log(await agent(file)))`, /without waiting/, /not forEach/],
  ['unbounded-loop', `${META}§while (await agent('More?')) {}`, /no counter/, /Count the rounds/],
] as const

describe.each([
  ['error', ERRORS],
  ['warning', WARNINGS],
] as const)('each %s has its file, place, source line and mend', (severity, cases) => {
  test.each(cases)('%s in %j', async (code, marked, message, mend) => {
    const source = marked.replace('§', '')
    const before = marked.slice(0, marked.indexOf('§')).split('\n')
    const report = await checkWorkflow(source, { filename: 'dir/w.js' })
    expect(report.ok).toBe(severity === 'warning')
    expect(report.diagnostics).toEqual([
      {
        severity,
        code,
        message: expect.stringMatching(message),
        mend: expect.stringMatching(mend),
        file: 'dir/w.js',
        line: before.length,
        column: before.at(-1).length + 1,
        excerpt: source.split('\n')[before.length - 1],
      },
    ])
    expect(ERRORS_PAGE).toContain(`| \`${code}\` |`)
  })
})

test.each([
  "return typeof process === 'undefined' ? null : process.cwd()",
  'const Date = { now: () => 1 }; return Date.now()',
  'return [new Date(0), Date.parse(args), Math.floor(1.5)]',
  'const a = { require: 1 }; return a.require + later(); function later() { return arguments.length }',
  'outer: for (const a of []) { try { continue outer } catch ({ message }) { log(message) } }',
  'class A { static b = A; #c = 1; d() { return #c in this } }',
  "log(await agent('a'))",
  "const main = () => agent('a'); return main()",
  'let a = 2; return [a --> 0, a < !--a]',
  'return `<!-- a comment for the agent -->`',
])('there is nothing to say of %s', async (body) => {
  expect((await checkBody(body)).diagnostics).toEqual([])
})

test.each(['export let meta = {}', 'const meta = {}; export { meta }'])(
  '%s is shown the right form',
  async (source) => {
    const [first] = (await checkWorkflow(source)).diagnostics
    expect(first).toMatchObject({ code: 'export-forbidden', mend: expect.stringContaining('with `const`') })
  },
)

test('every fault is reported at once, errors first', async () => {
  const report = await checkBody("Date.now()\nexport const a = 1\nimport('b')")
  expect(places(report)).toEqual(['export-forbidden 3:1', 'import-forbidden 4:1', 'poisoned-call 2:1'])
})

test('a flood of one warning is cut short, and hides no error', async () => {
  const { diagnostics } = await checkBody(`${'Date.now()\n'.repeat(80)}import('a')`)
  expect(diagnostics).toHaveLength(51)
  expect(diagnostics[0].code).toBe('import-forbidden')
  expect(diagnostics[50].message).toContain('30 more')
})

test('a long line is cut around the fault', async () => {
  const [{ column, excerpt }] = (await checkBody(`${'1;'.repeat(5000)}import('a');${'2;'.repeat(5000)}`)).diagnostics
  expect(column).toBe(10_001)
  expect(excerpt).toHaveLength(120)
  expect(excerpt.slice(indexInExcerpt(column))).toMatch(/^import\('a'\)/)
})

test('strict mode names the first use of each piece of sugar', async () => {
  const body = "phase('a')\nlog(1); log(2)"
  expect(places(await checkBody(body, { strict: true }))).toEqual(['sugar-forbidden 2:1', 'sugar-forbidden 3:1'])
  expect(await checkBody(body)).toMatchObject({ ok: true, sugar: ['phase', 'log'] })
})

test('a child is warned that it can run no child', async () => {
  const report = await checkBody("await workflow('deeper')", { child: true })
  expect([places(report), report.children]).toEqual([['workflow-nested 2:7'], []])
})

test.each([undefined, null, 7, Buffer.from('return 1')])('a source of %j is refused', async (source) => {
  expect(await checkWorkflow(source)).toMatchObject({ ok: false, diagnostics: [{ code: 'invalid-source' }] })
})

test("a report is the caller's own: changing it does not change the next", async () => {
  const first = await checkBody("import('a')")
  first.diagnostics.length = 0
  expect(places(await checkBody("import('a')"))).toEqual(['import-forbidden 2:1'])
})

describe('a file as people save it', () => {
  const clean = `${META}const prompt = \`One\ntwo\`\nawait agent(prompt, { model: 'haiku' })\n  Date.now()\n`
  const essence = ({ sha256: _hash, claudeCodeRefusals: _refusals, ...rest }) => rest

  test.each([
    ['a BOM', `\ufeff${clean}`],
    ['CRLF', clean.replaceAll('\n', '\r\n')],
    ['no last line end', clean.trimEnd()],
  ])('with %s has the same report, and its own hash', async (_name, source) => {
    const report = await checkWorkflow(source)
    expect(essence(report)).toEqual(essence(await checkWorkflow(clean)))
    expect(report.sha256).toBe(createHash('sha256').update(source).digest('hex'))
  })

  test('with a BOM, a shebang and CRLF keeps its own line numbers', async () => {
    const report = await checkWorkflow(`\ufeff#!/usr/bin/env cordon\n${clean}`.replaceAll('\n', '\r\n'))
    expect(report).toMatchObject({ ok: true, meta: { name: 'test' }, agents: [{ line: 5, column: 7 }] })
    expect(places(report)).toEqual(['poisoned-call 6:3'])
  })

  test('with nothing in it is named after its file', async () => {
    expect(await checkWorkflow('', { filename: 'a/my.flow.js' })).toMatchObject({ ok: true, meta: { name: 'my.flow' } })
  })
})
