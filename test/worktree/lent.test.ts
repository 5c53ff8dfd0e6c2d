// What a worktree gets beside its commit.
import { execFileSync } from 'node:child_process'
import { chmodSync, existsSync, lstatSync, mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { patchFiles } from '../../src/worktree/patch.js'
import { openWorktree } from '../../src/worktree/worktree.js'
import { tempDir, writeFiles } from '../support/cli.js'
import { commit, git, makeRepository, snapshot } from '../support/repository.js'
import { finishRun } from '../support/run.js'
import { promptOf, scripted, toolWorld } from '../tools/support.js'
import { namePrograms, tripwire } from './tripwire.js'

const ISOLATED = { isolation: 'worktree' }
const CONFINED = { policy: { allow: 'write', run: true } }
const LOCAL = ['-c', 'protocol.file.allow=always']

function repository(committed, untracked = {}, links = {}) {
  const world = toolWorld(committed)
  git(world.cwd, 'init', '-qb', 'main')
  const head = commit(world.cwd)
  writeFiles(world.cwd, untracked)
  for (const [path, target] of Object.entries<string>(links)) {
    mkdirSync(dirname(join(world.cwd, path)), { recursive: true })
    symlinkSync(target.replace('ROOT', world.cwd), join(world.cwd, path))
  }
  return { ...world, head }
}

function workspace() {
  const world = repository(
    {
      '.gitignore': 'node_modules/\n',
      'packages/a/index.js': "module.exports = 'old'",
      'packages/b/test.js': "console.log(require('@w/a'), require('whole'), require('top'), require('inner'))",
    },
    {
      'node_modules/top/index.js': "module.exports = 'top'",
      'node_modules/top/cli.js': "#!/usr/bin/env node\nrequire(process.cwd() + '/packages/b/test.js')",
      'node_modules/top/.env': 'HIDDEN',
      'node_modules/top/private/x': 'HIDDEN',
      'packages/b/node_modules/inner/index.js': "module.exports = 'inner'",
    },
    {
      'node_modules/@w/a': '../../packages/a',
      'node_modules/whole': 'ROOT/packages/a',
      'node_modules/.bin/check': '../top/cli.js',
    },
  )
  chmodSync(join(world.cwd, 'node_modules/top/cli.js'), 0o755)
  return world
}

describe('installed dependencies', () => {
  const fix = ['Write', { file_path: 'packages/a/index.js', content: "module.exports = 'new'" }]

  test('serve confined commands and file tools, which cannot change them or read what is hidden', async () => {
    const { cwd, use } = workspace()
    const before = snapshot(cwd)
    const { results, patches } = await use(
      [
        fix,
        'check; git status --short',
        'cat node_modules/top/.env node_modules/top/private/x; mkdir node_modules/.vite && echo x | tee node_modules/top/index.js node_modules/new.js',
        ['Read', { file_path: 'node_modules/top/index.js' }],
        ['Grep', { pattern: 'top|HIDDEN', path: 'node_modules' }],
        ['Write', { file_path: 'node_modules/top/index.js', content: '' }],
        ['Write', { file_path: 'node_modules/fresh.js', content: '' }],
        ['Read', { file_path: 'node_modules/top/.env' }],
        ['Read', { file_path: join(cwd, 'node_modules/top/private/x') }],
      ],
      { policy: { ...CONFINED.policy, deny: ['Read(node_modules/top/private/**)'] } },
      ISOLATED,
    )
    expect(results[1]).toBe('new new top inner\n M packages/a/index.js')
    expect(results[2]).toMatch(/\nx(\n|$)/)
    expect(results[3]).toContain("'top'")
    expect(results[4]).toContain("node_modules/top/index.js:1:module.exports = 'top'")
    for (const said of results.slice(5, 7)) expect(said).toContain('installed dependencies')
    expect(results.join()).not.toContain('HIDDEN')
    expect(snapshot(cwd)).toEqual(before)
    expect(patches.map(({ files }) => files)).toEqual([['packages/a/index.js']])
  })

  test('serve an open shell, are not copied, and stay out of the patch whatever the agent adds', async () => {
    const { cwd, use } = workspace()
    const before = snapshot(cwd)
    const { results, patches } = await use(
      [
        fix,
        'check; find node_modules -type f',
        'echo "!node_modules" > .gitignore; git add -Af; rm -rf packages/b/node_modules',
      ],
      { policy: { allow: 'shell' } },
      ISOLATED,
    )
    expect(results[1]).toBe('new new top inner')
    expect(patches[0]?.files).toEqual(['.gitignore', 'packages/a/index.js'])
    expect(snapshot(cwd)).toEqual(before)
  })

  test.for([CONFINED, { policy: { allow: 'shell' } }])(
    "a virtual environment runs the worktree's code: %j",
    async (options) => {
      const { cwd, use } = repository({ 'src/app.py': 'word = "old"' })
      execFileSync('python3', ['-m', 'venv', '--without-pip', 'my-env'], { cwd })
      const python = join(cwd, 'my-env/bin/python')
      const site = String(execFileSync(python, ['-c', 'import site; print(site.getsitepackages()[0], end="")']))
      writeFiles(site, { '__editable__.app.pth': `${cwd}/src\n`, 'runner.py': 'import app; print(app.word)' })
      writeFiles(cwd, { 'my-env/bin/run-tests': `#!${python}\nimport runner` })
      chmodSync(join(cwd, 'my-env/bin/run-tests'), 0o755)
      const { results, patches, warnings } = await use(
        ['echo \'word = "new"\' > src/app.py; run-tests'],
        options,
        ISOLATED,
      )
      expect([results, patches[0]?.files, warnings]).toEqual([['new'], ['src/app.py'], []])
    },
  )

  test('are never reached through a link that the project planted', async () => {
    const outside = tempDir()
    writeFiles(outside, { 'x.js': 'HIDDEN' })
    const { use } = repository({ a: '' }, {}, { node_modules: outside, 'vendor-env/x': outside })
    const { results } = await use(
      ['cat node_modules/x.js', ['Read', { file_path: 'node_modules/x.js' }]],
      CONFINED,
      ISOLATED,
    )
    expect(results.join()).not.toContain('HIDDEN')
  })
})

describe('.worktreeinclude', () => {
  const listed = () =>
    repository(
      {
        '.gitignore': '.env\n*.local\ngen/\n',
        '.worktreeinclude': '\uFEFF# Ours\r\n.env\r\n*.local\r\ngen/\r\n!no.local\r\n',
      },
      { '.env': 'SECRET', 'a [1].local': 'one', 'no.local': '', 'denied.local': '', 'gen/deep/b': 'two' },
    )
  const seeing =
    (seen, edit = {}) =>
    (request) => {
      seen.push(Object.keys(snapshot(request.cwd)).filter((name) => !/^\.(git|work)/.test(name)))
      writeFiles(request.cwd, edit)
      return { text: '' }
    }
  const run = (cwd, backend, policy) =>
    finishRun("return agent('Go', { isolation: 'worktree' })", {
      cwd,
      policy,
      backend: Object.assign(backend, { traits: { borrowsTools: true } }),
    })

  test('gives what it lists, less what is hidden, and names the flag for a secret', async () => {
    const seen = []
    const { warnings, patches } = await run(listed().cwd, seeing(seen), {
      allow: 'write',
      deny: ['Read(denied.local)'],
    })
    expect(seen).toEqual([['a [1].local', 'gen/deep/b']])
    expect([patches, warnings]).toEqual([
      [],
      [expect.stringMatching(/\(\.env\)\. To give them, add --allow-path \.env\./)],
    ])
  })

  test('gives a secret that the operator allowed, and an edit of a copy is named and not in the patch', async () => {
    const [seen, { cwd }] = [[], listed()]
    const { warnings, patches } = await run(cwd, seeing(seen, { 'gen/deep/b': 'edited' }), {
      allow: 'write',
      paths: ['.env'],
    })
    expect(seen[0]).toContain('.env')
    expect([patches, warnings]).toEqual([[], [expect.stringContaining('that it was given (gen/deep/b)')]])
    expect(readFileSync(join(cwd, 'gen/deep/b'), 'utf8')).toBe('two')
  })

  test('writes nothing through a committed link', async () => {
    const outside = tempDir()
    const { cwd } = repository({ '.worktreeinclude': '*\n' }, {}, { way: outside })
    const head = commit(cwd)
    git(cwd, 'rm', '-q', 'way')
    writeFiles(cwd, { 'way/planted': '' })
    await (await openWorktree({ cwd, head })).remove()
    expect(snapshot(outside)).toEqual({})
  })
})

describe('submodules', () => {
  test('have their content at every depth, with nothing run that the project configured', async () => {
    const { program, ran } = tripwire()
    const lib = makeRepository({ 'lib.js': 'lib\n', '.gitattributes': '* filter=x\n' })
    git(lib.cwd, ...LOCAL, 'submodule', 'add', '-q', makeRepository({ 'deep.js': 'deep\n' }).cwd, 'deep')
    commit(lib.cwd)
    const { cwd, use } = repository({ a: '' })
    git(cwd, ...LOCAL, 'submodule', 'add', '-q', lib.cwd, 'vendor/lib')
    git(cwd, ...LOCAL, 'submodule', 'update', '-q', '--init', '--recursive')
    commit(cwd)
    rmSync(lib.cwd, { recursive: true })
    writeFiles(cwd, {
      '.git/info/exclude': 'deps',
      'deps/x/y': 'ignored\n',
      'vendor/lib/bower_components/x/y': 'inner\n',
    })
    for (const key of ['filter.x.smudge', 'filter.x.clean', 'core.fsmonitor'])
      git(join(cwd, 'vendor/lib'), 'config', key, program)
    const seen = await use(
      [
        'cat vendor/lib/lib.js vendor/lib/deep/deep.js deps/x/y vendor/lib/bower_components/x/y; git status --short --ignore-submodules=untracked',
      ],
      CONFINED,
      ISOLATED,
    )
    expect([seen.results, seen.patches, seen.warnings, ran()]).toEqual([['lib\ndeep\nignored\ninner'], [], [], false])
    const edit = promptOf([['Write', { file_path: 'vendor/lib/deep/deep.js', content: 'edited' }]])
    const { failures } = await finishRun(`return agent(${edit}, { isolation: 'worktree' })`, {
      cwd,
      backend: scripted,
      ...CONFINED,
    })
    expect(failures).toMatchObject([{ message: expect.stringContaining('vendor/lib/deep/deep.js') }])
  })

  test("stay empty, with a notice, where the project's .git file names another repository", async () => {
    const other = makeRepository({ private: '' })
    const { cwd } = repository({ '.gitmodules': '' })
    git(cwd, 'update-index', '--add', '--cacheinfo', `160000,${other.head},module`)
    git(cwd, 'commit', '-qm', 'Add a submodule')
    writeFiles(cwd, { 'module/.git': `gitdir: ${other.cwd}/.git\n` })
    const worktree = await openWorktree({ cwd, head: git(cwd, 'rev-parse', 'HEAD') })
    expect(existsSync(join(worktree.cwd, 'module/private'))).toBe(false)
    expect(worktree.notices).toEqual([expect.stringContaining('(module)')])
    await worktree.remove()
  })
})

test('uncommitted work gets one notice, with no filter run and the index left alone', async () => {
  const { program, ran } = tripwire()
  const { cwd } = repository({ a: 'one', staged: '', '.gitignore': 'out\n', '.gitattributes': '* filter=x\n' })
  writeFiles(cwd, { staged: 'new' })
  git(cwd, 'add', 'staged')
  writeFiles(cwd, { a: 'two', fresh: '', out: '', 'node_modules/x/y': '', '.claude/workflows/a.js': '', 'flow.js': '' })
  namePrograms(cwd, program)
  const { mtimeMs } = lstatSync(join(cwd, '.git/index'))
  const backend = ({ agentId }) => {
    writeFiles(cwd, { [`later-${agentId}`]: '' })
    return { text: '' }
  }
  const { warnings } = await finishRun("for (const n of '12') await agent(n, { isolation: 'worktree' })", {
    cwd,
    backend,
    filename: join(cwd, 'flow.js'),
    policy: { allow: 'write' },
  })
  expect(warnings).toEqual([expect.stringContaining('uncommitted work (a, staged, fresh, later-0)')])
  expect([ran(), lstatSync(join(cwd, '.git/index')).mtimeMs]).toEqual([false, mtimeMs])
})

test('the caches of a test run are neither in the patch nor worth a warning', async () => {
  const worktree = await openWorktree(
    makeRepository({ '.gitignore': '.pytest_cache\ntarget\n*.log\n', 'src/a.py': '' }),
  )
  writeFiles(worktree.cwd, { 'src/__pycache__/a.pyc': '', '.pytest_cache/v': '', 'target/debug/a': '', 'mine.log': '' })
  expect(patchFiles(await worktree.changes())).toEqual([])
  expect((await worktree.leftOut()).warnings).toEqual([expect.stringContaining('ignores (mine.log)')])
  await worktree.remove()
})
