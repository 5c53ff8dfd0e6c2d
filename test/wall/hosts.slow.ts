import { test } from 'vitest'
import { commitAtOnce, killAt } from './hosts.js'

const HOUR = 3_600_000

test('16 agents make 160 commits at once beside the user', () => commitAtOnce(1, 16, 10), HOUR)
test('the same from four hosts', () => commitAtOnce(4, 4, 10), HOUR)
test(
  'a host is killed at 40 moments',
  () => killAt(Array.from({ length: 40 }, (_, at) => (at % 4 ? at * 13 : 'locked'))),
  HOUR,
)
