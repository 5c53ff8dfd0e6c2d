// TypeScript's language service, which editors ask, on a script in a project that has Cordon.
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { packagePath } from '../../src/common/locations.js'
import { TOOL_NAMES } from '../../src/contract/policy.js'
import { SUGAR_NAMES } from '../../src/contract/script.js'
import { tempDir } from '../support/cli.js'

const ts = createRequire(packagePath('test/third-party/'))('typescript')
const TOP_LEVEL_RETURN = 1108

function editor(settings = {}) {
  const project = tempDir()
  mkdirSync(join(project, 'node_modules'))
  symlinkSync(packagePath(), join(project, 'node_modules/cordon'))
  const file = join(project, 'flow.js')
  let text = ''
  const service = ts.createLanguageService({
    ...ts.sys,
    useCaseSensitiveFileNames: () => true,
    getCurrentDirectory: () => project,
    getCompilationSettings: () => ({
      allowJs: true,
      target: 99,
      module: 99,
      moduleResolution: 100,
      strictNullChecks: true,
      lib: ['lib.es2023.d.ts'],
      ...settings,
    }),
    getScriptFileNames: () => [file],
    getScriptVersion: (name) => (name === file ? text : ''),
    getScriptSnapshot: (name) => ts.ScriptSnapshot.fromString(name === file ? text : readFileSync(name, 'utf8')),
    getDefaultLibFileName: ts.getDefaultLibFilePath,
  })
  const open = (script) => {
    text = `/// <reference types="cordon/script" />\n${script}`
  }
  return {
    /** What is offered at the `|`, less the words that an editor merely saw in the file. */
    complete(script) {
      open(`export const meta = {}\n${script}`)
      const at = text.indexOf('|')
      text = text.replace('|', '')
      const { entries } = service.getCompletionsAtPosition(file, at)
      return entries.flatMap(({ name, kind }) => (kind === 'warning' ? [] : name))
    },
    faults(script) {
      open(script)
      const all = [...service.getSyntacticDiagnostics(file), ...service.getSemanticDiagnostics(file)]
      return all.map(({ code, messageText }) => ({ code, message: ts.flattenDiagnosticMessageText(messageText, ' ') }))
    },
  }
}

test('an editor completes the bindings, the sugar, each option, and an answer from its schema', () => {
  const { complete, faults } = editor()
  expect(complete('|')).toEqual(expect.arrayContaining(['agent', 'parallel', 'pipeline', 'args', ...SUGAR_NAMES]))
  expect(complete("agent('', { | })").sort()).toEqual([
    'agentType',
    'cwd',
    'disallowedTools',
    'effort',
    'isolation',
    'label',
    'model',
    'phase',
    'schema',
    'stallMs',
    'tools',
  ])
  expect(complete("agent('', { tools: ['|'] })").sort()).toEqual([...TOOL_NAMES].sort())
  expect(complete('budget.|').sort()).toEqual(['remaining', 'spent', 'total'])
  expect(complete("const text = await agent(''); text?.|")).toContain('trim')
  const ask = `const BUGS = { type: 'object', properties: { bugs: { type: 'array', items: { properties: { line: {} } } } } }
    const ask = (file) => agent(file, { schema: BUGS })\n`
  expect(complete(`${ask}pipeline(['a'], ask, (found) => found.|)`)).toEqual(['bugs'])
  expect(complete(`${ask}const all = await parallel(['a'].map((file) => () => ask(file))); all[0]?.bugs[0].|`)).toEqual(
    ['line'],
  )
  expect(faults("export const meta = {}\nreturn await agent('')")).toEqual([])
})

test('with checking on, the examples pass and promises in place of functions do not', () => {
  const { faults } = editor({ checkJs: true, strictNullChecks: false })
  const examples = packagePath('fixtures/workflows')
  for (const name of readdirSync(examples)) {
    const found = faults(readFileSync(join(examples, name), 'utf8'))
    expect(
      found.filter(({ code }) => code !== TOP_LEVEL_RETURN),
      name,
    ).toEqual([])
  }
  expect(faults("parallel([agent('')])")).toMatchObject([{ message: expect.stringContaining('() => unknown') }])
})
