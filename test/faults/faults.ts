import { execFile } from 'node:child_process'
import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import fc from 'fast-check'
import { expect, it } from 'vitest'
import { CLI, cliWorld } from '../support/cli.js'

const DRIVER = fileURLToPath(new URL('driver.mjs', import.meta.url))
// Apply has the most steps, and the most to lose. The two lengths share no factor, so every pair comes up.
const COMMANDS = ['apply', 'run', 'apply', 'save', 'resume', 'apply', 'prune']
const FAULTS = ['kill', 'full', 'sealed', 'kill', 'full', 'sealed', 'kill', 'full', 'sealed', 'interrupt']

/** Breaks commands at this many seeded points. `FAULT_SEED` gives others. */
export function testFaults(count) {
  it.runIf(process.platform === 'linux')(
    `loses nothing to ${count} faults`,
    { timeout: 120_000 + count * 20_000 },
    async () => {
      const { root, env } = cliWorld()
      const [disk, outside] = [join(root, 'disk'), join(root, 'outside')]
      for (const folder of [disk, outside]) mkdirSync(folder)
      const places = fc.sample(fc.nat(999), {
        seed: Number(process.env.FAULT_SEED ?? 1),
        numRuns: count,
        unbiased: true,
      })
      const points = places.map((place, at) => ({
        command: COMMANDS[at % COMMANDS.length],
        fault: FAULTS[at % FAULTS.length],
        place: place / 1000,
      }))
      const { stdout } = await promisify(execFile)(
        'bwrap',
        [
          ...['--unshare-user', '--uid', '1000', '--cap-drop', 'ALL', '--die-with-parent', '--dev-bind', '/', '/'],
          ...['--size', String(8 << 20), '--tmpfs', disk],
          ...[process.execPath, DRIVER, JSON.stringify({ cli: CLI, disk, outside, points })],
        ],
        { env },
      )
      const results = stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line))
      const tally = {}
      for (const { command, fault, ended } of results) {
        tally[command] ??= {}
        const [broke = 0, all = 0] = tally[command][fault] ?? []
        tally[command][fault] = [broke + Number(ended !== 0), all + 1]
      }
      if (count > 20) console.log('Points that broke the command, and all points:', tally)
      expect(results.filter(({ lost }) => lost)).toEqual([])
      expect(results).toHaveLength(count)
      // A fault that never bites would pass every check.
      expect(results.filter(({ ended }) => ended !== 0).length).toBeGreaterThanOrEqual(count / 3)
    },
  )
}
