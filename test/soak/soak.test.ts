import { test } from 'vitest'
import { soak } from './soak.js'

test('40 runs through one host leave nothing behind', { timeout: 300_000 }, async () => {
  await soak({ rounds: 2, perRound: 20 })
})
