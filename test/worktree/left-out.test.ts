import { join } from 'node:path'
import { expect, test } from 'vitest'
import { runWorkflow } from '../../src/run/start.js'
import { mergePatches } from '../../src/worktree/apply.js'
import { Ledger } from '../../src/worktree/ledger.js'
import { tempDir, writeFiles } from '../support/cli.js'
import { commit, git, makeRepository, snapshot } from '../support/repository.js'

const LOCAL = ['-c', 'protocol.file.allow=always']

/** Runs one worktree agent, which does `work` in its folder. */
function runAgent(cwd, work, runsDir?) {
  const backend = (request) => {
    work(request.cwd)
    return { text: 'Done' }
  }
  return runWorkflow("return agent('Work', { isolation: 'worktree' })", {
    cwd,
    runsDir,
    backend,
    policy: { allow: 'write' },
  })
}

function withSubmodule() {
  const { cwd } = makeRepository({ 'a.txt': 'a', '.gitignore': 'out/\n' })
  git(cwd, ...LOCAL, 'submodule', 'add', '-q', makeRepository({ 'lib.js': 'old' }).cwd, 'vendor/lib')
  commit(cwd)
  return cwd
}

test.for([false, true])('an edit inside a submodule fails the call (checked out: %s)', async (checkedOut) => {
  const outcome = await runAgent(withSubmodule(), (tree) => {
    if (checkedOut) git(tree, ...LOCAL, 'submodule', 'update', '--init')
    writeFiles(tree, { 'vendor/lib/lib.js': 'new', 'a.txt': 'b' })
  })
  expect(outcome).toMatchObject({
    result: null,
    failures: [{ message: expect.stringContaining('inside a submodule (vendor/lib/lib.js)') }],
    patches: [{ files: ['a.txt'] }],
  })
})

test('checking a submodule out is no edit, and ignored files and stashes are named', async () => {
  const { result, warnings, branches } = await runAgent(withSubmodule(), (tree) => {
    git(tree, ...LOCAL, 'submodule', 'update', '--init')
    git(tree, 'switch', '-qc', 'fix/one')
    commit(tree, { fixed: '' })
    git(tree, 'switch', '-qc', 'final', 'main')
    commit(tree, { last: '' })
    writeFiles(tree, { 'a.txt': 'stashed', 'out/deep/report.md': '' })
    git(tree, 'stash')
  })
  expect(result).toBe('Done')
  expect(warnings).toEqual([expect.stringContaining('ignores (out/)'), expect.stringContaining('(stash)')])
  expect(branches?.map(({ name }) => name)).toEqual(['final', 'fix/one'])
})

test.for(['blob:none', 'tree:0'])(
  'a sparse clone with the filter %s has worktrees and takes patches',
  async (filter) => {
    const origin = makeRepository({ 'top.txt': 'top', 'near/a.txt': 'a', 'far/b.txt': 'b' }).cwd
    git(origin, 'config', 'uploadpack.allowFilter', 'true')
    const [cwd, runsDir] = [tempDir(), tempDir()]
    git(cwd, 'clone', '-q', '--sparse', `--filter=${filter}`, `file://${origin}`, '.')
    git(cwd, 'sparse-checkout', 'add', 'near')
    const edit = (tree) => {
      expect(snapshot(tree)).toEqual({ 'top.txt': 'top', 'near/a.txt': 'a' })
      expect(git(tree, 'status', '--porcelain')).toBe('')
      writeFiles(tree, { 'near/a.txt': 'new', 'far/new.txt': 'new' })
      git(tree, 'add', '.')
      git(tree, 'commit', '-qm', 'Work')
    }
    const { runId, failures, patches } = await runAgent(cwd, edit, runsDir)
    expect({ failures, patches }).toMatchObject({ failures: [], patches: [{ files: ['far/new.txt', 'near/a.txt'] }] })
    const patch = { name: '', file: join(runsDir, runId, patches[0].path), head: git(cwd, 'rev-parse', 'HEAD') }
    await mergePatches([patch], { cwd, refusal: () => undefined, ledger: new Ledger() })
    expect(snapshot(cwd)).toEqual({ 'top.txt': 'top', 'near/a.txt': 'new', 'far/new.txt': 'new' })

    const blind = await runAgent(cwd, (tree) => writeFiles(tree, { 'far/b.txt': 'blind' }))
    expect(blind.failures).toMatchObject([{ message: expect.stringContaining('has not fetched (far/b.txt)') }])
  },
)
