import fc from 'fast-check'
import { expect, test } from 'vitest'
import type { Json } from '../../src/contract/json.js'
import { widthOf } from '../../src/views/text/layout.js'
import { renderResult } from '../../src/views/text/result.js'
import { cliWorld } from '../support/cli.js'
import { openTerminal } from '../support/tmux.js'

const rowsOf = (value, columns = 44) => renderResult(value, columns).split('\n').slice(1)

test.each<[string, Json, string[]]>([
  ['empty values', [null, '', ' ', [], {}], ['- null', '- ""', '- " "', '- []', '- {}']],
  ['strings that look like other values', [1, '1', 'true', '"a"'], ['- 1', '- "1"', '- "true"', '- "\\"a\\""']],
  ['nested objects', { a: { b: [1], c: { d: 'e' } } }, ['a:', '  b:', '    - 1', '  c: { d: "e" }']],
  [
    'records of one shape',
    [
      { name: '注文', n: 1 },
      { name: 'a', n: 20 },
    ],
    ['name  n', '注文  1', 'a     20'],
  ],
  ['records of two shapes', [{ a: 1, b: 2 }, { a: 3 }], ['- a: 1', '  b: 2', '- a: 3']],
  [
    'records with a field that is no column',
    [1, 2].map((n) => ({ a: n, b: n, c: n, d: { e: n } })),
    ['a  b  c', '1  1  1', '  d: { e: 1 }', '2  2  2', '  d: { e: 2 }'],
  ],
  ['a long string', { why: `${'word '.repeat(8)}end` }, [`why: ${'word '.repeat(7).trim()}`, '     word end']],
  ['lines that look like fields', { note: 'a\nok: true' }, ['note:', '  | a', '  | ok: true']],
  [
    'Markdown',
    `# Title\n\n- ${'word '.repeat(8)}end\n\tcode\n`,
    ['# Title', '', `- ${'word '.repeat(7).trim()}`, '  word end', '    code'],
  ],
  ['control characters', { '\u001b[2J': 'a\r\u202e' }, ['\\u001b[2J: a\\u000d\\u202e']],
])('%s', (_, value, rows) => {
  expect(rowsOf(value)).toEqual(rows.map((row) => `  | ${row}`.trimEnd()))
})

test('any value fits the terminal, stays behind the bar and loses nothing', () => {
  const unit = fc.constantFrom(
    'x',
    'xxxxxxxxxxxx',
    ' ',
    '    ',
    '- ',
    '\n',
    '\t',
    '\r',
    '\u001b',
    '\u009b',
    '注',
    '👩‍👩‍👧',
    '☺️',
  )
  const text = fc.string({ unit, maxLength: 40, size: 'max' })
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      text,
      fc.integer(),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.array(fc.record({ a: fc.integer(), b: fc.string({ unit, maxLength: 3 }), c: tie('value') }), { maxLength: 3 }),
      fc.dictionary(text, tie('value'), { maxKeys: 3 }),
    ),
  }))
  const kept = (shown: string) => shown.replace(/[^x注]/g, '').length
  fc.assert(
    fc.property(value, fc.integer({ min: 12, max: 160 }), (each, columns) => {
      const rows = rowsOf(each, columns)
      expect(rows.filter((row) => !/^ {2}\|\P{Cc}*$/u.test(row) || widthOf(row) > columns)).toEqual([])
      expect(kept(rows.join(''))).toBe(kept(JSON.stringify(each)))
    }),
    { numRuns: 300 },
  )
})

test('huge and deep results are shown whole', () => {
  expect(rowsOf(Array.from({ length: 200_000 }, (_, n) => ({ n })))).toHaveLength(200_001)
  expect(rowsOf('注'.repeat(1e6))).toHaveLength(50_000)
  expect(rowsOf(JSON.parse(`${'['.repeat(2000)}7${']'.repeat(2000)}`)).join('')).toContain('7')
})

test('run, wait and show format a result in a terminal, and a pipe and --json get JSON', async () => {
  const world = cliWorld({ 'w.js': "return { files: ['a.js'] }" })
  const run = ['run', 'w.js', '--backend', 'rehearsal']
  const shown = async (args: string[]) => {
    const terminal = openTerminal(world, args)
    expect(await terminal.exitStatus()).toBe(0)
    return terminal.waitFor('a.js', terminal.history)
  }
  for (const args of [run, ['wait', 'last'], ['show', 'last']])
    expect(await shown(args)).toContain('Result (made up):\n  | files:\n  |   - a.js\n')
  expect(await shown([...run, '--json'])).toContain('"files": [')
  expect((await world.run(run)).stdout).toBe('{"files":["a.js"]}\n')
  expect((await world.run(['show', 'last'])).stdout).toContain('Result:\n  | {\n  |   "files": [')
})

test("the check's report keeps a long prompt behind its bar", async () => {
  const terminal = openTerminal(cliWorld({ 'w.js': `await agent('${'word '.repeat(15)}Needs: nothing')` }), [
    'check',
    'w.js',
  ])
  expect(await terminal.waitFor('The narrowest policy', terminal.history)).toMatch(/^ {4}\| (word )?Needs: nothing'$/m)
})
