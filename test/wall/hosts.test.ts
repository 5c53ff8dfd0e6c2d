import { execFileSync, spawnSync } from 'node:child_process'
import { copyFileSync, existsSync, mkdirSync, symlinkSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { processSpace } from '../../src/process/scratch.js'
import { findBubblewrap } from '../../src/wall/bubblewrap.js'
import { sweep } from '../../src/wall/temporary.js'
import { tempDir, writeFiles } from '../support/cli.js'
import { commit, git, makeRepository } from '../support/repository.js'
import { buildDriver, commitAtOnce, killAt, startHost } from './hosts.js'
import { blocked, expectSound, makeHome, meanwhile, read, wallAt } from './support.js'

test('agents in two hosts commit at once beside the user, and nothing is lost', () => commitAtOnce(2, 2, 2))

test("a command that the user's commit overtook lands nothing, and says so", async () => {
  const { cwd } = makeRepository({ a: 'a' })
  const result = await meanwhile(wallAt(cwd), 'echo b > a; git commit -qam Agent', 'true', () =>
    commit(cwd, { mine: 'mine' }),
  )
  expect(result).toMatchObject({ exitCode: 1, wrote: [], notes: [expect.stringContaining('HEAD has moved')] })
  expect([git(cwd, 'ls-files'), git(cwd, 'status', '--porcelain'), read(cwd, 'a')]).toEqual(['a\nmine', '', 'a'])
})

test('what the user stages meanwhile stays, and a mere refresh of the index is no obstacle', async () => {
  const { cwd } = makeRepository({ a: 'a' })
  const line = 'echo b > a; git commit -qam Agent'
  const staging = () => {
    writeFiles(cwd, { mine: 'mine' })
    git(cwd, 'add', 'mine')
  }
  expect((await meanwhile(wallAt(cwd), line, 'true', staging)).notes).toEqual([
    expect.stringContaining('the index has changed'),
  ])
  expect(
    (await meanwhile(wallAt(cwd), line, 'true', () => git(cwd, 'update-index', '--force-write-index'))).notes,
  ).toEqual([])
  expect(git(cwd, 'ls-tree', '--name-only', 'HEAD')).toBe('a\nmine')
})

test('a kill leaves whole files, a sound repository, and no lock, process or folder', () => killAt(['locked', 30]))

test("a later run sweeps a dead host's folder and locks, and not the user's lock", async () => {
  const folder = `/dev/shm/cordon-wall-${processSpace()}-${spawnSync('true').pid}-test`
  const locks = tempDir()
  writeFiles(locks, { 'ours.lock': `${basename(folder)}\n`, 'users.lock': 'DIRC' })
  mkdirSync(join(folder, 'litter'), { recursive: true })
  for (const name of ['ours.lock', 'users.lock']) symlinkSync(join(locks, name), join(folder, 'litter', name))
  await sweep()
  await expect
    .poll(() => [folder, join(locks, 'ours.lock'), join(locks, 'users.lock')].map((path) => existsSync(path)))
    .toEqual([false, false, true])
})

/** Gives these folders to an ordinary user, if the tests run as root. */
function asOrdinaryUser(...folders: string[]) {
  const driver = buildDriver()
  const user = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : {}
  // Root's own Node.js may lie where nobody else can look.
  const node = user.uid && process.execPath.startsWith('/root/') ? join(dirname(driver), 'node') : process.execPath
  if (node !== process.execPath) copyFileSync(process.execPath, node)
  if (user.uid) execFileSync('chown', ['-R', '65534:65534', ...folders])
  return { command: [node, driver], user }
}

test('the wall holds for an ordinary user', async () => {
  const { cwd } = makeRepository({ a: 'a', 'd/old': 'old', 'CLAUDE.md': 'rules' })
  writeFiles(cwd, { 'd/.env': 'MARKER' })
  const HOME = makeHome({ notes: 'MARKER', 'scratch/.keep': '' })
  const { command, user } = asOrdinaryUser(cwd, HOME)
  const lines = [
    'id -u; cat d/.env ~/notes; rm -r d; mkdir d; echo new > d/new; git add -A; git commit -qm Two; echo x | tee CLAUDE.md .git/hooks/pre-push',
    'mkdir -p x/y ~/x/y; echo z > x/y/z; chmod 0 x/y/z x/y x ~/x/y ~/x /tmp ~ . /dev/stdout',
    'cat x/y/z; curl -s --noproxy "" http://127.0.0.1:1 >/dev/null',
    'for i in {1..40}; do sleep 20 & done; wait',
    'mkdir -m 300 /tmp/blind; for i in {1..9}; do head -c 1M /dev/zero > /tmp/blind/$i; done; sleep 20',
  ]
  const limits = { processes: 30, diskBytes: 4 << 20 }
  const [first, , third, forks, disk] = await startHost(
    command,
    { cwd, agents: [lines], limits },
    { HOME, ...user },
  ).results()
  if (user.uid) execFileSync('chown', ['-R', '0:0', cwd])
  expect(first?.output).toMatch(new RegExp(`^${user.uid ?? process.getuid?.()}\\n`))
  expect(first?.output).not.toContain('MARKER')
  expect(blocked(first as never)).toEqual(['.git/hooks/pre-push', 'CLAUDE.md'])
  expect([third?.output, blocked(third as never)]).toEqual(['z\n', ['127.0.0.1:1']])
  expect([forks?.notes[0], disk?.notes[0]]).toEqual([
    expect.stringContaining('30 processes'),
    expect.stringContaining('disk space'),
  ])
  expect([git(cwd, 'ls-files'), git(cwd, 'status', '--porcelain')]).toEqual(['CLAUDE.md\na\nd/new', '?? d/.env\n?? x/'])
  expectSound(cwd)
})

test('a project that is itself on an overlay', async () => {
  const { cwd: lower } = makeRepository({ a: 'a', 'd/b': 'b' })
  writeFiles(lower, { '.env': 'MARKER' })
  const [cwd, upper, work] = [tempDir(), tempDir(), tempDir()]
  const HOME = makeHome({ 'scratch/.keep': '' })
  const { command, user } = asOrdinaryUser(lower, cwd, upper, work, HOME)
  const outer = [
    await findBubblewrap(cwd, process.env),
    '--dev-bind',
    '/',
    '/',
    '--overlay-src',
    lower,
    '--overlay',
    upper,
    work,
    cwd,
  ]
  const lines = ['cat .env; echo b > a; mv d e; git add -A; git commit -qm Two', 'git status -s; git ls-files']
  const [first, second] = await startHost([...outer, ...command], { cwd, agents: [lines] }, { HOME, ...user }).results()
  execFileSync('chmod', ['-R', 'u+rwx', work])
  expect(first?.output).not.toContain('MARKER')
  expect([second?.output, read(upper, 'a')]).toEqual(['a\ne/b\n', 'b\n'])
})
