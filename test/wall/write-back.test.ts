import { existsSync, lstatSync, readdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { tempDir, writeFiles } from '../support/cli.js'
import { git, makeRepository, snapshot } from '../support/repository.js'
import { blocked, kept, meanwhile, read, wallAt } from './support.js'

test('files, links, modes and folders land as the command left them', async () => {
  const cwd = tempDir()
  writeFiles(cwd, {
    edit: '1',
    gone: '1',
    'old/deep/a': 'a',
    'anew/x': 'x',
    'anew/sub/y': 'y',
    'to-file/z': 'z',
    'to-folder': '1',
    run: '',
  })
  const { run, keep } = wallAt(cwd)
  const result = await run(
    `printf 2 > edit; rm gone; mv old new; rm -r anew; mkdir -p anew/sub empty; printf n > anew/n; rm -r to-file to-folder
    printf f > to-file; mkdir to-folder; printf g > to-folder/g; chmod +x run; ln -s edit link; ln -s /usr/bin/env tool; touch -d @1000 edit
    mkdir closed; printf c > closed/c; chmod 0 closed/c closed; exit 3`,
  )
  expect(result).toMatchObject({ exitCode: 3, blocks: [], notes: [] })
  expect(snapshot(cwd)).toEqual({
    ...{ edit: '2', 'new/deep/a': 'a', 'anew/n': 'n', 'to-file': 'f', 'to-folder/g': 'g', run: 'executable ' },
    ...{ link: 'link to edit', tool: 'link to /usr/bin/env', 'closed/c': 'c' },
  })
  expect([existsSync(join(cwd, 'empty')), existsSync(join(cwd, 'old')), lstatSync(join(cwd, 'edit')).mtimeMs]).toEqual([
    true,
    false,
    1e6,
  ])
  expect(result.wrote).toEqual(expect.arrayContaining(['edit', 'gone', 'anew/sub/y', 'new/deep/a']))
  expect(kept(keep)).toMatchObject({ 'files/edit': '1', 'files/gone': '1', 'files/anew/sub/y': 'y' })
})

test.each([
  [
    'a write',
    'echo x | tee CLAUDE.md d/e/.MCP.json .env .git/hooks/pre-commit',
    ['.env', '.git/hooks/pre-commit', 'CLAUDE.md', 'd/e/.MCP.json'],
  ],
  [
    "git's configuration",
    'git config core.pager x; echo x | tee .git/commondir .git/info/attributes >> .git/objects/info/alternates',
    ['.git/commondir', '.git/config', '.git/info/attributes', '.git/objects/info/alternates'],
  ],
  [
    'a rename',
    'mkdir t; echo x > t/settings.json; mv t .claude; echo x > u; mv u CLAUDE.md',
    ['.claude/settings.json', 'CLAUDE.md'],
  ],
  ['a mode', 'chmod +x CLAUDE.md', ['CLAUDE.md']],
  ['a link under a guarded name', 'ln -sf a CLAUDE.md; ln -s d .vscode', ['.vscode', 'CLAUDE.md']],
  [
    'a link to a guarded place',
    'ln -s .git/hooks h; echo x > h/pre-push; ln -s ~/.ssh/config c',
    ['.git/hooks/pre-push', 'c', 'h'],
  ],
  ['a link whose end a later link could move', 'ln -s s/s/../../a y', ['y']],
  ['a link above a guarded name', 'ln -s e d/.github', ['d/.github']],
  ['a hard link', 'ln CLAUDE.md l; echo x >> l; rm l', ['CLAUDE.md']],
  ['a replaced folder', 'rm -r d; mkdir -p d/e', ['d/e/AGENTS.md']],
  ['a file in place of a folder', 'rm -r d; echo x > d', ['d/e/.env', 'd/e/AGENTS.md']],
  ['a link in place of a folder', 'rm -r d; ln -s scripts d', ['d/e/.env', 'd/e/AGENTS.md']],
  ['a nested repository', 'git init -q d', ['d/.git']],
  ['a bare repository', 'echo ref: refs/heads/x > d/HEAD', ['d/HEAD']],
  ['special files', "mkfifo pipe; touch $'\\xff'", ['pipe', '\uFFFD']],
  ['a hook under another name', 'echo x > scripts/hook', ['scripts/hook']],
  ['a denied path', 'echo x > locked/a; rm -r locked', ['locked/a']],
])('nothing guarded lands by %s', async (_name, line, blocks) => {
  const { cwd } = makeRepository({
    a: 'a',
    'CLAUDE.md': 'rules',
    'd/e/AGENTS.md': 'rules',
    'scripts/hook': 'true',
    'locked/a': 'a',
  })
  writeFiles(cwd, { '.env': 'secret', 'd/e/.env': 'secret' })
  symlinkSync('../../scripts/hook', join(cwd, '.git/hooks/commit-msg'))
  const state = () => [snapshot(cwd), snapshot(join(cwd, '.git')), readdirSync(cwd)]
  const before = state()
  const result = await wallAt(cwd, { deny: ['Edit(./locked/**)'] }).run(line)
  expect(blocked(result)).toEqual(blocks)
  expect(state()).toEqual(before)
})

test('a block names its flag, and that flag lets the one path through', async () => {
  const cwd = tempDir()
  const line = 'mkdir -p .github/workflows; echo x | tee .github/workflows/{ci,other}.yml'
  const { blocks } = await wallAt(cwd).run(line)
  expect(blocks[0]).toEqual({
    kind: 'write',
    what: '.github/workflows/ci.yml',
    reason: expect.any(String),
    flag: '--allow-path .github/workflows/ci.yml',
  })
  expect(blocked(await wallAt(cwd, { allowed: ['.github/workflows/ci.yml'] }).run(line))).toEqual([
    '.github/workflows/other.yml',
  ])
  expect(snapshot(cwd)).toEqual({ '.github/workflows/ci.yml': 'x\n' })
})

test("no setuid bit lands, and the project's own links are not followed", async () => {
  const [cwd, outside] = [tempDir(), tempDir()]
  writeFiles(outside, { file: 'mine' })
  symlinkSync(outside, join(cwd, 'folder'))
  symlinkSync(join(outside, 'file'), join(cwd, 'file'))
  await wallAt(cwd).ok('touch s; chmod 6755 s; rm folder file; mkdir folder; echo x | tee file folder/file')
  expect([snapshot(outside), lstatSync(join(cwd, 's')).mode & 0o7777, read(cwd, 'folder/file')]).toEqual([
    { file: 'mine' },
    0o755,
    'x\n',
  ])
})

test('what the user edits meanwhile stays, and nothing is live before the command ends', async () => {
  const { cwd } = makeRepository({ both: 'old', removed: 'old', 'd/a': 'a', other: 'old' })
  const wall = wallAt(cwd)
  const result = await meanwhile(wall, 'echo agent | tee both other created; rm -r removed d', 'cat .env', () => {
    expect(git(cwd, 'status', '--porcelain')).toBe('')
    writeFiles(cwd, { both: 'user', removed: 'user', created: 'user', 'd/new': 'user' })
  })
  expect(snapshot(cwd)).toEqual({ both: 'user', removed: 'user', created: 'user', 'd/new': 'user', other: 'agent\n' })
  expect(result.notes[0]).toMatch(/^Someone else changed both, created, d\/new, removed while/)
})

test('an aborted command writes nothing back', async () => {
  const cwd = tempDir()
  const { run, scratch } = wallAt(cwd)
  const stop = new AbortController()
  const running = run(`touch a ${scratch}/began; sleep 60`, 60_000, stop.signal)
  await expect.poll(() => existsSync(join(scratch, 'began')), { timeout: 30_000 }).toBe(true)
  stop.abort(new Error('Stopped'))
  await expect(running).rejects.toThrow('Stopped')
  expect(readdirSync(cwd)).toEqual([])
})
