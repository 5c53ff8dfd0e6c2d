import { expect, it } from 'vitest'
import { checkWorkflow } from '../../src/check/check.js'

// Written so, the linter does not take a script's template for a slip.
const fill = (name: string) => `$\{${name}}`

it.each([
  ["const a = 'kid'; workflow(a)", { name: 'kid' }],
  ["let a = 'k'; var b = a + 'id'; const go = () => workflow(b)", { name: 'kid' }],
  [`const kit = 'kit', n = 2; workflow(\`${fill('kit')}:v${fill('n')}\`)`, { name: 'kit:v2' }],
  ["const a = Object.freeze({ ...args, b: { c: 'kid' }, d: args.d }); log(a); workflow(a.b?.['c'])", { name: 'kid' }],
  ["const all = ['a', 'kid']; workflow(all[1])", { name: 'kid' }],
  ["const { a: [, b] } = { a: ['a', 'kid'] }; workflow(b)", { name: 'kid' }],
  ["const scriptPath = ['a', 'b.js'].join('/'); const to = { scriptPath }; workflow(to)", { scriptPath: 'a/b.js' }],
  ["const a = 'outer'; { const a = 'kid'; workflow(a) }", { name: 'kid' }],
])('knows the child of %s', async (source, child) => {
  expect(await checkWorkflow(source)).toMatchObject({ ok: true, children: [child] })
})

const doubled = Array.from({ length: 40 }, (_, at) => `const a${at + 1} = a${at} + a${at}`).join('\n')

it.each([
  "let a = 'kid'; a = args; workflow(a)",
  "const a = 'kid'; const go = (a) => workflow(a)",
  "const a = { b: 'kid' }; a.b = args; workflow(a.b)",
  "const a = { b: 'kid' }; Object.assign(a, args); workflow(a.b)",
  "const a = { b: 'kid', ...args }; workflow(a.b)",
  "const { a = 'kid' } = args; workflow(a)",
  'for (const a of args) workflow(a)',
  'const a = b, b = a; workflow(a)',
  'workflow(1 + 2)',
  'workflow(1)',
  `const a0 = 'kid'\n${doubled}\nworkflow(a40)`,
])('refuses %s', async (source) => {
  const { diagnostics } = await checkWorkflow(source)
  expect(diagnostics).toContainEqual(expect.objectContaining({ code: 'workflow-target-not-literal' }))
})
