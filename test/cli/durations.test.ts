import { Command } from 'commander'
import { expect, test } from 'vitest'
import { addRunFlags, settingsFromFlags } from '../../src/operator/run-flags.js'
import { cliWorld } from '../support/cli.js'

function limitsOf(...args: string[]) {
  const command = addRunFlags(new Command().exitOverride().configureOutput({ writeErr() {} }))
  return settingsFromFlags(command.parse(args, { from: 'user' }).opts()).limits
}

test.each([
  ['500ms', 500],
  ['90', 90_000],
  ['2S', 2000],
  ['1.5h', 5_400_000],
  ['1h 30m', 5_400_000],
  ['2d', 172_800_000],
])('reads %s as a duration', (text, ms) => {
  expect(limitsOf('--timeout', text, '--wait-for-quota', text)).toMatchObject({ timeoutMs: ms, quotaWaitMs: ms })
})

test.each(['', '0', '-5s', 'soon', '1h30', '1.2.3s', '5x', '25d'])('refuses %j as a timeout', (text) => {
  expect(() => limitsOf(`--timeout=${text}`)).toThrow('such as 90s')
})

test('waits out a weekly limit when given no duration', () => {
  expect(limitsOf('--wait-for-quota').quotaWaitMs).toBeGreaterThan(7 * 86_400_000)
})

test('a run that times out exits with 3, and its resume still waits for quota and says so', async () => {
  const world = cliWorld({
    'w.js': "return agent('A')",
    'agent.sh': `[ -e slept ] || { touch slept; sleep 600; }
      [ -e refused ] && { echo '{"text":"ok"}'; exit; }
      touch refused; echo '{"error":{"kind":"quota","retryAfterMs":0}}'`,
  })
  const flags = ['--command', 'sh agent.sh', '--command-json', '--yes', '--timeout', '3s', '--wait-for-quota']
  expect(await world.run(['run', 'w.js', ...flags])).toMatchObject({
    status: 3,
    stderr: expect.stringContaining('time-limit'),
  })
  const resumed = await world.run(['resume', 'last', '--yes', '--timeout', '5m'])
  expect(resumed).toMatchObject({ status: 0, stdout: '"ok"\n' })
  expect(resumed.stderr).toMatch(/Waiting 1.0s for the provider's quota, until \d{4}-/)
})
