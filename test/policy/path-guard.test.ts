import { mkdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, expect, it, vi } from 'vitest'
import { pathGuard } from '../../src/policy/path-guard.js'
import { tempDir, writeFiles } from '../support/cli.js'

afterEach(() => vi.unstubAllEnvs())

function project(links: Record<string, string> = {}) {
  const top = tempDir()
  writeFiles(top, {
    'outside/a.txt': '',
    'project-2/a.txt': '',
    'project/src/deep/a.js': '',
    'project/server.pem': '',
    'project/.git/HEAD': '',
  })
  const root = join(top, 'project')
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(root, name))
  const guard = pathGuard(root)
  return {
    top,
    root,
    guard,
    may: (path) => (['read', 'write'] as const).filter((access) => guard(path, access).allowed).join(),
  }
}

it.each([
  'src/deep/a.js',
  './src/../src/deep/a.js',
  'new/folder/b.js',
  'a..b',
  '.gitignore',
  'environment.ts',
  'keys.ts',
  '.',
])('opens %s', (path) => expect(project().may(path)).toBe('read,write'))

it.each([
  ...['.env', '.env.local', '.ENV', 'src/.envrc', 'prod.env', 'server.pem', 'a/b/Tls.KEY', '.ssh/config', 'id_ed25519'],
  ...['.npmrc', '.git/config', '.aws/credentials', 'a\nb/.env', 'a\n.pem', 'server.pem.', 'server.pem::$DATA'],
  ...['..', '../outside/a.txt', '../project-2/a.txt', '/', 'a\0b', 'x'.repeat(5000)],
])('closes %j', (path) => expect(project().may(path)).toBe(''))

it.each([
  ...['.git', '.git/hooks/pre-commit', '.GIT/HEAD', 'sub/.git/x', '.g\u200cit/x', '.git /x', '.claude/settings.json'],
  ...['.codex/config.toml', '.gemini/settings.json', '.mcp.json', 'docs/claude.md', 'AGENTS.md', '.husky/pre-push'],
  ...['.github/workflows/ci.yml', '.vscode/tasks.json'],
])('lets %j be read and not written', (path) => expect(project().may(path)).toBe('read'))

it("closes every file in git's folder that holds logins or keys, a submodule's too", () => {
  const { may } = project()
  const closed = [
    'modules/a/b/config',
    'worktrees/w/config.worktree',
    'Config.bak',
    'credentials',
    'git-crypt/keys/default',
  ]
  const open = ['refs/heads/config', 'modules/a/HEAD', 'modules/config/HEAD', 'logs/HEAD']
  expect([...closed, ...open].filter((name) => may(`.git/${name}`) === 'read')).toEqual(open)
})

it('judges a link by where it leads', () => {
  const { may, guard, root } = project({ out: '../outside', notes: 'server.pem', hooks: '.git', inner: 'src/deep' })
  expect([may('out/a.txt'), may('out/new.txt'), may('notes'), may('hooks/x')]).toEqual(['', '', '', 'read'])
  expect(guard('inner/a.js', 'read')).toEqual({ allowed: true, path: join(root, 'src/deep/a.js') })
})

it('refuses a dangling link, a loop, and ".." after a link', () => {
  const { may } = project({ dangling: '../outside/new.txt', loop: 'loop', out: '../outside' })
  expect(['dangling', 'dangling/x', 'loop', 'out/../project-2/a.txt'].map(may)).toEqual(['', '', '', ''])
})

it('guards what a guarded name links to', () => {
  const { may } = project({ '.claude': 'src/deep', '.env': 'values.txt', 'CLAUDE.md': 'src' })
  expect([may('src/deep/settings.json'), may('.env')]).toEqual(['read', ''])
  expect(project({ '.env': 'src/deep/a.js' }).may('src/deep/a.js')).toBe('')
})

it('keeps writes out of a git folder under another name, and lets none be made', () => {
  const { root, may } = project()
  writeFiles(root, { 'store/HEAD': 'ref: refs/heads/main', 'parts/HEAD/index.js': '' })
  const closed = ['store/config', 'store/hooks/pre-commit', 'HEAD', 'new/HEAD', 'new/Head.']
  expect(closed.map(may)).toEqual(closed.map(() => 'read'))
  expect(['parts/HEAD/index.js', 'parts/config', 'head.html'].map(may)).toEqual(Array(3).fill('read,write'))
})

it('works in a project that is reached through a link, or lies below a guarded name', () => {
  const top = tempDir()
  mkdirSync(join(top, '.claude/tree'), { recursive: true })
  symlinkSync('.claude/tree', join(top, 'link'))
  expect(pathGuard(join(top, 'link'))(join(top, 'link/a.js'), 'write')).toEqual({
    allowed: true,
    path: join(top, '.claude/tree/a.js'),
  })
})

it("keeps writes out of Cordon's state, but not out of a worktree that lies in it", () => {
  const { root } = project()
  vi.stubEnv('CORDON_HOME', join(root, 'src'))
  expect(pathGuard(root)('SRC/runs/1/journal.jsonl', 'write')).toEqual({
    allowed: false,
    reason: "it is part of Cordon's own files",
  })
  expect(pathGuard(join(root, 'src/deep'))('a.js', 'write').allowed).toBe(true)
  expect(pathGuard(root, { protectedFolders: [join(root, 'kept')] })('kept/x', 'write').allowed).toBe(false)
})

it.each([
  ...['.env.example', 'a/.env.sample', '.ENV.Template', 'example.env', '.env.local.example', '.env-sample'],
  ...['.envrc.example', 'db.sample.env', '.env.dist', 'example.tfvars'],
])('opens the template %s', (path) => expect(project().may(path)).toBe('read,write'))

it.each([
  ...['.env.example.local', '.env.example.key', '.env.examples', 'counterexample.env', 'example.com.env'],
  ...['.env.example/prod.txt', '.env.example/.env.example', '.ssh/.env.example', '.env.example:prod', '.env:.example'],
])('takes %s for no template', (path) => expect(project().may(path)).toBe(''))

it('closes a template that leads to a secret, or that a secret leads to', () => {
  const { root } = project({ '.env.example': 'server.pem', '.env': '.env.sample' })
  writeFiles(root, { '.env.sample': '' })
  expect(['.env.example', '.env.sample'].filter((path) => pathGuard(root)(path, 'read').allowed)).toEqual([])
})
