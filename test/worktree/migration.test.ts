import { test } from 'vitest'
import { migrate } from './migration.js'

test('a migration of 12 files is killed half-way, resumed and applied', () => migrate(12, 100_000))
