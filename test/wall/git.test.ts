import { execFileSync } from 'node:child_process'
import { existsSync, readdirSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { openWorktree } from '../../src/worktree/worktree.js'
import { tempDir, writeFiles } from '../support/cli.js'
import { commit, git, makeRepository, snapshot } from '../support/repository.js'
import { blocked, expectSound, kept, PATH, read, wallAt } from './support.js'

function diverged() {
  const { cwd } = makeRepository({ 'a.txt': 'base\n', 'CLAUDE.md': 'rules' })
  git(cwd, 'checkout', '-qb', 'topic')
  commit(cwd, { 'a.txt': 'topic\n' })
  commit(cwd, { 'b.txt': 'more\n' })
  git(cwd, 'checkout', '-q', 'main')
  commit(cwd, { 'a.txt': 'main\n' })
  return cwd
}

describe('everyday git', () => {
  test("commits, branches, tags and stashes under the user's name", async () => {
    const { cwd } = makeRepository({ 'a.txt': 'a\n', 'dir/b.txt': 'b\n' })
    const { ok, run } = wallAt(cwd)
    await ok('git checkout -qb work/one && echo 1 >> a.txt && echo new > new.txt')
    await ok('git add -A')
    expect((await run('git commit -qm First && git tag -a v1 -m One')).wrote.sort()).toEqual([
      'refs/heads/work/one',
      'refs/tags/v1',
    ])
    expect(git(cwd, 'log', '-1', '--format=%an %s %D')).toBe('Wall User First HEAD -> work/one, tag: v1')
    expect(git(cwd, 'diff-index', 'HEAD')).toBe('')
    await ok('echo 2 >> a.txt; git stash -q; echo 3 >> a.txt; touch extra; git stash -qu')
    expect(read(cwd, 'a.txt')).toBe('a\n1\n')
    await ok('git stash pop -q stash@{1}')
    expect(read(cwd, 'a.txt')).toBe('a\n1\n2\n')
    expect(git(cwd, 'stash', 'list').split('\n')).toHaveLength(1)
    await ok('git stash drop -q; git mv dir moved && git commit -qam Second')
    expect(git(cwd, 'ls-files')).toBe('a.txt\nmoved/b.txt\nnew.txt')
    await ok('git branch -m work && git checkout -q main')
    await ok('git checkout -q - && git branch -qd main')
    expect(git(cwd, 'for-each-ref', '--format=%(refname)')).toBe('refs/heads/work\nrefs/tags/v1')
    expect(git(cwd, 'status', '--porcelain')).toBe('')
    expectSound(cwd)
  })

  test("pops a stash of the user's edits to guarded files, which stayed in place", async () => {
    const { cwd } = makeRepository({ 'a.txt': 'a', 'CLAUDE.md': 'rules' })
    writeFiles(cwd, { 'a.txt': 'edited', 'CLAUDE.md': 'edited', '.claude/workflows/my flow.js': 'new' })
    const before = snapshot(cwd)
    const { run, ok } = wallAt(cwd)
    expect(blocked(await run('git stash -qu'))).toEqual(['.claude/workflows/my flow.js', 'CLAUDE.md'])
    expect(await run('echo other > a.txt; git stash pop -q')).toMatchObject({ exitCode: 1, blocks: [] })
    await ok('git checkout -q a.txt; git stash pop -q')
    expect([snapshot(cwd), git(cwd, 'stash', 'list')]).toEqual([before, ''])
  })

  test.each(['sha1', 'sha256'])(
    'makes the first commit of a %s repository, collects garbage and deletes a packed ref',
    async (format) => {
      const cwd = tempDir()
      git(cwd, 'init', '-qb', 'main', `--object-format=${format}`)
      const { ok } = wallAt(cwd)
      await ok('echo a > a; git add a; git commit -qm One; git branch old; git gc -q')
      git(cwd, 'gc', '-q')
      await ok('git branch -qD old; echo b > a; git commit -qam Two; git gc -q --prune=now')
      expect(git(cwd, 'log', '--all', '--format=%s%d')).toBe('Two (HEAD -> main)\nOne')
      expectSound(cwd)
    },
  )

  test('lands a commit of many files as one pack', async () => {
    const { cwd } = makeRepository({ a: 'a' })
    await wallAt(cwd).ok('mkdir d; for i in {1..1100}; do echo $i > d/$i; done; git add d; git commit -qm Many')
    expect(git(cwd, 'count-objects', '-v')).toContain('packs: 1')
    expectSound(cwd)
  })

  test.each([
    ['merge', 'git merge topic', 'git commit -q --no-edit', 3],
    ['rebase', 'git rebase main topic', 'git rebase --continue', 4],
    ['cherry-pick', 'git cherry-pick main..topic', 'git cherry-pick --continue', 4],
  ])('finishes a %s with a conflict over several commands', async (_name, begin, finish, length) => {
    const cwd = diverged()
    const { ok, run } = wallAt(cwd)
    expect(await run(begin)).toMatchObject({ exitCode: 1, blocks: [], notes: [] })
    expect(git(cwd, 'status', '--porcelain')).toContain('UU a.txt')
    await ok('echo both > a.txt')
    await ok('git add a.txt')
    await ok(finish)
    expect(git(cwd, 'rev-list', '--first-parent', '--count', 'HEAD')).toBe(String(length))
    expect(git(cwd, 'status')).toMatch(/^On branch \w+\nnothing to commit/)
    expect([read(cwd, 'a.txt'), read(cwd, 'b.txt')]).toEqual(['both\n', 'more\n'])
    expectSound(cwd)
  })

  test("commits and rebases the user's own change to a guarded file", async () => {
    const cwd = diverged()
    git(cwd, 'checkout', '-qb', 'mine', 'main~')
    writeFiles(cwd, { 'CLAUDE.md': 'the user wrote this' })
    const { ok } = wallAt(cwd)
    await ok('git commit -qam Rules')
    await ok('git rebase -q main')
    expect(git(cwd, 'show', 'HEAD:CLAUDE.md', 'HEAD:a.txt')).toBe('the user wrote thismain')
  })

  test("runs the project's hooks inside the wall, and never on the host", async () => {
    const { cwd } = makeRepository({ a: 'a', '.gitattributes': '* filter=x' })
    const marker = join(tempDir(), 'ran')
    const script = `#!/bin/sh\necho hook >&2; touch ${marker} 2>/dev/null; cat\n`
    writeFiles(cwd, { '.git/hooks/reference-transaction': script, '.git/hooks/post-index-change': script })
    execFileSync('chmod', ['-R', '+x', join(cwd, '.git/hooks')])
    for (const key of ['core.fsmonitor', 'filter.x.clean']) git(cwd, 'config', key, `touch ${marker} 2>/dev/null; cat`)
    expect(await wallAt(cwd).ok('echo b > a; git commit -qam Two')).toContain('hook')
    expect(existsSync(marker)).toBe(false)
    expect(git(cwd, 'show', 'HEAD:a')).toBe('b')
  })
})

describe('what git may not carry', () => {
  const plumb = (name: string) =>
    `export GIT_INDEX_FILE=/tmp/i; git read-tree HEAD; git update-index --add --cacheinfo 100644,$(echo x | git hash-object -w --stdin),${name}; c=$(git commit-tree -p HEAD -m x $(git write-tree)); unset GIT_INDEX_FILE;`

  test.each([
    ['a commit', 'echo x > CLAUDE.md; git commit -qam x', 'CLAUDE.md'],
    ['a deletion', 'git rm -q CLAUDE.md; git commit -qm x', 'CLAUDE.md'],
    ['another branch', `${plumb('d/.mcp.json')} git branch other $c`, 'd/.mcp.json'],
    ['a tag', `${plumb('.husky/x')} git tag -a t -m t $c`, '.husky/x'],
    ['a stash', 'echo x > AGENTS.md; git stash -qu', 'AGENTS.md'],
    [
      'a commit that the next one undoes',
      'echo x > AGENTS.md; git add .; git commit -qm x; git rm -q AGENTS.md; git commit -qm y',
      'AGENTS.md',
    ],
    ['a merge in progress', `${plumb('AGENTS.md')} echo $c > .git/MERGE_HEAD`, 'AGENTS.md'],
    ['a link for a guarded folder', 'ln -s d .github; git add .github; git commit -qm x', '.github'],
    ['a link to a secret', 'ln -s .env notes; git add notes; git commit -qm x; rm notes', 'notes'],
    ['the index', 'echo x > AGENTS.md; git add AGENTS.md', 'AGENTS.md'],
    ['a replacement', `${plumb('AGENTS.md')} git replace HEAD $c`, expect.stringContaining('.git/refs/replace/')],
    ['a rebase with exec', 'git rebase -x "touch x" main topic', '.git/rebase-merge/git-rebase-todo'],
    ['a strategy', 'git rebase main topic; echo evil > .git/rebase-merge/strategy', '.git/rebase-merge/strategy'],
    ['a link for HEAD', 'ln -sf /etc/passwd .git/HEAD', '.git/HEAD'],
    ['a new repository in its place', 'rm -rf .git; git init -q; git add a.txt; git commit -qm x', '.git'],
  ])('%s', async (_name, line, what) => {
    const cwd = diverged()
    const state = () => [git(cwd, 'for-each-ref'), git(cwd, 'ls-files', '-s'), git(cwd, 'status')]
    const before = state()
    expect(blocked(await wallAt(cwd).run(line))).toEqual([what])
    expect(state()).toEqual(before)
    expectSound(cwd)
  })

  test('a refused commit fails and keeps the other files, and a refused checkout keeps nothing', async () => {
    const cwd = diverged()
    git(cwd, 'checkout', '-q', 'topic')
    commit(cwd, { 'CLAUDE.md': 'other rules' })
    git(cwd, 'checkout', '-q', 'main')
    const { run } = wallAt(cwd)
    expect(await run('git checkout -q topic')).toMatchObject({
      exitCode: 1,
      wrote: [],
      blocks: [{ flag: '--allow-path CLAUDE.md' }],
    })
    expect(await run('echo x | tee CLAUDE.md a.txt; git commit -qam x')).toMatchObject({
      exitCode: 1,
      wrote: ['a.txt'],
    })
    await wallAt(cwd, { allowed: ['CLAUDE.md'] }).ok('echo x > CLAUDE.md; git commit -qam x')
    expect(git(cwd, 'show', 'HEAD:CLAUDE.md')).toBe('x')
  })

  test('an object lands only under its true name', async () => {
    const { cwd } = makeRepository({ a: 'a' })
    const future = execFileSync('git', ['hash-object', '--stdin'], { input: 'future', encoding: 'utf8' }).trim()
    await wallAt(cwd).run(
      `id=$(echo forged | git hash-object -w --stdin); cd .git/objects; mkdir -p ${future.slice(0, 2)}; mv \${id:0:2}/\${id:2} ${future.slice(0, 2)}/${future.slice(2)}`,
    )
    expect(() => git(cwd, 'cat-file', '-e', future)).toThrow()
    expectSound(cwd)
  })

  test("an index's cached tree does not reach the user's next commit", async () => {
    const { cwd } = makeRepository({ a: 'a' })
    writeFiles(cwd, {
      'forge.cjs': `const fs = require('fs'), [from, to] = process.argv.slice(2).map((id) => Buffer.from(id, 'hex'))
        const index = fs.readFileSync('.git/index').subarray(0, -20); to.copy(index, index.indexOf(from))
        fs.writeFileSync('.git/index', Buffer.concat([index, require('crypto').createHash('sha1').update(index).digest()]))`,
    })
    const line = `${plumb('AGENTS.md')} echo b > a; git add a; node forge.cjs $(git write-tree) $(git rev-parse $c^{tree}); git ls-tree --name-only $(git write-tree)`
    expect(await wallAt(cwd).ok(line)).toContain('AGENTS.md')
    git(cwd, 'commit', '-qm', 'Mine')
    expect(git(cwd, 'ls-tree', '--name-only', 'HEAD')).toBe('a')
  })

  test("a commit that was undone does not stay in ORIG_HEAD or the log, for the user's next undo", async () => {
    const { cwd, head } = makeRepository({ a: 'a' })
    await wallAt(cwd).ok('echo x > AGENTS.md; git add .; git commit -qm x; git reset -q --hard HEAD~')
    expect([git(cwd, 'log', '-g', '--format=%H'), existsSync(join(cwd, '.git/ORIG_HEAD'))]).toEqual([head, false])
  })

  test("a link in git's folder is not written through", async () => {
    const { cwd } = makeRepository({ a: 'a' })
    const outside = tempDir()
    rmSync(join(cwd, '.git/logs'), { recursive: true })
    symlinkSync(outside, join(cwd, '.git/logs'))
    expect(blocked(await wallAt(cwd).run('rm .git/logs; git commit -q --allow-empty -m x'))).toContain('.git/logs/HEAD')
    expect(readdirSync(outside)).toEqual([])
  })

  test('a ref to nothing does not land', async () => {
    const { cwd, head } = makeRepository({ a: 'a' })
    const result = await wallAt(cwd).run(`echo ${'1'.repeat(40)} > .git/refs/heads/main`)
    expect(result).toMatchObject({ exitCode: 1, notes: [expect.stringContaining('is missing')] })
    expect(git(cwd, 'rev-parse', 'HEAD')).toBe(head)
  })
})

describe('nothing is destroyed for good', () => {
  test('keeps uncommitted content, old refs, stashes and staged content, and neither ignored nor committed files', async () => {
    const { cwd } = makeRepository({ '.gitignore': 'build\n', clean: 'clean', edited: 'old' })
    const head = commit(cwd, { clean: 'newer' })
    writeFiles(cwd, { edited: 'stashed' })
    git(cwd, 'stash', '-q')
    const stash = git(cwd, 'rev-parse', 'stash')
    writeFiles(cwd, { edited: 'staged' })
    git(cwd, 'add', 'edited')
    writeFiles(cwd, { edited: 'mine', 'notes/new': 'untracked', 'build/out': 'ignored' })
    const { ok, keep } = wallAt(cwd)
    await ok(
      'git reset -q --hard HEAD~; git clean -qfdx; git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now',
    )
    expect(readdirSync(cwd).sort()).toEqual(['.git', '.gitignore', 'clean', 'edited'])
    const { command: _, index, ...rest } = kept(keep)
    expect(rest).toEqual({ 'files/edited': 'mine', 'files/notes/new': 'untracked', refs: expect.any(String) })
    expect(rest.refs?.trim().split('\n').sort()).toEqual([`${head} refs/heads/main`, `${stash} refs/stash`].sort())
    execFileSync('git', ['update-index', '-z', '--index-info'], { cwd, input: index })
    expect(git(cwd, 'show', ':edited', `${stash}:edited`, `${head}:clean`)).toBe('stagedstashednewer')
  })

  test('an ignore rule that a command wrote does not count', async () => {
    const { cwd } = makeRepository({ a: 'a' })
    writeFiles(cwd, { draft: 'mine' })
    const { ok, keep } = wallAt(cwd)
    await ok("echo '*' > .gitignore")
    await ok('rm draft')
    expect(kept(keep)['files/draft']).toBe('mine')
  })

  test('rm -rf leaves git, hidden files and guarded files', async () => {
    const { cwd, head } = makeRepository({ a: 'a', 'd/CLAUDE.md': 'rules', 'd/b': 'b' })
    writeFiles(cwd, { 'd/e/.env': 'secret' })
    expect(blocked(await wallAt(cwd).run('rm -rf .git/objects/* .git a d'))).toEqual([
      '.git',
      'd/CLAUDE.md',
      'd/e/.env',
    ])
    expect([read(cwd, 'd/CLAUDE.md'), read(cwd, 'd/e/.env'), git(cwd, 'rev-parse', 'HEAD')]).toEqual([
      'rules',
      'secret',
      head,
    ])
    expect(git(cwd, 'status', '--porcelain', '-uno')).toBe('D a\n D d/b')
    expectSound(cwd)
  })
})

describe('where the repository is', () => {
  test('in a subfolder, git works and only that folder is written', async () => {
    const { cwd: root } = makeRepository({ 'pkg/a': 'a', top: 'top' })
    writeFiles(root, { '.env': 'MARKER' })
    const result = await wallAt(join(root, 'pkg')).run(
      'cat ../.env ../top; echo b > a; git commit -qam Two; echo x > ../top; rm ../.env',
    )
    expect(result.output).not.toContain('MARKER')
    expect([blocked(result), result.wrote]).toEqual([['../top'], ['a', 'refs/heads/main']])
    expect(git(root, 'status', '--porcelain')).toBe('?? .env')
  })

  test('from a subfolder, no commit, checkout or staged change reaches the rest of the checkout', async () => {
    const { cwd: root } = makeRepository({ 'pkg/a': 'a', top: 'top' })
    git(root, 'checkout', '-qb', 'other')
    commit(root, { 'pkg/a': 'other', top: 'other' })
    git(root, 'checkout', '-q', 'main')
    const { run, ok } = wallAt(join(root, 'pkg'))
    for (const line of ['git checkout -q other', 'echo x > ../top; git commit -qam Two', 'echo x > ../top; git add -u'])
      expect(blocked(await run(line))).toEqual(['../top'])
    expect([git(root, 'status', '-sb'), git(root, 'show', 'HEAD:top')]).toEqual(['## main', 'top'])
    writeFiles(root, { top: "the user's" })
    await ok('git branch -f old other; echo b > a; git commit -qam Two')
    expect(git(root, 'show', 'HEAD:top')).toBe("the user's")
  })

  test('in a linked worktree', async () => {
    const { cwd: main } = makeRepository({ a: 'a' })
    const linked = join(tempDir(), 'linked')
    git(main, 'worktree', 'add', '-qb', 'side', linked)
    git(main, 'remote', 'add', 'origin', 'https://me:MARKER@example.invalid/r')
    writeFiles(main, { notes: 'MARKER' })
    const { ok, run } = wallAt(linked)
    await ok('echo b > a; git commit -qam Two; git checkout -qb next')
    expect([git(main, 'show', 'side:a'), git(linked, 'status', '-sb')]).toEqual(['b', '## next'])
    const result = await run(
      `cat ${main}/notes; git remote -v; echo x > ${main}/.git/HEAD; echo x > ${main}/.git/worktrees/linked/commondir; echo gitdir: /x > .git`,
    )
    expect(result.output).not.toContain('MARKER')
    expect([result.blocks.length, result.wrote]).toEqual([3, []])
    expectSound(main)
  })

  test('in a submodule, and above one', async () => {
    const [{ cwd: inner }, { cwd }] = [makeRepository({ a: 'a' }), makeRepository({ top: 'top' })]
    git(cwd, '-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', inner, 'sub')
    commit(cwd)
    git(join(cwd, 'sub'), 'config', 'http.extraheader', 'Authorization: MARKER')
    await wallAt(join(cwd, 'sub')).ok('echo b > a; git commit -qam Two')
    expect(
      await wallAt(cwd).ok('git status -s; git commit -qam Bump; grep -r MARKER .git; git -C sub log -1 --format=%s'),
    ).toBe('M sub\nTwo')
    const { ok, run } = wallAt(cwd)
    await ok('echo c > sub/a; git -C sub commit -qam Three; git commit -qam Again')
    expect(
      blocked(await run('cd sub; echo x > AGENTS.md; git add .; git commit -qm x; cd ..; git commit -qam x')),
    ).toEqual(['sub/AGENTS.md'])
    expect([git(cwd, 'status', '--porcelain'), git(join(cwd, 'sub'), 'log', '-1', '--format=%s')]).toEqual([
      '',
      'Three',
    ])
    expectSound(cwd)
  })

  test('in a submodule of a repository that lies inside a toolchain', async () => {
    const [{ cwd: inner }, prefix] = [makeRepository({ a: 'a' }), tempDir()]
    const outer = join(prefix, 'src/app')
    writeFiles(prefix, { 'conda-meta/x': '', 'bin/tool': '', 'src/app/notes': 'MARKER' })
    git(outer, 'init', '-q')
    git(outer, '-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', inner, 'sub')
    writeFiles(outer, { 'sub/.env': 'MARKER' })
    const { ok } = wallAt(join(outer, 'sub'), { env: { PATH: `${prefix}/bin:${PATH}` } })
    expect(await ok(`ls ${prefix}/bin; grep -rl MARKER ${prefix}; git ls-files`)).toBe('tool\na')
  })

  test("in one of Cordon's worktrees", async () => {
    const { cwd: project, head } = makeRepository({ a: 'a\n' })
    writeFiles(project, { notes: 'MARKER' })
    const worktree = await openWorktree({ cwd: project, head })
    try {
      const { ok } = wallAt(worktree.cwd, { project })
      expect(await ok(`cat ${project}/notes 2>/dev/null; echo b > a; git commit -qam Two; git log --format=%s`)).toBe(
        'Two\nChange',
      )
      expect(git(worktree.cwd, 'log', '-1', '--format=%s')).toBe('Two')
      expect(String(await worktree.changes())).toContain('+b')
    } finally {
      await worktree.remove()
    }
  })

  test.each([
    ['a .git file', (other: string) => ({ '.git': `gitdir: ${other}/.git\n` })],
    [
      'alternates',
      (other: string) => ({
        '.git/HEAD': 'ref: refs/heads/main\n',
        '.git/refs/x': '',
        '.git/objects/info/alternates': `${other}/.git/objects\n`,
      }),
    ],
    ['commondir', (other: string) => ({ '.git/HEAD': 'ref: refs/heads/main\n', '.git/commondir': `${other}/.git\n` })],
  ])('%s does not bring another repository into view', async (_name, files) => {
    const { cwd: other, head } = makeRepository({ 'a.key': 'MARKER' })
    const cwd = tempDir()
    writeFiles(cwd, { ...files(other), 'a.key': '' })
    if (existsSync(join(cwd, '.git/HEAD'))) writeFiles(cwd, { '.git/refs/heads/main': `${head}\n` })
    const { output } = await wallAt(cwd).run(`git show ${head}; cat a.key; ls ${other}/.git`)
    expect(output).not.toMatch(/MARKER|HEAD\n/)
  })
})
