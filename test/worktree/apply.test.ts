import { chmodSync, chownSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { type MergeOptions, mergePatches } from '../../src/worktree/apply.js'
import { Ledger } from '../../src/worktree/ledger.js'
import type { PatchToApply } from '../../src/worktree/unpack.js'
import { openWorktree } from '../../src/worktree/worktree.js'
import { tempDir, writeFiles } from '../support/cli.js'
import { commit, type Files, git, makeRepository, snapshot } from '../support/repository.js'
import { BASE, EDITS, lines } from './edits.js'
import { namePrograms, tripwire } from './tripwire.js'

function project(files: Files = BASE) {
  const { cwd, head } = makeRepository(files)
  let made = 0
  const stored = (content: string | Buffer): PatchToApply => {
    const file = join(tempDir(), 'patch')
    writeFileSync(file, content)
    return { name: `agent ${made++}`, file, head }
  }
  const patch = async (edit: Files | ((cwd: string) => void)) => {
    const worktree = await openWorktree({ cwd, head })
    typeof edit === 'function' ? edit(worktree.cwd) : writeFiles(worktree.cwd, edit)
    return { left: snapshot(worktree.cwd), ...stored(await worktree.changes().finally(worktree.remove)) }
  }
  let landed = {}
  const apply = async (patches: PatchToApply[], options: Partial<MergeOptions> = {}) => {
    const ledger = new Ledger(landed)
    const refusal = (path: string) => (path === 'guarded' ? 'it is guarded' : undefined)
    const results = await mergePatches(patches, { cwd, refusal, ledger, ...options })
    if (!options.dryRun) landed = ledger.toJSON()
    return results
  }
  const statuses = async (...args: Parameters<typeof apply>) => (await apply(...args)).map(({ status }) => status)
  const read = (name: string) => readFileSync(join(cwd, name), 'utf8')
  return { cwd, stored, patch, apply, statuses, read }
}

test.each(EDITS)('lands %s, once, and leaves .git alone', async (_, edit) => {
  const { cwd, patch, statuses } = project()
  const made = await patch(edit)
  const gitBefore = snapshot(join(cwd, '.git'))
  expect(await statuses([made])).toEqual(['applied'])
  expect(await statuses([made], { ledger: new Ledger() })).toEqual(['present'])
  expect(snapshot(cwd)).toEqual(made.left)
  expect(snapshot(join(cwd, '.git'))).toEqual(gitBefore)
})

test('merges with other patches, later commits, and staged and unstaged edits', async () => {
  const { cwd, patch, statuses, read } = project()
  const patches = [await patch({ 'a.txt': lines(20, { 1: 'one' }) }), await patch({ 'a.txt': lines(20, { 5: 'two' }) })]
  commit(cwd, { 'a.txt': lines(20, { 9: 'committed' }) })
  writeFiles(cwd, { 'a.txt': lines(20, { 9: 'committed', 13: 'staged' }) })
  git(cwd, 'add', '.')
  writeFiles(cwd, { 'a.txt': lines(20, { 9: 'committed', 13: 'staged', 17: 'dirty' }) })
  chmodSync(join(cwd, 'a.txt'), 0o755)
  expect(await statuses(patches, { cwd: join(cwd, 'src') })).toEqual(['applied', 'applied'])
  expect(await statuses(patches)).toEqual(['present', 'present'])
  expect(read('a.txt')).toBe(lines(20, { 1: 'one', 5: 'two', 9: 'committed', 13: 'staged', 17: 'dirty' }))
  expect(snapshot(cwd)['a.txt']).toMatch(/^executable/)
  expect(git(cwd, 'show', ':a.txt')).toBe(lines(20, { 9: 'committed', 13: 'staged' }).trim())
})

test('leaves a conflicting patch out whole, goes on, and can mark it later', async () => {
  const { cwd, patch, apply, statuses, read } = project()
  const patches = [
    await patch({ 'src/b.txt': 'first\n' }),
    await patch({ 'src/b.txt': 'second\n', companion: '' }),
    await patch({ last: '' }),
  ]
  const before = snapshot(cwd)
  const foreseen = await apply(patches, { dryRun: true })
  expect(snapshot(cwd)).toEqual(before)
  expect(await apply(patches)).toEqual(foreseen)
  expect(foreseen.map(({ status }) => status)).toEqual(['applied', 'conflict', 'applied'])
  expect(foreseen[1]?.problems).toEqual([{ path: 'src/b.txt', reason: 'both sides changed the same lines' }])
  expect(snapshot(cwd)).toEqual({ ...before, 'src/b.txt': 'first\n', last: '' })

  expect(await statuses(patches, { markers: true })).toEqual(['present', 'marked', 'present'])
  expect(await statuses(patches, { markers: true })).toEqual(['present', 'marked', 'present'])
  expect(read('src/b.txt')).toBe('<<<<<<< your tree\nfirst\n=======\nsecond\n>>>>>>> agent 1\n')
  expect(read('companion')).toBe('')

  writeFiles(cwd, { 'src/b.txt': 'resolved\n' })
  expect(await statuses(patches)).toEqual(['present', 'present', 'present'])
  expect(read('src/b.txt')).toBe('resolved\n')
})

test('lands patches anew once the operator has undone them', async () => {
  const { cwd, patch, statuses, read } = project()
  const patches = [await patch({ 'a.txt': lines(20, { 1: 'one' }) }), await patch({ 'a.txt': lines(20, { 5: 'two' }) })]
  for (const mine of [{ 9: 'dirty' }, { 9: 'dirty' }, {}]) {
    writeFiles(cwd, { 'a.txt': lines(20, mine) })
    expect(await statuses(patches)).toEqual(['applied', 'applied'])
    expect(read('a.txt')).toBe(lines(20, { 1: 'one', 5: 'two', ...mine }))
  }
})

const remove = (name: string) => (cwd: string) => rmSync(join(cwd, name), { recursive: true })

test.each<[string, Files | ((cwd: string) => void), Files | ((cwd: string) => void), string]>([
  ['an untracked file', { fresh: 'theirs\n' }, { fresh: 'mine\n' }, 'created'],
  ['an edit to a file that the patch deletes', remove('a.txt'), { 'a.txt': 'mine\n' }, 'deletes'],
  ['a deletion', { 'a.txt': 'theirs\n' }, remove('a.txt'), 'gone'],
  ['a binary file', { 'image.bin': '\0theirs' }, { 'image.bin': '\0mine' }, 'binary'],
  ['a folder of ignored files', { out: 'theirs' }, { 'out/mine.log': 'mine' }, 'in its way'],
  ['a file where a folder must go', { 'out/theirs': '' }, { out: 'mine' }, 'in its way'],
])("keeps the operator's work: %s", async (_, theirs, mine, reason) => {
  const { cwd, patch, apply } = project()
  const made = await patch(theirs)
  typeof mine === 'function' ? mine(cwd) : writeFiles(cwd, mine)
  const before = snapshot(cwd)
  expect(await apply([made])).toMatchObject([
    { status: 'conflict', problems: [{ reason: expect.stringContaining(reason) }] },
  ])
  expect(snapshot(cwd)).toEqual(before)
})

test("writes through no link, whether an earlier patch's or the operator's", async () => {
  const { cwd, patch, statuses } = project()
  const outside = tempDir()
  writeFiles(outside, { 'b.txt': 'b\n' })
  const patches = [
    await patch((tree) => symlinkSync('lib', join(tree, 'door'))),
    await patch({ 'door/planted': '' }),
    await patch({ 'src/b.txt': 'changed\n' }),
  ]
  remove('src')(cwd)
  symlinkSync(outside, join(cwd, 'src'))
  expect(await statuses(patches)).toEqual(['applied', 'conflict', 'conflict'])
  expect(snapshot(outside)).toEqual({ 'b.txt': 'b\n' })
})

test('refuses protected paths, paths that git forbids, and damaged or missing patches', async () => {
  const { cwd, patch, stored, statuses } = project()
  const creating = (path: string) =>
    stored(`diff --git a/${path} b/${path}\nnew file mode 100644\n--- /dev/null\n+++ b/${path}\n@@ -0,0 +1 @@\n+x\n`)
  const bad = [
    await patch({ guarded: '', beside: '' }),
    ...['../outside', '.git/hooks/pre-commit', 'src/.GIT/config'].map(creating),
    stored('not a patch'),
    { ...stored(''), file: join(cwd, 'missing') },
  ]
  const before = snapshot(cwd)
  expect(await statuses([...bad, creating('fine')])).toEqual([...bad.map(() => 'refused'), 'applied'])
  expect(snapshot(cwd)).toEqual({ ...before, fine: 'x\n' })
})

test('refuses a link that leads out of the project or to a protected path, also by way of another link', async () => {
  const { cwd, patch, statuses } = project()
  const link = (target: string, name = 'src/link') => patch((tree) => symlinkSync(target, join(tree, name)))
  const fine = [await link('..', 'src/up'), await link('./../lib/b.txt', 'src/beside')]
  const bad = await Promise.all([tempDir(), '../..', '../../x', 'up/..', '../guarded'].map((target) => link(target)))
  const before = snapshot(cwd)
  expect(await statuses([...fine, ...bad])).toEqual(['applied', 'applied', ...bad.map(() => 'refused')])
  expect(snapshot(cwd)).toEqual({ ...before, 'src/up': 'link to ..', 'src/beside': 'link to ./../lib/b.txt' })
})

test("runs no program that the project's configuration, hooks or attributes name", async () => {
  const { cwd, patch, statuses, read } = project({ ...BASE, '.gitattributes': '* filter=x diff=x merge=x\n' })
  const made = await patch({ 'a.txt': lines(20, { 1: 'theirs' }) })
  writeFiles(cwd, { 'a.txt': lines(20, { 9: 'mine' }) })
  const { program, ran } = tripwire(join(cwd, '.git/hooks'), 'post-index-change')
  namePrograms(cwd, program)
  expect(await statuses([made])).toEqual(['applied'])
  expect(read('a.txt')).toBe(lines(20, { 1: 'theirs', 9: 'mine' }))
  expect(ran()).toBe(false)
})

test('keeps the line endings of a checkout with core.autocrlf', async () => {
  const { cwd, patch, statuses, read } = project({ unix: 'a\nb\n', dos: 'a\r\nb\r\n' })
  const made = await patch({ unix: 'a\nB\n', dos: 'a\r\nB\r\n' })
  git(cwd, 'config', 'core.autocrlf', 'true')
  writeFiles(cwd, { unix: 'a\r\nb\r\n' })
  expect([await statuses([made]), await statuses([made])]).toEqual([['applied'], ['present']])
  expect([read('unix'), read('dos')]).toEqual(['a\r\nB\r\n', 'a\r\nB\r\n'])
})

test("names the commit when the repository is not the run's", async () => {
  const { patch, apply } = project()
  const elsewhere = { cwd: makeRepository({ other: '' }).cwd }
  await expect(apply([await patch({ x: '' })], elsewhere)).rejects.toMatchObject({ code: 'commit-missing' })
})

test('a second apply changes nothing, even among repeated lines', async () => {
  const original = [...'aabaabbabaab']
  const text = (letters: string[]) => letters.map((letter) => `${letter}\n`).join('')
  const { cwd, patch, apply, read } = project({ file: text(original) })
  const splice = fc.tuple(fc.nat(12), fc.nat(2), fc.array(fc.constantFrom('a', 'b', 'c'), { maxLength: 2 }))
  const property = fc.asyncProperty(fc.array(splice, { minLength: 3, maxLength: 3 }), async (splices) => {
    writeFiles(cwd, { file: text(original) })
    const patches = await Promise.all(
      splices.map(([at, cut, added]) => patch({ file: text(original.toSpliced(at, cut, ...added)) })),
    )
    const results = await apply(patches)
    const once = read('file')
    await apply(patches.filter((_, at) => results[at]?.status === 'applied'))
    expect(read('file')).toBe(once)
  })
  await fc.assert(property, { seed: 5, numRuns: 5, endOnFailure: true })
})

test("keeps each file's mode and owner, and changes only the executable bit", async () => {
  const { cwd, patch, statuses } = project({ private: 'a\n', sealed: 'a\n', script: 'a\n' })
  const made = await patch((tree) => {
    writeFiles(tree, { private: 'b\n', sealed: 'b\n' })
    chmodSync(join(tree, 'script'), 0o755)
  })
  const modes = { private: 0o600, sealed: 0o444, script: 0o640 }
  for (const [name, mode] of Object.entries(modes)) chmodSync(join(cwd, name), mode)
  if (process.getuid() === 0) chownSync(join(cwd, 'private'), 1234, 5678)
  const { uid, gid } = statSync(join(cwd, 'private'))
  expect(await statuses([made])).toEqual(['applied'])
  expect(Object.keys(modes).map((name) => statSync(join(cwd, name)).mode & 0o777)).toEqual([0o600, 0o444, 0o750])
  expect(statSync(join(cwd, 'private'))).toMatchObject({ uid, gid })
})

test('writes out a changed file that a sparse checkout leaves out, and cannot delete one', async () => {
  const { cwd, patch, statuses, read } = project()
  git(cwd, 'sparse-checkout', 'set', '--no-cone', '/a.txt')
  const patches = [await patch({ 'src/b.txt': 'changed\n' }), await patch(remove('lib'))]
  expect([await statuses(patches), await statuses(patches)]).toEqual([
    ['applied', 'conflict'],
    ['present', 'conflict'],
  ])
  expect(read('src/b.txt')).toBe('changed\n')
})
