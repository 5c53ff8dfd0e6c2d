import { readFileSync } from 'node:fs'
import { globSync } from 'tinyglobby'
import { expect, test } from 'vitest'
import { packagePath } from '../../src/common/locations.js'
import { CODES } from '../../src/contract/error-codes.js'

const source = globSync('src/**/*.ts', { cwd: packagePath(), absolute: true, ignore: '**/error-codes.ts' })
  .map((file) => readFileSync(file, 'utf8'))
  .join('\n')

/** Ends a dry run, which reports a preview in its place. */
const NEVER_SHOWN = ['needs-agent']

test('docs/errors.md has each code of the table once, and says which are warnings', () => {
  const tables = readFileSync(packagePath('docs/errors.md'), 'utf8').split(/^(?=## |These are warnings)/m)
  const rows = tables.flatMap((table) =>
    [...table.matchAll(/^\| (`.*?) \| (A warning|Warnings)?/gm)].flatMap(([, cell, warns]) =>
      cell.match(/(?<=`)[a-z-]+(?=`)/g).map((code) => [code, warns || /^These/.test(table) ? 'warning' : 'error']),
    ),
  )
  expect(rows.sort()).toEqual(Object.entries(CODES).sort())
})

test('every code of the table is given somewhere', () => {
  expect(Object.keys(CODES).filter((code) => !new RegExp(`['[]${code}['\\]]`).test(source))).toEqual([])
})

test('a code in a public field, where the compiler takes any string, is in the table', () => {
  const given = source.match(/(?<=(?:\bcode: |\.code : |new CordonError\(\s*)')[a-z-]+(?=')/g)
  expect([...new Set(given)].filter((code) => !(code in CODES))).toEqual(NEVER_SHOWN)
})
