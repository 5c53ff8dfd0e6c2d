import { chmodSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { programFinder } from '../../src/backends/shared/program.js'
import { agentEnvironment } from '../../src/process/environment.js'
import { tempDir, writeFiles } from '../support/cli.js'

it('passes the common variables and the listed ones, and no other', () => {
  const kept = { HOME: '/h', LC_ALL: 'C', https_proxy: 'p', VENDOR_KEY: 'k', EXTRA: 'e', PATH: '/bin' }
  const dropped = { GITHUB_TOKEN: 't', SSH_AUTH_SOCK: 's', NODE_OPTIONS: '-r x', LD_PRELOAD: 'l', EXTRA_TWO: 'x' }
  expect(agentEnvironment(tempDir(), ['VENDOR_*', 'EXTRA'], { ...kept, ...dropped })).toEqual(kept)
})

it('takes the project off PATH, by any name, and for an agent in a worktree too', () => {
  const top = tempDir()
  writeFiles(top, {
    'project/.git/HEAD': '',
    'project/bin/x': '',
    'tree/.git': `gitdir: ${top}/project/.git/worktrees/a\n`,
  })
  symlinkSync(join(top, 'project/bin'), join(top, 'link'))
  const PATH = `${top}/project/bin:${top}/link:bin::/bin`
  for (const cwd of ['project/bin', 'tree']) expect(agentEnvironment(join(top, cwd), [], { PATH }).PATH).toBe('/bin')
})

it.each([
  ['echo "2.10.0 (Agent)"', undefined],
  ['echo "agent 2.9.99"', /version 2\.9\.99, and only 2\.10\.0 or later/],
  ['echo hello', /printed "hello.*npm install -g agent-package@latest/],
  ['echo broken >&2; exit 1', /status 1: broken/],
])('checks the version of a program that does `%s`', async (script, fault) => {
  const PATH = tempDir()
  writeFiles(PATH, { agent: `#!/bin/sh\n${script}\n` })
  chmodSync(join(PATH, 'agent'), 0o755)
  const found = programFinder(
    { name: 'agent', oldest: '2.10.0', npmPackage: 'agent-package' },
    { env: { PATH } },
  )(tempDir())
  if (fault)
    await expect(found).rejects.toMatchObject({ code: 'backend-unavailable', message: expect.stringMatching(fault) })
  else expect(await found).toBe(join(PATH, 'agent'))
})
