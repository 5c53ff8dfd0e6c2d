import { spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest'
import { gitHead } from '../../src/git/git.js'
import { findAgentProgram } from '../../src/process/environment.js'
import { runWorkflow } from '../../src/run/start.js'
import { patchFiles } from '../../src/worktree/patch.js'
import { openWorktree } from '../../src/worktree/worktree.js'
import { tempDir, writeFiles } from '../support/cli.js'
import { commit, git, makeRepository, snapshot } from '../support/repository.js'
import { BASE, EDITS } from './edits.js'
import { namePrograms, tripwire } from './tripwire.js'

let checkouts: string
beforeEach(() => {
  const cache = tempDir()
  checkouts = join(cache, 'cordon/worktrees')
  vi.stubEnv('XDG_CACHE_HOME', cache)
  onTestFinished(() => void vi.unstubAllEnvs())
})

describe('gitHead', () => {
  test('is undefined outside git and before the first commit', async () => {
    const cwd = tempDir()
    expect(await gitHead(cwd)).toBeUndefined()
    git(cwd, 'init', '-q')
    expect(await gitHead(cwd)).toBeUndefined()
  })

  test('needs no git for a loose branch or a detached commit', async () => {
    const [loose, detached] = [makeRepository(BASE), makeRepository({ a: 'a' })]
    git(detached.cwd, 'switch', '-q', '--detach')
    vi.stubEnv('PATH', '')
    expect(await gitHead(join(loose.cwd, 'src'))).toBe(loose.head)
    expect(await gitHead(detached.cwd)).toBe(detached.head)
  })

  test('finds a packed branch and a linked worktree', async () => {
    const { cwd, head } = makeRepository(BASE)
    const linked = tempDir()
    git(cwd, 'worktree', 'add', '-q', linked)
    const later = commit(linked, { more: '' })
    git(cwd, 'pack-refs', '--all')
    expect([await gitHead(cwd), await gitHead(linked)]).toEqual([head, later])
  })
})

describe('a worktree', () => {
  test.each(EDITS)('brings back %s', async (_, edit, files) => {
    const project = makeRepository(BASE)
    const first = await openWorktree(project)
    edit(first.cwd)
    const patch = await first.changes()
    expect(patchFiles(patch).sort()).toEqual([...files].sort())
    const second = await openWorktree({ ...project, patch })
    expect(snapshot(second.cwd)).toEqual(snapshot(first.cwd))
    expect(await second.changes()).toEqual(patch)
  })

  test("starts from the run's commit, in the run's subfolder, without what is not committed", async () => {
    const { cwd } = makeRepository(BASE)
    git(cwd, 'switch', '-qc', 'feature')
    const head = commit(cwd, { 'src/b.txt': 'feature\n' })
    commit(cwd, { 'src/b.txt': 'later\n' })
    writeFiles(cwd, { 'src/dirty': '' })
    const worktree = await openWorktree({ cwd: join(cwd, 'src'), head })
    expect(snapshot(worktree.cwd)).toEqual({ 'b.txt': 'feature\n' })
    expect(git(worktree.cwd, 'rev-parse', 'HEAD')).toBe(head)
    expect(git(worktree.cwd, 'diff', '--name-only', 'main')).toBe('src/b.txt')
    expect(git(worktree.cwd, 'status', '--porcelain')).toBe('')
    writeFiles(worktree.cwd, { 'build.log': 'ignored' })
    expect(await worktree.changes()).toHaveLength(0)
  })

  test('works in shallow, linked and SHA-256 repositories', async () => {
    const origin = makeRepository(BASE)
    const head = commit(origin.cwd, { more: '' })
    const [shallow, linked] = [tempDir(), tempDir()]
    git(shallow, 'clone', '-q', '--depth=1', `file://${origin.cwd}`, '.')
    git(origin.cwd, 'worktree', 'add', '-q', linked)
    const projects = [{ cwd: shallow, head }, { cwd: linked, head }, makeRepository(BASE, '--object-format=sha256')]
    for (const project of projects) {
      const worktree = await openWorktree(project)
      expect(git(worktree.cwd, 'log', '--format=%H')).toContain(project.head)
      writeFiles(worktree.cwd, { 'a.txt': 'new' })
      expect(patchFiles(await worktree.changes())).toEqual(['a.txt'])
    }
  })

  test('many at once keep apart, and leave nothing in the cache or the project', async () => {
    const project = makeRepository(BASE)
    const before = snapshot(join(project.cwd, '.git'))
    const names = Array.from({ length: 24 }, (_, at) => `file-${at}`)
    const changed = names.map(async (name) => {
      const worktree = await openWorktree(project)
      writeFiles(worktree.cwd, { [name]: name })
      return patchFiles(await worktree.changes().finally(worktree.remove))
    })
    expect(await Promise.all(changed)).toEqual(names.map((name) => [name]))
    expect(readdirSync(checkouts)).toEqual([])
    expect(snapshot(join(project.cwd, '.git'))).toEqual(before)
  })

  test('an unknown commit is an error that leaves nothing', async () => {
    const { cwd } = makeRepository(BASE)
    await expect(openWorktree({ cwd, head: 'f'.repeat(40) })).rejects.toMatchObject({ code: 'commit-missing' })
    await expect(openWorktree({ cwd, head: '--help' })).rejects.toThrow('not a full commit id')
    expect(readdirSync(checkouts)).toEqual([])
  })

  test("never starts an agent behind a link that took the place of the run's folder", async () => {
    const { cwd, head } = makeRepository({ 'src/inner/a': '' })
    const outside = tempDir()
    const first = await openWorktree({ cwd, head })
    rmSync(join(first.cwd, 'src'), { recursive: true })
    symlinkSync(outside, join(first.cwd, 'src'))
    const patch = await first.changes()
    for (const folder of ['src', 'src/inner']) {
      await expect(openWorktree({ cwd: join(cwd, folder), head, patch })).rejects.toThrow('is a link or a file')
    }
    expect(readdirSync(outside)).toEqual([])
  })

  test('that cannot be made stops the run, which gives the script no null and can be resumed', async () => {
    const { cwd } = makeRepository(BASE)
    vi.unstubAllEnvs()
    const script = `await agent('First'); return agent('Second', { isolation: 'worktree' })`
    const options = { cwd, runsDir: tempDir() }
    const loseGit = () => {
      vi.stubEnv('PATH', '')
      return { text: '' }
    }
    const stopped = await runWorkflow(script, { ...options, backend: loseGit })
    expect(stopped).toMatchObject({ status: 'stopped', error: { code: 'git-missing' }, agents: { failed: 0 } })
    vi.unstubAllEnvs()
    const resumed = await runWorkflow(script, { ...options, resume: stopped.runId, backend: () => ({ text: 'Done' }) })
    expect(resumed).toMatchObject({ result: 'Done', agents: { reused: 1 } })
  })

  test("sweeps a dead process's checkouts, and no others", async () => {
    const project = makeRepository(BASE)
    const [space] = basename(dirname((await openWorktree(project)).cwd)).split('-')
    const dead = spawnSync('true').pid
    const cache = tempDir()
    const folders = [`${space}-${dead}-a`, `${space}-${process.ppid}-b`, `elsewhere-${dead}-c`].map((name) =>
      join(cache, 'cordon/worktrees', name, 'tree'),
    )
    for (const folder of folders) mkdirSync(folder, { recursive: true })
    vi.stubEnv('XDG_CACHE_HOME', cache)
    await openWorktree(project)
    expect(folders.map((folder) => existsSync(folder))).toEqual([false, true, true])
  })
})

describe('runs no program that is named by', () => {
  test("the project's configuration, hooks or PATH entry", async () => {
    const project = makeRepository({ ...BASE, '.gitattributes': '* filter=x diff=x\n' })
    const hook = tripwire(join(project.cwd, '.git/hooks'), 'post-index-change')
    const impostor = tripwire(join(project.cwd, 'bin'), 'git')
    namePrograms(project.cwd, hook.program)
    vi.stubEnv('PATH', `${dirname(impostor.program)}:${process.env.PATH}`)
    vi.stubEnv('GIT_CONFIG_GLOBAL', join(project.cwd, '.git/config'))
    const worktree = await openWorktree(project)
    writeFiles(worktree.cwd, { 'a.txt': 'new\n' })
    expect(String(await worktree.changes())).toContain('+new')
    expect(findAgentProgram('git', worktree.cwd, process.env)).toBe(findAgentProgram('git', project.cwd, process.env))
    expect([hook.ran(), impostor.ran()]).toEqual([false, false])
  })

  test("the agent's .git, rewritten to point elsewhere", async () => {
    const { program, ran } = tripwire()
    const other = makeRepository({ other: '' })
    namePrograms(other.cwd, program)
    const worktree = await openWorktree(makeRepository(BASE))
    rmSync(join(worktree.cwd, '.git'), { recursive: true })
    writeFiles(worktree.cwd, {
      '.git': `gitdir: ${other.cwd}/.git`,
      '.gitattributes': '* filter=x -diff\n',
      x: 'seen\n',
    })
    expect(String(await worktree.changes())).toContain('+seen')
    expect(ran()).toBe(false)
  })

  test('a repository that the agent put in the place of a submodule', async () => {
    const { program, ran } = tripwire()
    const { cwd, head } = makeRepository(BASE)
    git(cwd, 'update-index', '--add', '--cacheinfo', `160000,${head},module`)
    git(cwd, 'commit', '-qm', 'Add a submodule')
    const worktree = await openWorktree({ cwd, head: git(cwd, 'rev-parse', 'HEAD') })
    const module = join(worktree.cwd, 'module')
    git(module, 'clone', '-q', cwd, '.')
    git(module, 'switch', '-q', '--detach', head)
    namePrograms(module, program)
    writeFiles(module, { '.gitattributes': '* filter=x\n', 'src/b.txt': 'c\n' })
    expect(await worktree.changes()).toHaveLength(0)
    expect((await worktree.leftOut()).fault).toContain('module/src/b.txt')
    expect(ran()).toBe(false)
  })
})
