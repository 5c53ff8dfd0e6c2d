import { test } from 'vitest'
import { migrate } from './migration.js'

const HOUR = 3_600_000

test('a migration of 500 files is killed half-way, resumed and applied', { timeout: HOUR }, () => migrate(500, HOUR))
