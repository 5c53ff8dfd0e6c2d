// A call's `cwd`, and added folders.
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join, relative } from 'node:path'
import { describe, expect, test, vi } from 'vitest'
import { policyFor } from '../../src/backends/temporal/serve.js'
import { canonicalPolicy } from '../../src/policy/policy.js'
import { runWorkflow } from '../../src/run/start.js'
import { verifyRun } from '../../src/run/verify.js'
import { loadSettings } from '../../src/workspace/settings/load.js'
import { cliWorld, tempDir, writeFiles } from '../support/cli.js'
import { commit, git, makeRepository, snapshot } from '../support/repository.js'
import { finishRun } from '../support/run.js'
import { toolWorld } from './support.js'

const CONFINED = { allow: 'write', run: true }
const read = (file_path) => ['Read', { file_path }]
const write = (file_path) => ['Write', { file_path, content: 'written' }]
const where = ({ cwd, root }) => ({ text: JSON.stringify([cwd, root]) })

describe('cwd', () => {
  const FILES = {
    'top.txt': 'top',
    'packages/a/own.txt': 'own',
    'packages/a/private/x': 'HIDDEN',
    'packages/a/.ssh/x': '',
  }

  test.for([{}, { isolation: 'worktree' }])("moves paths and commands, and not the agent's reach: %j", async (call) => {
    const { cwd, use } = toolWorld(FILES)
    git(cwd, 'init', '-qb', 'main')
    commit(cwd)
    writeFiles(cwd, { 'packages/a/private/x': 'HIDDEN', '.env': 'HIDDEN' })
    const { results, of } = await use(
      [
        read('own.txt'),
        read('../../top.txt'),
        ['Glob', { pattern: '*.txt' }],
        'cat own.txt; echo x > ../../made.txt; cat ../../.env',
        write('new.txt'),
        read('private/x'),
        write('CLAUDE.md'),
        write('../../CLAUDE.md'),
        'pwd',
      ],
      { policy: { ...CONFINED, deny: ['Read(/packages/a/private/**)'], paths: ['CLAUDE.md'], outside: ['pwd'] } },
      { ...call, cwd: join(cwd, 'packages/a') },
    )
    expect(results.slice(0, 3)).toEqual(['1\town', '1\ttop', 'own.txt'])
    expect(results[3]).toMatch(/^own.*\.\.\/\.\.\/\.env/s)
    expect(results.join()).not.toContain('HIDDEN')
    expect(of('tool-ended').flatMap(({ wrote = [] }) => wrote)).toEqual(['made.txt', 'packages/a/new.txt', 'CLAUDE.md'])
    expect(results[8]).not.toContain('packages')
    expect(existsSync(join(cwd, 'made.txt'))).toBe(!('isolation' in call))
  })

  test('starts no agent in a folder that is missing, hidden or outside, and says why', async () => {
    const [{ cwd }, outside] = [toolWorld(FILES), tempDir()]
    symlinkSync(outside, join(cwd, 'out'))
    symlinkSync('packages/a/.ssh', join(cwd, 'keys'))
    const folders = ['nowhere', 'top.txt', outside, 'out', 'packages/a/.ssh', 'keys', 'packages/a/private', 'a\0b']
    const backend = Object.assign(vi.fn(where), { traits: { borrowsTools: true } })
    const { failures } = await finishRun('for (const cwd of args) await agent("Go", { cwd })', {
      ...{ cwd, backend, args: folders, policy: { deny: ['Read(private)'] } },
    })
    expect(backend).not.toHaveBeenCalled()
    const reasons = [
      'no such folder',
      'no such folder',
      'outside',
      'outside',
      'secrets',
      'secrets',
      'Read(private)',
      'not a path',
    ]
    expect(failures).toMatchObject(reasons.map((reason) => ({ message: expect.stringContaining(reason) })))
    expect(failures[2]).toMatchObject({ cause: 'blocked', flag: `--add-dir ${outside}` })
  })

  test('may name a folder that an earlier agent makes, or an added one, and must be text', async () => {
    const [{ cwd }, added] = [toolWorld(), tempDir()]
    const backend = (request) => {
      mkdirSync(join(cwd, 'made'), { recursive: true })
      return where(request)
    }
    const { result } = await finishRun(
      "return [await agent('A'), await agent('B', { cwd: 'made' }), await agent('C', { cwd: args }), await agent('D', { cwd: {} }).catch(String)]",
      { cwd, backend, args: relative(cwd, added), policy: { dirs: [added] } },
    )
    const places = [
      [cwd, null],
      [join(cwd, 'made'), cwd],
      [added, cwd],
    ].map((place) => JSON.stringify(place))
    expect(result).toEqual([...places, expect.stringContaining('TypeError: agent(): cwd must be a string')])
  })

  test('is part of the key, except for an attempt that ignored it', async () => {
    const [{ cwd }, runsDir] = [toolWorld(FILES), tempDir()]
    const options = { cwd, runsDir, backend: where }
    const script = (folder) => `return agent('Go', { cwd: ${folder} })`
    const first = await finishRun(script('undefined'), options)
    const resumed = await finishRun(script("'packages'"), { ...options, resume: first.runId })
    expect(resumed.agents.live).toBe(1)

    // The record of version 0.1: the key of a call without it, and a warning.
    const old = await finishRun(script("'packages'"), options)
    const file = join(runsDir, old.runId, 'journal.jsonl')
    const events = readFileSync(file, 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
    const at = events.findIndex(({ type }) => type === 'agent-queued')
    events[at] = { ...events[at], key: first.of('agent-queued')[0].key, cwd: undefined }
    const message = 'agent() ignores the unknown option "cwd".'
    events.splice(at, 0, { type: 'warning', code: 'script-warning', message, at: events[at].at })
    writeFileSync(file, events.map((event, seq) => `${JSON.stringify({ ...event, seq })}\n`).join(''))
    expect((await verifyRun(dirname(file))).map(({ mismatch }) => mismatch)).toEqual([undefined])
    for (const _ of [1, 2])
      expect((await finishRun(script("'packages'"), { ...options, resume: old.runId })).agents.reused).toBe(1)
  })
})

describe('an added folder', () => {
  function library() {
    const { cwd } = makeRepository({ 'lib.js': 'lib\n', '.gitignore': '.env\n*.log\nkeys\n' })
    git(cwd, 'config', 'user.name', 'The User')
    git(cwd, 'config', 'user.email', 'user@example.invalid')
    git(cwd, 'remote', 'add', 'origin', 'https://user:HIDDEN@example.invalid/lib.git')
    writeFiles(cwd, { 'deep/.env': 'HIDDEN', 'deep/a.log': 'HIDDEN', keys: 'HIDDEN', 'notes.txt': 'uncommitted' })
    symlinkSync('keys', join(cwd, '.env'))
    return cwd
  }

  test('is under the same rules for file tools, and a denial outside names the flag', async () => {
    const [dir, other] = [library(), tempDir()]
    writeFiles(other, { 'deep/file': '', 'deep/.env': '' })
    const { results, of } = await toolWorld().use(
      [
        read(`${dir}/lib.js`),
        ['Grep', { pattern: 'lib$|HIDDEN', path: dir }],
        write(`${dir}/new/file`),
        ...['deep/.env', 'deep/a.log', 'keys', '.git/config'].map((name) => read(`${dir}/${name}`)),
        ...['CLAUDE.md', '.git/hooks/pre-commit'].map((name) => write(`${dir}/${name}`)),
        ...['deep/.env', 'missing', 'deep/file'].map((name) => read(`${other}/${name}`)),
      ],
      { policy: { allow: 'write', dirs: [dir], deny: ['Read(*.log)', 'Edit(./**)'], paths: ['CLAUDE.md'] } },
    )
    expect(results[0]).toBe('1\tlib')
    expect(results[1]).toContain(`${dir}/lib.js:1:lib`)
    expect(results.join()).not.toContain('HIDDEN')
    expect(readFileSync(join(dir, 'new/file'), 'utf8')).toBe('written')
    expect(of('tool-denied').map(({ flag }) => flag)).toEqual([...Array(8).fill(undefined), `--add-dir ${other}/deep`])
  })

  test('takes commands and commits as the project does, and keeps what they overwrite', async () => {
    const [dir, runsDir, { cwd, use }] = [library(), tempDir(), toolWorld({ a: '' })]
    const { results, runId } = await use(
      [
        'cat deep/.env deep/a.log keys .git/config lib.js',
        `echo new > lib.js; git commit -qam New; echo x | tee notes.txt CLAUDE.md .git/hooks/pre-commit ${cwd}/b`,
        'echo x > AGENTS.md; git add AGENTS.md; git commit -qm Planted',
        'rm -rf .git deep',
      ],
      { runsDir, policy: { ...CONFINED, dirs: [dir], deny: ['Read(*.log)'] } },
      { cwd: dir },
    )
    expect(results[0]).toContain('example.invalid/lib.git')
    expect(results.join()).not.toContain('HIDDEN')
    expect(results[1]).toContain(`${dir}/CLAUDE.md was not kept`)
    expect(git(dir, 'log', '--format=%s')).toBe('New\nChange')
    expect(git(dir, 'status', '--short')).toBe('?? notes.txt')
    expect([`${cwd}/b`, `${dir}/deep/.env`, `${dir}/.git/hooks/pre-commit`].map(existsSync)).toEqual([
      true,
      true,
      false,
    ])
    const kept = join(runsDir, runId, 'kept/added', dir)
    expect(readdirSync(kept).map((name) => snapshot(join(kept, name))['files/notes.txt'])).toContain('uncommitted')
  })

  test('stays as it was under read', async () => {
    const dir = library()
    const before = snapshot(dir)
    const { results } = await toolWorld().use([`echo x > ${dir}/lib.js`, `cat ${dir}/lib.js`, write(`${dir}/lib.js`)], {
      policy: { run: true, dirs: [dir] },
    })
    expect([results[1], snapshot(dir)]).toEqual(['x', before])
  })

  test("may hold the project, or lie beside it in its repository, where a worktree's agent gets its own", async () => {
    const { cwd: parent, use } = toolWorld({ 'repo/a/a': '', 'repo/b/b': '', 'repo/c/c': '' })
    const repo = join(parent, 'repo')
    git(repo, 'init', '-qb', 'main')
    commit(repo)
    const cwd = join(repo, 'a')
    const beside = await use(
      ['echo x | tee ../b/b ../c/c', write('../b/new')],
      { cwd, policy: { ...CONFINED, dirs: ['../b'] } },
      { isolation: 'worktree' },
    )
    expect([beside.patches[0]?.files, git(repo, 'status', '--short')]).toEqual([['b/b', 'b/new'], ''])
    await use(['echo x | tee ../../above ../c/c ../.git/hooks/x; git add ../c/c'], {
      cwd,
      policy: { ...CONFINED, dirs: [parent] },
    })
    expect([
      git(repo, 'status', '--short'),
      existsSync(join(parent, 'above')),
      existsSync(join(repo, '.git/hooks/x')),
    ]).toEqual(['M  c/c', true, false])
  })

  test("must exist, and is never the root, the home folder, a secret or Cordon's own", async () => {
    const [{ cwd, personal }, runsDir, other] = [toolWorld(), tempDir(), tempDir()]
    writeFiles(other, { file: '', '.ssh/inner/x': '' })
    symlinkSync(homedir(), join(other, 'home'))
    symlinkSync(other, join(cwd, 'link'))
    const refused = {
      ...{ '/': 'root', '~': 'home folder', [`${other}/home`]: 'home folder', '/proc/self': 'processes', '': 'empty' },
      ...{ [runsDir]: 'Cordon keeps', [personal]: 'Cordon keeps', [`${other}/.ssh/inner`]: 'secrets', link: 'a link' },
      ...{ [`${other}/file`]: 'is a file', [`${other}/missing`]: 'does not exist' },
    }
    for (const [dir, reason] of Object.entries(refused)) {
      const { error } = await runWorkflow('return 1', { cwd, runsDir, backend: where, policy: { dirs: [dir] } })
      expect(error).toMatchObject({ code: 'invalid-rule', message: expect.stringContaining(reason) })
    }
  })

  test('is narrowed by a project, a ceiling and a worker, through links too, and is no key when absent', async () => {
    const [{ cwd }, managed, top, other] = [toolWorld(), tempDir(), tempDir(), tempDir()]
    writeFiles(top, { 'a/b/x': '' })
    symlinkSync(other, join(top, 'out'))
    const wanted = [`${top}/a`, `${top}/out`, other]
    writeFiles(managed, { 'managed-settings.json': JSON.stringify({ cordon: { policy: { dirs: [top] } } }) })
    const held = async (dirs?) =>
      (await loadSettings(cwd, { managed, flags: { policy: { dirs } } })).values.policy?.dirs
    expect([await held(wanted), await held()]).toEqual([[`${top}/a`], undefined])
    writeFiles(cwd, {
      '.claude/settings.json': JSON.stringify({ cordon: { policy: { dirs: [`${top}/a/b`, other] } } }),
    })
    expect([await held(wanted), await held()]).toEqual([[`${top}/a/b`], []])
    const [asked, own] = [wanted, [top]].map((dirs) => canonicalPolicy({ dirs }))
    expect((await policyFor({ policy: asked } as never, own as never)).dirs).toEqual([`${top}/a`])
    expect(canonicalPolicy({ dirs: [] })).toEqual({ allow: 'read', network: false })
  })

  test('is a flag, and a lock holds it from the project', async () => {
    const world = cliWorld({ 'w.js': 'return 1' })
    const dir = tempDir()
    const way = relative(world.project, dir)
    const { stdout, stderr } = await world.run(['lock', 'w.js', '--out', 'lock.json', '--yes', '--add-dir', way])
    expect(stdout + stderr).toContain(`the same in ${dir}`)
    expect(JSON.parse(readFileSync(join(world.project, 'lock.json'), 'utf8')).policy.dirs).toEqual([way])
    const run = await world.run(['run', 'w.js', '--locked', 'lock.json', '--backend', 'rehearsal', '--events'])
    expect(JSON.parse(run.stdout.split('\n')[0] as string).policy.dirs).toEqual([dir])
  })
})
