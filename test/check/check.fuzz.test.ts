import { Script } from 'node:vm'
import { Parser } from 'acorn'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { checkWorkflow, compileWorkflow } from '../../src/check/check.js'
import { META } from './support.js'

const numRuns = Number(process.env.FUZZ_RUNS ?? 600)
const seed = Number(process.env.FUZZ_SEED ?? 2)
const settings = { seed, numRuns }
const onlyEndsAHang = 120_000 + numRuns * 100

// Where parsers can disagree on what is code, a comment, a string or a pattern.
const SPLINTERS = [
  ...['/*', '*/', '//', '/', '<!--', '-->', '#!', '`', '${', "'", '"', '\\', '\\u0069', '\n', '\u2028', '\u202e', '😀'],
  ...['(', ')', '[', ']', '{', '}', '})', ';', ',', '.', '?.', ':', '=', '=>', '...', '++', '<', ' ', '@', '#a'],
  ...['import', 'export', 'await', 'async', 'yield', 'let', 'using', 'of', 'new.target', 'super', 'arguments', META],
]
const ATOMS = [
  ...[
    'a',
    'b',
    'args',
    'agent',
    'globalThis',
    'meta',
    '1',
    "'Bash'",
    "'two words'",
    '/[/*]/',
    'Date.now()',
    "workflow('w')",
  ],
  ...["import('m')", 'import.meta', "'import(m)'", '/import(m)/', 'a.import', '({ export: 1 })', '/* import(m) */ 0'],
]
const EXPRESSIONS = [
  ...['agent(§)', 'await agent(§, { tools: [§], ...§ })', 'phase(§)', '§ / §', '§ < §', '(§ ? § : §)', '(§ || §)'],
  ...['`x\n${§}`', '[§, ...§]', '({ model: §, [§]: a })', '(async (a = §) => §)', '(§).b', 'a(§)', '(class { c = § })'],
]
const STATEMENTS = [
  ...['§', '§', 'return §', 'const a = §', 'var b = §', 'b = §', 'if (false) §', '// §', 'while (§) { b++; § }'],
  ...['for (const a of §) §', 'function a() { return § }', 'try { § } catch { § }', 'export const c = §'],
]

function fill(shapes, part) {
  return fc
    .tuple(fc.constantFrom(...shapes), part, part, part)
    .map(([shape, ...parts]) => shape.replaceAll('§', () => parts.pop()))
}
const { expression } = fc.letrec((tie) => ({
  expression: fc.oneof({ maxDepth: 2 }, fc.constantFrom(...ATOMS), fill(EXPRESSIONS, tie('expression'))),
}))
const program = fc
  .tuple(fc.constantFrom('', META, `#!/bin/cordon\n${META}`), fc.array(fill(STATEMENTS, expression), { maxLength: 3 }))
  .map(([head, statements]) => head + statements.join(';\n'))
const splinter = fc.constantFrom(...SPLINTERS)
const damaged = fc
  .tuple(program, fc.array(fc.tuple(fc.nat(400), splinter), { minLength: 1, maxLength: 2 }))
  .map(([text, edits]) =>
    edits.reduce(
      (so, [far, piece]) => so.slice(0, Math.max(0, so.length - far)) + piece + so.slice(Math.max(0, so.length - far)),
      text,
    ),
  )
const soup = fc.array(fc.oneof(splinter, fc.constantFrom(...ATOMS)), { maxLength: 8 }).map((pieces) => pieces.join(''))
const script = fc.oneof(program, program, damaged, damaged, soup, fc.string({ unit: 'binary' }))

test('any text gets a report whose places lie in it', { timeout: onlyEndsAHang }, async () => {
  const holds = fc.asyncProperty(script, async (source) => {
    const report = await checkWorkflow(source)
    const lines = source.replace(/^\ufeff/, '').split(/\r\n|[\n\r\u2028\u2029]/)
    for (const { line, column } of [
      ...report.diagnostics,
      ...report.agents,
      ...report.texts,
      ...report.claudeCodeRefusals,
    ]) {
      expect(column).toBeGreaterThanOrEqual(1)
      expect(column).toBeLessThanOrEqual(lines[line - 1].length + 1)
    }
    expect(report.diagnostics.filter(({ code, mend }) => code === 'check-failed' || !mend)).toEqual([])
    expect(report.ok).toBe(report.diagnostics.every(({ severity }) => severity === 'warning'))
  })
  await fc.assert(holds, settings)
})

/** Whether V8, the isolate's parser, takes the text. Nothing is run. */
function compiles(code) {
  try {
    return Boolean(new Script(code))
  } catch {
    return false
  }
}

test('what passes is one function, in which V8 sees no import', { timeout: onlyEndsAHang }, async () => {
  let passed = 0
  const holds = fc.asyncProperty(script, async (source) => {
    const { compiled } = await compileWorkflow(source)
    if (!compiled) return
    passed++
    const { body } = Parser.parse(compiled.code, { ecmaVersion: 'latest' })
    expect(body).toMatchObject([
      { expression: { type: 'FunctionExpression', body: { body: [{ type: 'ReturnStatement' }] } } },
    ])
    // The sandbox's V8 is newer than the one that runs the tests may be.
    if (source.includes('using')) return
    // In a classic script only import() could still parse. As a keyword it breaks when it turns into `export`, and as text or a key it does not.
    expect([compiles(compiled.code), compiles(compiled.code.replaceAll('import', 'export'))]).toEqual([true, true])
  })
  await fc.assert(holds, { ...settings, seed: seed + 1 })
  expect(passed).toBeGreaterThan(numRuns / 5)
})

test('a BOM and CRLF change nothing but the hash', { timeout: onlyEndsAHang }, async () => {
  const essence = async (source) => {
    const { sha256: _hash, claudeCodeRefusals: _refusals, ...rest } = await checkWorkflow(source)
    return rest
  }
  const clean = script.filter((source) => !/\r|^\ufeff/.test(source))
  const holds = fc.asyncProperty(clean, async (source) => {
    expect(await essence(`\ufeff${source.replaceAll('\n', '\r\n')}`)).toEqual(await essence(source))
  })
  await fc.assert(holds, { ...settings, seed: seed + 2 })
})
