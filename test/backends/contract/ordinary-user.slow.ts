// Root passes file modes and some limits, and a user lacks root's ways to build a wall. So where the tests run as root,
// the contract for commands runs once more as a user who owns nothing on the machine.
import { execFile } from 'node:child_process'
import { chmodSync, chownSync, mkdirSync, realpathSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { expect, it } from 'vitest'
import { packagePath } from '../../../src/common/locations.js'
import { RUNTIME } from '../../../src/sandbox/runtime.js'
import { tempDir } from '../../support/cli.js'

const USER = 54_321

it.runIf(process.getuid?.() === 0).each(['api', 'claude', 'codex', 'gemini'])(
  'holds for an ordinary user on %s',
  { timeout: 600_000 },
  runAsUser,
)

async function runAsUser(backend: string) {
  const top = tempDir()
  chmodSync(top, 0o755)
  // The checkout, Node.js and the sandbox's runtime may lie in folders that only root can enter.
  const mounts = {
    checkout: packagePath(),
    node: dirname(dirname(realpathSync(process.execPath))),
    'home/.cache/cordon/runtime': RUNTIME.cacheDir(),
  }
  for (const name of [...Object.keys(mounts), 'tmp']) mkdirSync(join(top, name), { recursive: true })
  for (const name of ['home', 'home/.cache', 'home/.cache/cordon', 'tmp']) chownSync(join(top, name), USER, USER)
  const script = [
    ...Object.keys(mounts).map((name, at) => `mount --rbind "$${at + 1}" ${name}`),
    'cd checkout',
    `exec setpriv --reuid ${USER} --regid ${USER} --clear-groups node node_modules/vitest/vitest.mjs run --configLoader runner --no-cache --maxWorkers 1 --reporter json -t '^(anthropic )?commands' contract/${backend}`,
  ].join(' && ')
  const env = {
    PATH: `${top}/node/bin:/usr/bin:/bin:/usr/sbin`,
    HOME: join(top, 'home'),
    TMPDIR: join(top, 'tmp'),
    WHOLE_CONTRACT: '1',
  }
  const { stdout, stderr } = await promisify(execFile)(
    'unshare',
    ['--mount', 'sh', '-c', script, 'sh', ...Object.values(mounts)],
    { cwd: top, env, maxBuffer: 1 << 26 },
  ).catch((error) => error)
  expect(stdout, stderr).toMatch(/^\{/)
  const files = JSON.parse(stdout).testResults
  const tests = files.map((file) =>
    file.assertionResults.filter(({ status }) => status === 'passed' || status === 'failed'),
  )
  expect(
    [...files.map(({ message }) => message), ...tests.flat().flatMap(({ failureMessages }) => failureMessages)].filter(
      Boolean,
    ),
  ).toEqual([])
  expect(tests.map(({ length }) => length > 0)).toEqual([true])
}
