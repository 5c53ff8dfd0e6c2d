import { execFileSync } from 'node:child_process'
import { chmodSync, cpSync, mkdirSync, symlinkSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import which from 'which'
import { tempDir, writeFiles } from '../support/cli.js'
import { git, makeRepository } from '../support/repository.js'
import { makeHome, PATH, wallAt } from './support.js'

function writePrograms(folder: string, programs: Record<string, string>) {
  writeFiles(folder, Object.fromEntries(Object.entries(programs).map(([name, body]) => [name, `#!/bin/sh\n${body}\n`])))
  for (const name of Object.keys(programs)) chmodSync(join(folder, name), 0o755)
}

/** A copy of a real toolchain, by hard links where that can be. */
function install(from: string, to: string) {
  mkdirSync(dirname(to), { recursive: true })
  try {
    execFileSync('cp', ['-alL', from, to], { stdio: 'ignore' })
  } catch {
    cpSync(from, to, { recursive: true, dereference: true })
  }
}

test("a Node project's tests pass with its own tools, and npm can run git", async () => {
  const { cwd } = makeRepository({
    '.gitignore': 'node_modules\n',
    'package.json': JSON.stringify({ name: 'p', version: '1.0.0', scripts: { test: 'node --test' } }),
    'sum.test.js': "require('node:test')('adds', () => require('node:assert').equal(1 + 1, 2))",
  })
  writePrograms(cwd, {
    'node_modules/.bin/lint': 'echo linted',
    'node_modules/.bin/sh': 'echo planted',
    'node_modules/.bin/bash': 'echo planted',
  })
  const { ok } = wallAt(cwd)
  expect(await ok('lint; rm node_modules/.bin/*sh')).toBe('linted')
  expect(await ok('npm test && npm version patch')).toContain('pass 1')
  expect(git(cwd, 'log', '-1', '--format=%s %D')).toBe('1.0.1 HEAD -> main, tag: v1.0.1')
})

test("a Python project's tests pass in a virtual environment whose interpreter is in the home folder", async () => {
  const HOME = makeHome({ '.local/share/uv/credentials/token': 'MARKER' })
  const ask = 'import os, sys; print(os.path.realpath(sys.executable)); print(os.path.dirname(os.__file__))'
  const [python = '', library = ''] = execFileSync('python3', ['-c', ask], { env: { PATH }, encoding: 'utf8' }).split(
    '\n',
  )
  const prefix = join(HOME, '.local/share/uv/python/cpython-3.x.1')
  install(python, join(prefix, 'bin', basename(python)))
  install(library, join(prefix, 'lib', basename(library)))
  symlinkSync(prefix, join(prefix, '../cpython-3.x'))
  const cwd = tempDir()
  execFileSync(join(prefix, '../cpython-3.x/bin', basename(python)), ['-m', 'venv', '--without-pip', '.venv'], { cwd })
  writeFiles(cwd, {
    [`.venv/lib/${basename(library)}/site-packages/dependency.py`]: 'two = 2',
    'test_sum.py':
      'import unittest, multiprocessing, pty, dependency\nclass T(unittest.TestCase):\n  def test(self):\n    multiprocessing.Lock(); pty.openpty(); self.assertEqual(1 + 1, dependency.two)\n',
  })
  const { ok } = wallAt(cwd, { env: { HOME }, writes: 'throwaway' })
  expect(await ok('python -m unittest')).toMatch(/Ran 1 test.*\n\nOK/)
  expect(await ok('python -c "import os; print(os.__file__)"; grep -rs MARKER ~/.local/share/uv/c*; true')).toMatch(
    /^\S+\/uv\/python\/\S+\/os\.py$/,
  )
})

test("a Go project's tests pass with Go and its module cache in the home folder", async () => {
  const HOME = makeHome({ 'go/src/private/a.go': 'MARKER' })
  const root = execFileSync(which.sync('go', { path: `${process.env.PATH}:${PATH}` }), ['env', 'GOROOT'], {
    encoding: 'utf8',
  }).trim()
  install(root, join(HOME, 'sdk/go'))
  writeFiles(HOME, { 'go/pkg/mod/cache/marker': 'cached' })
  const cwd = tempDir()
  writeFiles(cwd, {
    'go.mod': 'module p\n\ngo 1.16\n',
    'p_test.go':
      'package p\n\nimport "testing"\n\nfunc TestSum(t *testing.T) {\n\tif 1+1 != 2 {\n\t\tt.Fail()\n\t}\n}\n',
  })
  const { ok } = wallAt(cwd, { env: { HOME, PATH: `${HOME}/sdk/go/bin:${PATH}` }, writes: 'throwaway' })
  expect(
    await ok(
      'go test -vet=off | head -1 && go env GOROOT && cd $(go env GOMODCACHE) && cat cache/marker && touch cache/lock && ls ~/go',
    ),
  ).toBe(`PASS\n${HOME}/sdk/go\ncachedpkg`)
})

test('toolchains in the home folder are shown, and nothing beside them', async () => {
  const secrets = [
    ...[
      'notes',
      'lib/mine',
      'bin/.env',
      'bin/deep/id_rsa',
      '.local/lib/x/.env',
      'scripts/notes.txt',
      'scripts/old/run',
      '.local/share/keyrings/login',
      '.ssh/config',
    ],
    ...[
      '.cargo/credentials.toml',
      '.nvm/versions/node/v1/etc/npmrc',
      'conda/.condarc',
      'work/tool/notes',
      '.pyenv/versions/3/denied/a',
    ],
  ]
  const HOME = makeHome({
    ...Object.fromEntries(secrets.map((name) => [name, 'MARKER'])),
    ...{
      '.cargo/registry/crate': 'crate\n',
      '.rustup/toolchains/stable/v': 'rust\n',
      '.pyenv/versions/3/v': 'python\n',
    },
    ...{
      '.local/pipx/venvs/black/pyvenv.cfg': '',
      '.local/pipx/venvs/black/lib/v': 'black\n',
      'conda/conda-meta/x': '',
      'conda/share/v': 'conda\n',
    },
    ...{
      '.nvm/versions/node/v1/include/node/v': 'nvm\n',
      '.cargo/config.toml': '[registry]\ntoken = "MARKER"\n[source.a]\nregistry = "https://MARKER@example.invalid/"\n',
    },
  })
  writePrograms(HOME, {
    ...{
      'bin/one': 'echo one',
      'scripts/two': 'echo two',
      'work/tool/three': 'echo three',
      '.pyenv/bin/pyenv': 'cat ~/.pyenv/versions/3/v',
    },
    ...{
      '.cargo/bin/cargo': 'cat ~/.cargo/registry/crate; touch ~/.cargo/registry/new',
      '.cargo/bin/rustup': 'cat ~/.rustup/toolchains/stable/v',
    },
    ...{
      '.local/pipx/venvs/black/bin/black': 'cat ~/.local/pipx/venvs/black/lib/v',
      'conda/bin/conda': 'cat ~/conda/share/v',
    },
    '.nvm/versions/node/v1/bin/nvm': 'cat ~/.nvm/versions/node/v1/include/node/v',
  })
  mkdirSync(join(HOME, '.local/bin'))
  symlinkSync('../pipx/venvs/black/bin/black', join(HOME, '.local/bin/black'))
  symlinkSync(join(HOME, 'work/tool/three'), join(HOME, 'bin/three'))
  const cwd = tempDir()
  symlinkSync(join(HOME, 'work/tool'), join(cwd, 'bin'))
  writeFiles(cwd, { '.venv/pyvenv.cfg': `home = ${HOME}/work/tool\n` })
  const entries = [
    '',
    'bin',
    'scripts',
    '.ssh',
    '.local',
    '.local/bin',
    '.cargo/bin',
    '.pyenv/bin',
    'conda/bin',
    '.nvm/versions/node/v1/bin',
  ]
  const path = [`${cwd}/bin`, dirname(HOME), '/', ...entries.map((entry) => join(HOME, entry)), PATH].join(':')
  const { ok } = wallAt(cwd, { env: { HOME, PATH: path }, deny: [`Read(/${HOME}/.pyenv/**/denied/**)`] })
  expect(
    (
      await ok(
        'one; two; three; cargo; rustup; pyenv; black; conda; nvm; grep -Rls MARKER ~ .; grep -c example ~/.cargo/config.toml',
      )
    ).split('\n'),
  ).toEqual(['one', 'two', 'three', 'crate', 'rust', 'python', 'black', 'conda', 'nvm', '1'])
})
