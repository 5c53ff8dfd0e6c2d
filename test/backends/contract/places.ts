// Where agents work, on every back end. test/worktree and test/tools/places.test.ts have the details, on one.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { tempDir, writeFiles } from '../../support/cli.js'
import { byTurn } from '../../support/fake-model/index.js'
import { commit, git } from '../../support/repository.js'
import { oneCall, type Stage } from './harness.js'

export function placeTests({ setUp }: Stage) {
  it("a worktree starts from an earlier agent's commit, runs the tests, and leaves a branch to merge", async () => {
    const world = setUp(() => '', { '.gitignore': 'node_modules\n', 'test.sh': 'cat node_modules/dep/word a.txt' })
    const { cwd, use, model } = world
    git(cwd, 'init', '-qb', 'main')
    git(cwd, 'config', 'user.name', 'The User')
    git(cwd, 'config', 'user.email', 'user@example.invalid')
    commit(cwd)
    writeFiles(cwd, { 'node_modules/dep/word': 'installed\n' })
    const first = 'echo first > a.txt && git add a.txt && git commit -qm First'
    const second = 'sh test.sh && git checkout -qb fix && echo second > a.txt && git commit -qam Second'
    model.script = ({ turn, userText }) =>
      turn > 0 ? 'done' : use('Bash', { command: userText.includes('IN-PLACE') ? first : second })
    const { branches } = await world.run("await agent('IN-PLACE'); await agent('Go', { isolation: 'worktree' })", {
      policy: { allow: 'write', run: true },
    })
    expect(world.last().toolResults[0]).toContain('installed\nfirst')
    expect(branches).toMatchObject([{ name: 'fix' }])
    git(cwd, 'merge', '--ff-only', 'fix')
    expect(readFileSync(join(cwd, 'a.txt'), 'utf8')).toBe('second\n')
  })

  it('an agent starts in the folder that its call names, and is told of an added one', async () => {
    const world = setUp(() => '', { 'note.txt': 'at the top\n', 'packages/a/note.txt': 'in the package\n' })
    const { cwd, use, model } = world
    const added = tempDir()
    model.script = byTurn(
      use('Read', { file_path: 'note.txt' }),
      use('Bash', { command: `cat note.txt ../../note.txt > ${added}/both.txt` }),
      'done',
    )
    await world.run(oneCall({ cwd: 'packages/a' }), { policy: { allow: 'write', run: true, dirs: [added] } })
    expect(world.last().toolResults[0]).toContain('in the package')
    expect(readFileSync(join(added, 'both.txt'), 'utf8')).toBe('in the package\nat the top\n')
    for (const told of [`Working directory: ${cwd}/packages/a`, added])
      expect(JSON.stringify(model.requests[0])).toContain(told)
  })
}
