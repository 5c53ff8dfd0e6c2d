// Where instructions, worktrees and MCP servers meet the path rules and the user's secrets.
import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { Library } from '../../src/tools/knowledge/library.js'
import { hidersFor } from '../../src/tools/mcp/secrets.js'
import { openWorktree } from '../../src/worktree/worktree.js'
import { tempDir, writeFiles } from '../support/cli.js'
import { commit, git } from '../support/repository.js'

const libraryIn = (cwd) => new Library({ cwd, trustsProject: true, deny: [], operator: undefined })
const textsOf = ({ instructions }) => instructions.map(({ text }) => text)

function repository(files) {
  const root = tempDir()
  writeFiles(root, files)
  git(root, 'init', '-qb', 'main')
  return root
}

test('a project below a repository of dotfiles imports nothing of the home folder', async () => {
  const home = repository({ 'tax.txt': 'HIDDEN', 'p/CLAUDE.md': '@~/tax.txt @own.md', 'p/own.md': 'GIVEN' })
  vi.stubEnv('HOME', home)
  onTestFinished(() => void vi.unstubAllEnvs())
  const library = libraryIn(join(home, 'p'))
  const opening = await library.opening
  expect(textsOf(opening)).toEqual(['@~/tax.txt @own.md', 'GIVEN'])
  expect(opening.gitStatus).toBeUndefined()
  expect(library.shelf.notices).toEqual([expect.stringMatching(/tax\.txt.*outside the project/)])
})

test("an import does not reach the target of a subfolder's .env", async () => {
  const root = repository({ 'app/local.conf': 'HIDDEN', 'app/CLAUDE.md': '@local.conf' })
  symlinkSync('local.conf', join(root, 'app/.env'))
  expect(textsOf(await libraryIn(join(root, 'app')).opening)).toEqual(['@local.conf'])
})

test('no kind of dependency gives instructions, and a folder that only has the name of one does', async () => {
  const installed = ['vendor/a', 'ios/Pods/a', 'bower_components/a', '.venv/src/a', '.yarn/unplugged/a']
  const folders = [...installed, 'src/vendor']
  const root = repository({
    '.gitignore': '/vendor\nPods\n',
    '.venv/pyvenv.cfg': '',
    'ios/Podfile': '',
    ...Object.fromEntries(folders.map((folder) => [`${folder}/CLAUDE.md`, folder])),
  })
  git(root, 'add', 'ios/Podfile', 'src')
  const library = libraryIn(root)
  await library.opening
  const found = await Promise.all(folders.map((folder) => library.around(join(root, folder, 'file'))))
  expect(found.flatMap(textsOf)).toEqual(['src/vendor'])
})

test("a .git that leads to another checkout's gives no worktree and no status, unless that names it in return", async () => {
  const other = repository({ 'private.txt': 'HIDDEN' })
  const head = commit(other)
  const [byFile, byLink, linked] = [tempDir(), tempDir(), tempDir()]
  writeFiles(byFile, { '.git': `gitdir: ${other}/.git\n` })
  symlinkSync(join(other, '.git'), join(byLink, '.git'))
  const byCommonDir = repository({})
  writeFiles(byCommonDir, { '.git/commondir': `${other}/.git\n` })
  for (const cwd of [byFile, byLink, byCommonDir]) {
    await expect(openWorktree({ cwd, head })).rejects.toThrow('another checkout')
    expect((await libraryIn(cwd).opening).gitStatus).toBeUndefined()
  }
  git(other, 'worktree', 'add', '-q', linked)
  const apart = tempDir()
  git(apart, 'clone', '-q', '--separate-git-dir', join(tempDir(), 'apart.git'), other, '.')
  for (const cwd of [linked, apart]) {
    await (await openWorktree({ cwd, head })).remove()
    expect((await libraryIn(cwd).opening).gitStatus).toContain('Status: clean')
  }
})

test("a server's secrets are hidden however they begin or are encoded, and the path of a key's file is not", () => {
  const file = import.meta.filename
  const secrets = { A_TOKEN: '-Zx81kQpLm', DB_PASSWORD: '@hunter22x', SECRET_KEY: '/wJalrXUtn/K7MDENGbPx' }
  const { inFault, inResult } = hidersFor(
    {
      env: { ...secrets, KEY_FILE: file, DB: 'postgres://me:p%40ssword@db/x', OPEN: 'postgres://postgres@db/x' },
      url: 'https://tok123456@example.com/mcp?key=ab%2Bcd%3Defg',
      headers: {},
      filled: {},
    } as never,
    {},
  )
  for (const secret of [...Object.values(secrets), 'tok123456', 'ab%2Bcd%3Defg', 'ab+cd=efg', 'p@ssword'])
    expect([inFault(secret), inResult(secret)]).toEqual(['[hidden]', '[hidden]'])
  expect(inResult(`${file} postgres`)).toBe(`${file} postgres`)
})
