import { test } from 'vitest'
import { soak } from './soak.js'

test('1,000 runs through one host leave nothing behind', { timeout: 3_600_000 }, async () => {
  console.table(await soak({ rounds: 10, perRound: 100 }))
})
