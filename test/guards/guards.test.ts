import { existsSync, readFileSync } from 'node:fs'
import { expect, it } from 'vitest'
import guards from './guards.json'

it('lists only guards that are in the source, once each, and tests that exist', () => {
  const stale = guards.filter(
    ({ file, find, test }) => readFileSync(file, 'utf8').split(find).length !== 2 || !existsSync(test),
  )
  expect(stale).toEqual([])
})
