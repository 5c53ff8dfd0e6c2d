// acorn, esbuild and the isolate must all read the same program.
import { expect, test, vi } from 'vitest'
import { compileWorkflow } from '../../src/check/check.js'
import { Findings } from '../../src/check/findings.js'
import { confirmWithEsbuild } from '../../src/check/syntax.js'
import { checkBody, META, places } from './support.js'

vi.mock('../../src/check/syntax.js', { spy: true })

test.each([
  ['that esbuild would drop as dead', "if (false) import('a')", 'import-forbidden 2:12'],
  ['that a bundler would search the disk for', 'import(`./${args}.js`)', 'import-forbidden 2:1'],
  ['in a default value', "function f(a = import('a')) {}", 'import-forbidden 2:16'],
  ['in a class', "class A { static { import('a') } }", 'import-forbidden 2:20'],
  ['in a template', ";`${import/**/('a')}`", 'import-forbidden 2:5'],
  ['between two divisions', "args /import('a')/ 1", 'import-forbidden 2:7'],
  ['after a comment that U+2028 ends', "// note\u2028import('a')", 'import-forbidden 3:1'],
  ['after a comment that a lone CR ends', "// note\rimport('a')", 'import-forbidden 3:1'],
  ['that a module parser takes for a comment', "args <!--args /*\nimport('a') // */", 'html-comment 2:6'],
  ['spelt with an escape', "\\u0069mport('a')", 'syntax-error 2:1'],
  ['of a source phase', "import.source('a')", 'syntax-error 2:8'],
])('an import %s is refused', async (_name, body, first) => {
  const report = await checkBody(body)
  expect([report.ok, places(report)[0]]).toEqual([false, first])
})

test('an export inside a block is refused, even one of meta', async () => {
  expect(places(await checkBody('{ export const meta = {} }'))).toEqual(['meta-not-first 2:3'])
})

test('esbuild by itself refuses an import(), should acorn ever miss one', async () => {
  const findings = new Findings("import('a')", 'w.js')
  await confirmWithEsbuild(`(function () {\n${findings.text}\n})`, findings)
  expect(findings.list()).toMatchObject([{ severity: 'error', code: 'import-forbidden' }])
})

test("esbuild's own refusal has the script's line, and its column in code units", async () => {
  const findings = new Findings("1\n'é😀'; }}}", 'w.js')
  await confirmWithEsbuild(`(function () {\n${findings.text}\n})`, findings)
  expect(places({ diagnostics: findings.list() })).toEqual(['syntax-error 2:9'])
})

test("a script may use the names of esbuild's helpers", async () => {
  expect((await checkBody('const __toESM = (a) => a; return __toESM(1)')).diagnostics).toEqual([])
})

test('the isolate gets the text that was checked, with no line or column moved', async () => {
  const { compiled } = await compileWorkflow(`#!/bin/cordon\n/* export */ ${META}  log('export')`)
  expect(compiled.code.split('\n').slice(1, -1)).toEqual([
    '///bin/cordon',
    "/* export */        const meta = { name: 'test', description: 'A test' }",
    "  log('export')",
  ])
})

test('esbuild reads the very text that the isolate gets, and its refusal stands', async () => {
  const { compiled } = await compileWorkflow(`${META}return 'passed'`)
  expect(confirmWithEsbuild).toHaveBeenLastCalledWith(compiled.code, expect.any(Findings))
  vi.mocked(confirmWithEsbuild).mockImplementationOnce(async (_code, findings) =>
    findings.error(0, { code: 'syntax-error', message: 'No.' }),
  )
  expect(await compileWorkflow(`${META}return 'refused'`)).toEqual({ report: expect.objectContaining({ ok: false }) })
})

test('a refused script is not compiled', async () => {
  expect(await compileWorkflow("import('a')")).not.toHaveProperty('compiled')
})
