import { chmodSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { failedToBuild, findBubblewrap } from '../../src/wall/bubblewrap.js'
import { findLayout } from '../../src/wall/layout.js'
import { cloneProject, refuseWhatMacosCannotHold, seatbeltArguments } from '../../src/wall/macos.js'
import { setUpWall } from '../../src/wall/setup.js'
import { requireWall } from '../../src/wall/wall.js'
import { tempDir, writeFiles } from '../support/cli.js'
import { git, makeRepository, snapshot } from '../support/repository.js'
import { makeHome, PATH, wallAt } from './support.js'

function programFolder(name: string, script: string, folder = tempDir()) {
  writeFiles(folder, { [name]: `#!/bin/sh\n${script}\n` })
  chmodSync(join(folder, name), 0o755)
  return folder
}

function stubEnv(variables: Record<string, string>) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value)
  onTestFinished(() => void vi.unstubAllEnvs())
}

describe('where no wall can be built', () => {
  test("a bubblewrap that is too old, or is the project's, does not count", async () => {
    stubEnv({ XDG_CACHE_HOME: tempDir() })
    const cwd = tempDir()
    const path = [
      programFolder('bwrap', 'echo bubblewrap 0.12.0', join(cwd, 'bin')),
      programFolder('bwrap', 'echo bubblewrap 0.9.0'),
    ].join(':')
    await expect(requireWall({ cwd, env: { PATH: path }, writes: 'project' })).rejects.toMatchObject({
      code: 'wall-unavailable',
      message: expect.stringMatching(/0\.9\.0, which is too old.*cordon setup/),
    })
    await requireWall({ cwd, env: { PATH: `${path}:${PATH}`, HOME: makeHome() }, writes: 'project' })
  })

  test('a command is refused, and does not run', async () => {
    const cwd = tempDir()
    const broken = programFolder(
      'bwrap',
      '[ "$1" = --version ] && echo bubblewrap 0.11.0 && exit; echo "bwrap: setting up uid map: Permission denied" >&2; exit 1',
    )
    await expect(wallAt(cwd, { env: { PATH: `${broken}:${PATH}` } }).run('touch a')).rejects.toMatchObject({
      code: 'wall-unavailable',
      message: expect.stringContaining('setting up uid map'),
    })
    expect(snapshot(cwd)).toEqual({})
  })

  test.each([
    [{ 'kernel.apparmor_restrict_unprivileged_userns': '1' }, {}, 'Give /bin/bwrap a profile'],
    [{ 'kernel.apparmor_restrict_unprivileged_userns': '1' }, { inContainer: true }, 'seccomp=unconfined'],
    [{ 'user.max_user_namespaces': '0' }, {}, 'max_user_namespaces=15000'],
    [{ 'kernel.unprivileged_userns_clone': '0' }, {}, 'unprivileged_userns_clone=1'],
    [{}, { kernel: '5.4.0-1' }, 'Linux 5.11'],
  ])('names the fix for %j %j', (values: Record<string, string>, more, fix) => {
    const facts = { sysctl: (name: string) => values[name], inContainer: false, kernel: '6.8.0', ...more }
    expect(failedToBuild('/bin/bwrap', 'bwrap: No permissions to create new namespace', facts).message).toContain(fix)
  })
})

test('set-up fetches a bubblewrap when PATH has none, and reports when it cannot', async () => {
  const [cwd, cache] = [tempDir(), tempDir()]
  const real = await findBubblewrap(cwd, process.env)
  stubEnv({ XDG_CACHE_HOME: cache, HOME: makeHome(), PATH: tempDir(), MAMBA_EXE: '', CONDA_EXE: '' })
  expect(await setUpWall({ cwd })).toMatchObject({ available: false, detail: expect.stringContaining('no micromamba') })
  stubEnv({ PATH: programFolder('micromamba', `/bin/mkdir -p "$5/bin" && /bin/cp ${real} "$5/bin"`) })
  expect(await setUpWall({ cwd })).toMatchObject({
    available: true,
    bubblewrap: join(cache, 'cordon/runtime/bubblewrap/bin/bwrap'),
  })
})

describe('macOS', () => {
  test('the profile denies by default, hides after it shows, and holds no path in its text', () => {
    const odd = '/Users/a/x")) (allow default) (("'
    const args = seatbeltArguments({
      readable: ['/opt/homebrew'],
      hidden: ['/opt/homebrew/var'],
      writable: [odd],
      ports: [8080],
    })
    const profile = args.at(-1) as string
    const ruleFor = (path: string) => {
      const name = args.find((arg) => arg.endsWith(`=${path}`))?.split('=')[0]
      return profile.split('\n').find((line) => line.includes(`"${name}"`)) as string
    }
    const rules = ['/opt/homebrew', '/opt/homebrew/var', odd].map(ruleFor)
    expect(rules.map((rule) => rule.replace(/ \(subpath.*/, ''))).toEqual([
      '(allow file-read*',
      '(deny file-read*',
      '(allow file-read* file-write*',
    ])
    expect(profile).toContain(rules.join('\n'))
    expect(profile).toMatch(/^\(version 1\)\n\(deny default\)\n/)
    expect(profile).not.toMatch(/allow default|Users|procargs|SecurityServer|launchservices/)
    expect(profile.match(/.*network.*/g)).toEqual(['(allow network-outbound (remote tcp "localhost:8080"))'])
    expect(profile.split('(')).toHaveLength(profile.split(')').length)
  })

  test('the clone holds no secret', async () => {
    const { cwd } = makeRepository({ a: 'a', 'x.key': 'committed' })
    writeFiles(cwd, { 'x.key': 'MARKER', 'd/.env': 'MARKER', 'private/a': 'MARKER' })
    git(cwd, 'config', 'http.extraheader', 'MARKER')
    const options = wallAt(cwd, { deny: ['Read(./private/**)'] })
    const clone = join(tempDir(), 'clone')
    await cloneProject(options, findLayout(options), clone)
    expect([snapshot(clone), git(clone, 'status', '--porcelain')]).toEqual([{ a: 'a', 'x.key': 'committed' }, ''])
    expect(git(clone, 'config', '-l')).not.toContain('MARKER')
  })

  test('what it cannot hold is refused', () => {
    expect(() => refuseWhatMacosCannotHold({ writes: 'project' }, { layers: ['/a'] })).toThrow('--allow read')
    expect(() => refuseWhatMacosCannotHold({ writes: 'throwaway' }, { layers: ['/a', '/b'] })).toThrow(
      'linked worktree',
    )
  })
})
