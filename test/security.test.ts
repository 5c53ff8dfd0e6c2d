import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'

const page = readFileSync('SECURITY.md', 'utf8')
const section = (from, to) => page.slice(page.indexOf(`## ${from}`), page.indexOf(`## ${to}`))
const quoted = (text) => [...text.matchAll(/`([\w./-]+\/[\w./-]+)`/g)].map(([, path]) => path)

function linesIn(path) {
  if (!statSync(path).isDirectory()) return readFileSync(path, 'utf8').split('\n').length - 1
  return readdirSync(path).reduce((sum, name) => sum + linesIn(join(path, name)), 0)
}

it('names only tests that exist', () => {
  const tests = quoted(section('Claims', 'Non-claims'))
  expect(tests.length).toBeGreaterThan(30)
  expect(tests.filter((path) => !existsSync(join('test', path)))).toEqual([])
})

it('gives the true size of the trusted base', () => {
  const rows = [...section('The trusted base', 'Check it').matchAll(/^\|.*\|(.*`.*)\| ([\d,]+) \|$/gm)]
  const counted = rows.map(([, where]) => quoted(where).reduce((sum, path) => sum + linesIn(path), 0))
  expect(rows).toHaveLength(5)
  expect(rows.map(([, , lines]) => Number(lines.replace(',', '')))).toEqual(
    counted.map((lines) => Math.ceil(lines / 100) * 100),
  )
})
