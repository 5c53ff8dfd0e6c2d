import { spawn } from 'node:child_process'
import {
  chmodSync,
  chownSync,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { pathGuard } from '../../src/policy/path-guard.js'
import { parseRule } from '../../src/policy/rules.js'
import { View } from '../../src/wall/view.js'
import { requireWall } from '../../src/wall/wall.js'
import { tempDir, writeFiles } from '../support/cli.js'
import { commit, git, makeRepository, snapshot } from '../support/repository.js'
import { blocked, GIT_USER, makeHome, PATH, read, wallAt } from './support.js'

describe('what a command reads', () => {
  test('the project, less its secrets and denied paths at any depth', async () => {
    const { cwd } = makeRepository({ 'a.txt': 'open' })
    const secrets = [
      '.env',
      'a/b/c/d/e/.ENV.local',
      'x/.aws/config',
      'x/id_rsa',
      'private/p',
      'y/z.log',
      'node_modules/p/.npmrc',
      'real-env',
    ]
    writeFiles(cwd, Object.fromEntries(secrets.map((name) => [name, 'MARKER'])))
    writeFiles(cwd, { '.venv/lib/site-packages/certifi/cacert.pem': 'public' })
    symlinkSync('real-env', join(cwd, '.env.production'))
    symlinkSync('.env', join(cwd, 'innocent'))
    const odd = Buffer.concat([Buffer.from(`${cwd}/`), Buffer.from([0xff])])
    mkdirSync(odd)
    writeFileSync(Buffer.concat([odd, Buffer.from('/.env')]), 'MARKER')
    const { run } = wallAt(cwd, { deny: ['Read(./private/**)', 'Read(*.log)'] })
    const { output, notes } = await run('grep -Rs MARKER .; cat a.txt .venv/lib/*/*/*.pem; echo; cat .env')
    expect(output).toBe('openpublic\ncat: .env: No such file or directory\n')
    expect(notes).toEqual(['.env is hidden: it may hold secrets.'])
  })

  test('of a hidden file that git tracks, the committed content, which is never written back', async () => {
    const { cwd } = makeRepository({ 'x.key': 'committed\n', 'private/a': 'also\n' })
    writeFiles(cwd, { 'x.key': 'MARKER', 'private/a': 'MARKER', 'private/new': 'MARKER' })
    const { ok, run, notices } = wallAt(cwd, { deny: ['Read(./private/**)'] })
    expect(await ok('git status -s; git diff --name-only; cat x.key private/*')).toBe('committed\nalso')
    expect([...new Set(notices)]).toEqual([expect.stringContaining('committed content')])
    await ok('git reset -q --hard')
    expect(blocked(await run('echo x >> x.key; rm -r private'))).toEqual(['private', 'x.key'])
    expect([read(cwd, 'x.key'), read(cwd, 'private/a')]).toEqual(['MARKER', 'MARKER'])
  })

  test.each([3, 250])('a secret that appears between commands is hidden, among %i folders', async (count) => {
    const cwd = tempDir()
    for (let at = 0; at < count; at++) mkdirSync(join(cwd, `d/${at}`), { recursive: true })
    const { ok } = wallAt(cwd, { writes: 'throwaway' })
    for (const _ of [1, 2]) await ok('true')
    writeFiles(cwd, { 'd/1/.env': 'MARKER', 'd/2/new/deep/a.pem': 'MARKER', 'd/2/new/open': 'seen' })
    expect(await ok('grep -rh "" .')).toBe('seen')
    renameSync(join(cwd, 'd/2'), join(cwd, 'moved'))
    writeFiles(cwd, { 'd/2/.netrc': 'MARKER', 'moved/new/deep/b.key': 'MARKER' })
    expect(await ok('grep -rh "" .')).toBe('seen')
  })

  test("nothing that was committed, when a rule denies git's folder", async () => {
    const { cwd } = makeRepository({ 'private/a': 'MARKER', b: 'b' })
    const { run, notices } = wallAt(cwd, { deny: ['Read(./.git/**)', 'Read(./private/**)'] })
    expect((await run('ls -A; ls /run; echo c > c')).output).toBe('b\ncordon\n')
    expect([notices, read(cwd, 'c')]).toEqual([[expect.stringContaining('a rule denies reading it')], 'c\n'])
  })

  test("nor of an added folder's repository that a rule denies", async () => {
    const [cwd, dir] = [tempDir(), makeRepository({ a: 'a' }).cwd]
    const paths = pathGuard(cwd, { added: [dir], deny: [parseRule('Read(.git/**)')] })
    expect(await wallAt(cwd, { added: [dir], paths }).ok(`ls -A ${dir}; ls /run`)).toBe('a\ncordon')
  })

  test('nothing of the home folder, of other folders, or of other processes', async () => {
    const HOME = makeHome({ 'notes.txt': 'MARKER', 'work/other/file': 'MARKER', 'work/project/a': 'a' })
    const elsewhere = tempDir()
    writeFiles(elsewhere, { file: 'MARKER' })
    const cwd = join(HOME, 'work/project')
    symlinkSync(HOME, join(cwd, 'link'))
    const other = spawn('sleep', ['60'], { argv0: 'MARKER' })
    onTestFinished(() => void other.kill())
    const { run } = wallAt(cwd, { env: { HOME, MY_SERVICE_KEY: 'MARKER' } })
    const { output } = await run(
      `cat ~/notes.txt link/notes.txt ../other/file ${elsewhere}/file /proc/[0-9]*/{cmdline,environ}`,
    )
    expect(output).toContain('CORDON_AGENT=1')
    expect(output).not.toContain('MARKER')
  })

  test('a repository at the home folder is left out, and the home folder itself is refused', async () => {
    const { cwd: HOME } = makeRepository({ notes: 'MARKER', 'project/a': 'a' })
    const { run, notices } = wallAt(join(HOME, 'project'), { env: { HOME } })
    expect((await run('ls -A ..; cat a')).output).toBe('project\na')
    expect(notices).toEqual([expect.stringContaining('holds the home folder')])
    await expect(requireWall({ cwd: HOME, env: { PATH, HOME }, writes: 'throwaway' })).rejects.toMatchObject({
      code: 'wall-unavailable',
    })
  })

  test("Cordon's own files, where they lie in the project", async () => {
    const cwd = tempDir()
    vi.stubEnv('CORDON_HOME', join(cwd, 'state'))
    onTestFinished(() => void vi.unstubAllEnvs())
    writeFiles(cwd, { 'state/runs/1/journal': 'MARKER', 'state/runs/1/scratch/shared': 'shared', 'kept/old': 'MARKER' })
    const { run } = wallAt(cwd, { scratch: join(cwd, 'state/runs/1/scratch'), keep: join(cwd, 'kept') })
    const result = await run(
      'grep -rh "" .; echo x > state/runs/1/journal; mkdir kept; echo x > kept/old; echo y > state/runs/1/scratch/new',
    )
    expect([result.output, blocked(result)]).toEqual(['shared\n', ['kept/old', 'state/runs/1/journal']])
    expect(snapshot(join(cwd, 'state/runs/1'))).toEqual({
      journal: 'MARKER',
      'scratch/shared': 'shared',
      'scratch/new': 'y\n',
    })
  })

  test("git's configuration, less its credentials", async () => {
    const { cwd } = makeRepository({ a: 'a' })
    const HOME = makeHome({
      '.gitconfig': `[include]\npath = more\n[credential]\nhelper = !echo MARKER\n[github]\noauth = MARKER\n[url "https://MARKER@example.invalid/"]\ninsteadOf = x:\n[commit]\ngpgSign = true\n[alias]\nst = status -s\nup = !curl -H 'Authorization: MARKER'\n`,
      more: GIT_USER,
      '.config/git/ignore': '*.swp\n',
    })
    git(cwd, 'remote', 'add', 'origin', 'https://me:MARKER@example.invalid/r.git?key=MARKER')
    git(cwd, 'config', 'http.https://example.invalid/.extraheader', 'AUTHORIZATION: basic MARKER')
    git(cwd, 'config', 'branch.a"b.description', 'two\nlines; "quoted"')
    writeFiles(cwd, { 'a.swp': '', '.git/credentials': 'MARKER' })
    const { ok } = wallAt(cwd, { env: { HOME } })
    expect(await ok('git config -l; grep -rs MARKER .git ~ /run/cordon/git*; true')).not.toContain('MARKER')
    expect(await ok(`git st; git remote get-url origin; git config 'branch.a"b.description'`)).toBe(
      'https://example.invalid/r.git\ntwo\nlines; "quoted"',
    )
    expect(await ok('git commit -q --allow-empty -m x; git log -1 --format=%an')).toBe('Wall User')
  })

  test('the system is read-only, and root gains nothing by owning it', async () => {
    const { run } = wallAt(tempDir())
    const { output, notes } = await run(
      `grep -E '^(CapEff|NoNewPrivs|Seccomp):' /proc/self/status; find /etc -type f ! -perm -o=r; stat -c %d:%i /dev/null
      for path in /usr /etc / /dev /proc/sys/kernel/hostname /proc/1/exe; do [ -w $path ] && echo writable $path; done
      unshare -U true 2>/dev/null && echo nested; mkdir /usr/cordon-test`,
    )
    const [capabilities, privileges, seccomp, device, ...rest] = output.split('\n')
    expect([capabilities, privileges, seccomp]).toEqual(['CapEff:\t0000000000000000', 'NoNewPrivs:\t1', 'Seccomp:\t2'])
    const real = statSync('/dev/null')
    if (real.uid === process.getuid?.()) expect(device).not.toBe(`${real.dev}:${real.ino}`)
    expect(rest).toEqual([expect.stringContaining('Read-only file system'), ''])
    expect(notes).toEqual([expect.stringContaining('read-only')])
  })
})

describe('under read', () => {
  test('writes last for the call, and the project stays as it was', async () => {
    const { cwd } = makeRepository({ a: 'a', 'd/b': 'b' })
    const before = [snapshot(cwd), snapshot(join(cwd, '.git'))]
    const { ok, run } = wallAt(cwd, { writes: 'throwaway' })
    expect((await run('echo built > out; rm -r d; git commit -qam x; echo t > /tmp/t; echo h > ~/h')).wrote).toEqual([])
    expect(await ok('cat out $TMPDIR/t ~/h; ls; git log -1 --format=%s')).toBe('built\nt\nh\na\nout\nx')
    expect([snapshot(cwd), snapshot(join(cwd, '.git'))]).toEqual(before)
    expect(await wallAt(cwd, { writes: 'throwaway' }).ok('ls; cat /tmp/t 2>/dev/null; true')).toBe('a\nd')
  })

  test('a command that removes its own folder does not stop the next', async () => {
    const { cwd } = makeRepository({ 'pkg/deep/a': 'a' })
    const { ok, scratch } = wallAt(join(cwd, 'pkg/deep'), { writes: 'throwaway' })
    await ok(`cd ../..; rm -r pkg; ln -s /nowhere pkg; chmod 0 ${scratch}`)
    expect(await ok(`touch ${scratch}/a; pwd`)).toBe(join(cwd, 'pkg/deep'))
  })

  test("the user's later commits show, also after git has rewritten its index", async () => {
    const { cwd } = makeRepository({ a: 'a' })
    const { ok } = wallAt(cwd, { writes: 'throwaway' })
    await ok('git update-index --force-write-index; git diff')
    commit(cwd, { b: 'b' })
    expect(await ok('git status -s; git ls-files')).toBe('a\nb')
  })
})

test('a link that a command leaves on the way to a mount point leads nowhere', async () => {
  const HOME = makeHome({ 'work/deep/project/a': 'a' })
  const target = tempDir()
  const { ok } = wallAt(join(HOME, 'work/deep/project'), { env: { HOME } })
  await ok(`mv ~/work ~/old && ln -s /oldroot${target} ~/work`)
  expect(await ok('cat a')).toBe('a')
  expect(readdirSync(target)).toEqual([])
})

test('a project with odd characters in its path, and a line of any length', async () => {
  const cwd = join(tempDir(), 'a b,c:d\\e"f\'$(x) é\n-g')
  writeFiles(cwd, { a: 'a', '.env': 'MARKER' })
  git(cwd, 'init', '-qb', 'main')
  const { ok, run } = wallAt(cwd)
  expect(
    await ok(`ls -A; git add a; git commit -qm One; echo ${'x'.repeat(200_000)} > long; echo err > /dev/stderr`),
  ).toBe('.git\na\nerr')
  expect([git(cwd, 'ls-files'), statSync(join(cwd, 'long')).size]).toEqual(['a', 200_001])
  expect(await run('echo "unclosed')).toMatchObject({ exitCode: 2, output: expect.stringContaining('unexpected EOF') })
  expect(await run('touch x\0y')).toMatchObject({ exitCode: null, notes: [expect.stringContaining('NUL')] })
  expect(existsSync(join(cwd, 'x'))).toBe(false)
})

test('a fault of the wall fails that command alone, unless no new wall stands either', async () => {
  const { run, ok } = wallAt(tempDir())
  const prepare = vi.spyOn(View.prototype, 'prepare').mockRejectedValueOnce(new Error('ENOSPC'))
  onTestFinished(() => prepare.mockRestore())
  expect(await run('echo a')).toMatchObject({ exitCode: null, notes: [expect.stringContaining('built anew (ENOSPC)')] })
  expect(await ok('echo b')).toBe('b')
  prepare.mockRejectedValue(new Error('ENOSPC'))
  await expect(run('echo c')).rejects.toMatchObject({ code: 'wall-unavailable' })
})

test.runIf(process.getuid?.() === 0)("the operator hears that a checkout is another user's", async () => {
  const cwd = tempDir()
  chownSync(cwd, 1234, 1234)
  chmodSync(cwd, 0o755)
  const { ok, notices } = wallAt(cwd)
  await ok('true')
  expect(notices).toEqual([expect.stringContaining('belongs to user 1234')])
})

test('npm does not look for an update of its own, which would count as a denial', async () => {
  expect(await wallAt(tempDir()).ok('npm config get update-notifier')).toBe('false')
})
