// Where a worktree starts, and the branches that it leaves in the project.
import { copyFileSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { AgentError } from '../../src/contract/errors.js'
import { storedPatches } from '../../src/run/patches/stored.js'
import { mergePatches } from '../../src/worktree/apply.js'
import { Ledger } from '../../src/worktree/ledger.js'
import { tempDir, writeFiles } from '../support/cli.js'
import { commit, git, makeRepository } from '../support/repository.js'
import { finishRun } from '../support/run.js'
import { namePrograms, tripwire } from './tripwire.js'

const ONE = "return agent('Work', { isolation: 'worktree' })"
const project = () => makeRepository({ a: 'a\n', 'CLAUDE.md': 'ours\n' })
const branchesOf = (cwd) => git(cwd, 'for-each-ref', '--format=%(refname:lstrip=2)', 'refs/heads').split('\n')

function branch(tree, name, files = { [name.replace(/\W/g, '_')]: 'x' }) {
  git(tree, 'switch', '-qc', name, 'main')
  return commit(tree, files)
}

function run(cwd, work, options = {}, source = ONE) {
  const backend = (request) => {
    const text = work(request.cwd, request)
    return { text: text?.startsWith?.('{') ? text : 'Done' }
  }
  const traits = { borrowsTools: true }
  return finishRun(source, { cwd, backend: Object.assign(backend, { traits }), policy: { allow: 'write' }, ...options })
}

test('a worktree starts from HEAD as it is then, and its patch applies from there, after a resume too', async () => {
  const [{ cwd }, runsDir] = [project(), tempDir()]
  const source = `await agent('Commit'); ${ONE}`
  const work = (folder, { isolation }) =>
    isolation ? writeFiles(folder, { b: `${readFileSync(join(folder, 'b'))}two\n` }) : commit(folder, { b: 'one\n' })
  const { runId, patches } = await run(cwd, work, { runsDir }, source)
  expect(patches).toMatchObject([{ files: ['b'], base: git(cwd, 'rev-parse', 'HEAD') }])
  commit(cwd, { c: '' })
  expect((await run(cwd, work, { runsDir, resume: runId }, source)).agents.reused).toBe(2)
  const stored = await storedPatches(join(runsDir, runId))
  const results = await mergePatches(stored.patches, { cwd, refusal: () => undefined, ledger: new Ledger() })
  expect([results[0]?.status, readFileSync(join(cwd, 'b'), 'utf8')]).toEqual(['applied', 'one\ntwo\n'])
})

test('new branches are kept and journaled, packed or not, and no branch of the project moves', async () => {
  const [{ cwd, head }, runsDir] = [project(), tempDir()]
  const { program, ran } = tripwire(join(cwd, '.git/hooks'), 'reference-transaction')
  git(cwd, 'config', 'user.name', 'The "User"')
  const tips: string[] = []
  const first = await run(
    cwd,
    (tree) => {
      expect(readFileSync(join(tree, '.git/config'), 'utf8')).toContain('The \\"User\\"')
      tips.push(branch(tree, 'fix/packed'))
      git(tree, 'gc', '-q')
      tips.push(branch(tree, 'fix/loose'))
      git(tree, 'branch', 'idle', 'main')
      git(tree, 'switch', '-q', 'main')
      commit(tree, { moved: '' })
      namePrograms(tree, program)
    },
    { runsDir },
  )
  const branches = [
    { name: 'fix/packed', commit: tips[0] },
    { name: 'fix/loose', commit: tips[1] },
  ]
  expect(first.of('agent-finished')[0].branches).toEqual(branches)
  expect(first.warnings).toContainEqual(expect.stringContaining('a branch that the project has (main)'))
  expect([branchesOf(cwd), git(cwd, 'rev-parse', 'main'), ran()]).toEqual([
    ['fix/loose', 'fix/packed', 'main'],
    head,
    false,
  ])
  git(cwd, 'fsck', '--strict')
  expect((await run(cwd, () => {}, { runsDir, resume: first.runId })).branches).toMatchObject(branches)
})

test('a name that was taken meanwhile gives way, and one that misleads is refused', async () => {
  const { cwd, head } = project()
  git(cwd, 'tag', 'v1')
  const { branches, warnings } = await run(cwd, (tree) => {
    const tip = branch(tree, 'fix')
    for (const name of [
      'v1',
      'old/below',
      'above',
      'Main',
      '-f',
      'HEAD',
      'refs/tags/x',
      'a;b',
      'a..b',
      'a\u202eb',
      head,
    ])
      writeFiles(tree, { [`.git/refs/heads/${name}`]: tip })
    for (const name of ['fix', 'old', 'above/x']) git(cwd, 'branch', name)
  })
  expect(branches?.map(({ name }) => name).sort()).toEqual(['Main-2', 'above-2', 'fix-2', 'old-below', 'v1-2'])
  expect(git(cwd, 'rev-parse', 'fix')).toBe(head)
  expect(warnings.filter((warning) => warning.includes('is kept as'))).toHaveLength(5)
  expect(warnings.filter((warning) => warning.includes('not a plain one'))).toHaveLength(7)
})

test('a branch is refused if it brings a link to a secret, a guarded path or the outside', async () => {
  const { cwd } = project()
  const { branches, warnings } = await run(cwd, (tree) => {
    for (const [name, target] of Object.entries({ secret: '.env', guarded: '.claude', out: '../x', fine: 'a' })) {
      git(tree, 'switch', '-qc', name, 'main')
      symlinkSync(target, join(tree, 'notes'))
      commit(tree)
    }
  })
  expect(branches?.map(({ name }) => name)).toEqual(['fine'])
  expect(warnings.filter((warning) => warning.includes('it is a link to a guarded path'))).toHaveLength(3)
})

test('a branch is refused, and none of its objects stored, if any commit changes a guarded path', async () => {
  const { cwd, head: old } = project()
  commit(cwd, { 'CLAUDE.md': 'newer\n' })
  git(cwd, 'config', 'core.hooksPath', 'checks')
  const refused: string[] = []
  const policy = { allow: 'write', deny: ['Edit(private/**)'], paths: ['AGENTS.md'] }
  const { branches, warnings } = await run(
    cwd,
    (tree) => {
      refused.push(branch(tree, 'denied', { 'private/x': '' }), branch(tree, 'hook', { 'checks/pre-commit': '' }))
      branch(tree, 'undone', { 'deep/.mcp.json': '{}' })
      git(tree, 'rm', '-qr', 'deep')
      refused.push(commit(tree))
      branch(tree, 'deletes')
      git(tree, 'rm', '-q', 'CLAUDE.md')
      refused.push(commit(tree))
      refused.push(git(tree, 'commit-tree', '-m', 'Merge', '-p', 'main', '-p', old, `${old}^{tree}`))
      git(tree, 'branch', 'reverts', refused.at(-1) as string)
      branch(tree, 'allowed', { 'AGENTS.md': '' })
    },
    { policy },
  )
  expect(branches?.map(({ name }) => name)).toEqual(['allowed'])
  expect(warnings.filter((warning) => warning.includes('was not kept: it changes'))).toHaveLength(5)
  expect(warnings.join()).toContain('add --allow-path CLAUDE.md')
  for (const id of refused) expect(() => git(cwd, 'cat-file', '-e', id)).toThrow()
})

test('a forged or missing object costs only its own branch', async () => {
  const { cwd } = project()
  const { branches, result } = await run(cwd, (tree) => {
    const fileOf = (name) => join(tree, '.git/objects', git(tree, 'rev-parse', name).replace(/^../, '$&/'))
    for (const name of ['forged', 'missing', 'sound']) branch(tree, name, { [name]: `${name} content` })
    const [forged, missing, sound] = ['forged', 'missing', 'sound'].map((name) => fileOf(`${name}:${name}`))
    for (const file of [forged, missing]) rmSync(file)
    copyFileSync(sound, forged)
    writeFiles(tree, { '.git/refs/heads/blob': git(tree, 'rev-parse', 'sound:sound') })
  })
  expect([result, branches?.map(({ name }) => name)]).toEqual(['Done', ['sound']])
  git(cwd, 'fsck', '--strict')
})

test('only the last conversation of a call that succeeds leaves branches, and none under read', async () => {
  const { cwd } = project()
  const source = "return agent('Work', { isolation: 'worktree', schema: { type: 'object', required: ['ok'] } })"
  const work = (tree, request) => {
    if (request.try === 3) return commit(tree, { more: '' }) && '{"ok":1}'
    branch(tree, `try-${request.try}`)
    if (request.try === 1) throw new AgentError('server-error', 'Down')
    return '{}'
  }
  await run(cwd, work, {}, source)
  expect(git(cwd, 'rev-list', '--count', 'main..try-2')).toBe('2')
  await run(cwd, (tree) => branch(tree, 'read'), { policy: {} })
  await run(cwd, (tree) => {
    branch(tree, 'failed')
    throw new Error('No')
  })
  expect(branchesOf(cwd)).toEqual(['main', 'try-2'])
})
