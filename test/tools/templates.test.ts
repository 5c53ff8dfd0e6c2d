import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { toolWorld } from './support.js'

it('shows a template to searches and confined commands, and no secret that is named like one', async () => {
  const { cwd, use } = toolWorld({
    'app/.env.example': 'KEY=TEMPLATE',
    'app/.env': 'KEY=HIDDEN',
    'app/.env.example.local': 'KEY=HIDDEN',
    'example.env/live.txt': 'KEY=HIDDEN',
  })
  symlinkSync('.env', join(cwd, 'app/.env.sample'))
  const { results } = await use(
    [['Grep', { pattern: 'KEY', output_mode: 'content' }], 'cat app/.env* example.env/live.txt'],
    { policy: { allow: 'read', run: true } },
  )
  expect(results.map((text) => text.match(/TEMPLATE|HIDDEN/g))).toEqual([['TEMPLATE'], ['TEMPLATE']])
})
