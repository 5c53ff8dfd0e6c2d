// What hosts build on. A change fails here until `npm run snapshots` has recorded it, for a reviewer to see.
import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { ENTRY_POINTS } from '../../scripts/entry-points.mjs'
import { packagePath } from '../../src/common/locations.js'
import { PUBLISHED_SCHEMAS } from '../../src/entries/schemas.js'
import { tempDir } from '../support/cli.js'
import { reportPublicTypes } from './public-types.js'

test.each(Object.entries(PUBLISHED_SCHEMAS))('schemas/%s.json is current', async (name, schema) => {
  await expect(`${JSON.stringify(schema, null, 2)}\n`).toMatchFileSnapshot(packagePath('schemas', `${name}.json`))
})

test('the public types are as recorded, and each export has a doc comment', async () => {
  const report = reportPublicTypes(tempDir())
  expect(report.match(/(?<=@public \(undocumented\)\n)export .*/g)).toBeNull()
  // A comment that comes or goes breaks nobody.
  const types = /```ts\n\n(.*)```/s.exec(report)[1].replace(/^ *\/[/*].*\n/gm, '')
  await expect(`${types.trim()}\n`).toMatchFileSnapshot('snapshots/public-types.txt')
})

test('each entry point exports the recorded names, and docs/embedding.md names them', async () => {
  const page = readFileSync(packagePath('docs/embedding.md'), 'utf8')
  const lines = []
  for (const entry of Object.keys(ENTRY_POINTS)) {
    const names = Object.keys(await import(packagePath('dist', `${entry}.js`))).sort()
    expect(names.filter((name) => !page.includes(`\`${name}`))).toEqual([])
    lines.push(`${entry}: ${names.join(', ')}\n`)
  }
  await expect(lines.join('')).toMatchFileSnapshot('snapshots/exports.txt')
})
