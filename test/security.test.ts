import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { trustedBase } from '../scripts/trusted-base.mjs'

const page = readFileSync('SECURITY.md', 'utf8')
const section = (from, to) => page.slice(page.indexOf(`## ${from}`), page.indexOf(`## ${to}`))
const quoted = (text) => [...text.matchAll(/`([\w./-]+\/[\w./-]+)`/g)].map(([, path]) => path)

it('names only tests that exist', () => {
  const tests = quoted(section('Claims', 'Non-claims'))
  expect(tests.length).toBeGreaterThan(30)
  expect(tests.filter((path) => !existsSync(join('test', path)))).toEqual([])
})

const parts = await trustedBase()

it('gives the true size of the trusted base', () => {
  const rows = [...section('The trusted base', 'Check it').matchAll(/^\| (.*?) \|.*\| ([\d,]+) \|$/gm)]
  const core = parts.filter((part) => part.core).reduce((sum, { lines }) => sum + lines, 0)
  const counted = { 'All of the core': core, ...Object.fromEntries(parts.map(({ name, lines }) => [name, lines])) }
  expect(rows.map(([, name]) => name).sort()).toEqual(Object.keys(counted).sort())
  for (const [, name, lines] of rows)
    expect(Math.abs(Number(lines.replace(',', '')) - counted[name]), name).toBeLessThan(100)
})

it('is right that each file of the core and the wall opens with a comment', () => {
  const files = parts.flatMap(({ core, name, files }) => (core || name.endsWith('the wall') ? files : []))
  expect(files.length).toBeGreaterThan(100)
  expect(files.filter(({ file }) => !readFileSync(file, 'utf8').startsWith('// '))).toEqual([])
})
