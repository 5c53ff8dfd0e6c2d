import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { globSync } from 'tinyglobby'
import { expect, test } from 'vitest'

const root = fileURLToPath(new URL('../..', import.meta.url))
const source = globSync('src/**/*.{ts,tsx}', { cwd: root, absolute: true })
  .map((file) => readFileSync(file, 'utf8'))
  .join('\n')

const rows = [...readFileSync(`${root}/docs/errors.md`, 'utf8').matchAll(/^\| (`.*?) \| /gm)].flatMap(
  ([, cell]) => cell.match(/(?<=`)[a-z-]+(?=`)/g) ?? [],
)

/** Ends a dry run, which reports a preview in its place. */
const NEVER_SHOWN = ['needs-agent']

/** Each way in which the source gives a code. The group holds one or more, in quotes or brackets. */
const WAYS = [
  /\bcode(?::| =) (?:z\.enum\()?((?:[^,?\n]*\? )?'[^']*'(?: : '[^']*')?|\[[^\]]*\]|[^,?\n]*\? [^,\n]*)/g,
  /\b(?:CordonError|super|\w+\.warn)\(\s*((?:[^,?\n]*\? )?'[^']*'(?: : '[^']*')?|[^,?\n]*\? [^,\n]*),/g,
  /\bparseJson\(.*?, ('[a-z-]+'), /g,
  /\byield (\[\s*'[a-z-]+'),(?! \.\.\.)/g,
  / (\[[a-z-]+\])`/g,
]

const codesIn = (text: string) =>
  WAYS.flatMap((way) => [...text.matchAll(way)]).flatMap(
    ([, found]) => found.replace(/^.*\? /, '').match(/(?<=['[])[a-z]+(-[a-z]+)*(?=['\]])/g) ?? [],
  )

test.each([
  ["throw new CordonError(\n  'a-b',\n  'Words.')", ['a-b']],
  ["new CordonError(kind === 'x' ? 'a' : 'b', words)", ['a', 'b']],
  ["{ code: 'a', message: 'words' }", ['a']],
  ["const code = known ? thrown.code : 'a'", ['a']],
  ["code: z.enum(['a', 'b']),", ['a', 'b']],
  ["recorder.warn('a', words)", ['a']],
  ["recorder.warn(\n  given === 'x' ? given : 'a',\n  words)", ['a']],
  ["yield ['a', 'Words.']", ['a']],
  ["yield ['git', ...words].join(' ')", []],
  ['tell(`cordon: Words. [a-b]`)', ['a-b']],
])('finds the codes in %j', (text, codes) => {
  expect(codesIn(text)).toEqual(codes)
})

test('every code in the source has a row in docs/errors.md', () => {
  expect([...new Set(codesIn(source))].filter((code) => !rows.includes(code))).toEqual(NEVER_SHOWN)
})

test('every row is of a code that is found in the source, and stands once', () => {
  const codes = codesIn(source)
  expect(rows.filter((code, at) => !codes.includes(code) || rows.indexOf(code) !== at)).toEqual([])
})
