import { execFileSync } from 'node:child_process'
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs'
import { join, relative } from 'node:path'
import { describe, expect, test } from 'vitest'
import { findChild } from '../../src/workspace/children.js'
import { saveWorkflow } from '../../src/workspace/save.js'
import { findFileOrWorkflow, listSavedWorkflows } from '../../src/workspace/workflows.js'
import { workflowNamed, workspace } from '../support/workspace.js'

const PROJECT = 'project/.claude/workflows'
const PERSONAL = 'home/.claude/workflows'

describe('finding by name', () => {
  test('goes by meta.name, nearest first, and no further up than the repository', async () => {
    const { root, project } = workspace({
      '.claude/workflows/above.js': workflowNamed('above'),
      [`${PROJECT}/far.js`]: workflowNamed('review'),
      'project/app/.claude/workflows/near.js': workflowNamed('review'),
    })
    const found = async (name: string, cwd: string) =>
      relative(root, (await findFileOrWorkflow(name, cwd)).script.filename)
    expect(await found('review', join(project, 'app'))).toBe('project/app/.claude/workflows/near.js')
    expect(await found('/review', project)).toBe(`${PROJECT}/far.js`)
    expect(await found('far', project)).toBe(`${PROJECT}/far.js`)
    await expect(found('above', project)).rejects.toThrow(/named "above".*audit, fix, migrate, research, review/)
  })

  test("warns when a project's workflow hides a personal one, and not when it hides an example", async () => {
    const { project } = workspace({
      [`${PROJECT}/a.js`]: workflowNamed('review'),
      [`${PERSONAL}/b.js`]: workflowNamed('review'),
      [`${PERSONAL}/audit.js`]: workflowNamed('audit'),
    })
    expect((await findFileOrWorkflow('review', project)).notices).toEqual([
      expect.stringMatching(/a\.js hides your personal workflow .*b\.js/),
    ])
    expect(await findFileOrWorkflow('audit', project)).toMatchObject({
      script: { source: workflowNamed('audit') },
      notices: [],
    })
  })

  test('a copy does not take the name from the file that bears it', async () => {
    const { project } = workspace({
      [`${PROJECT}/a copy.js`]: workflowNamed('z'),
      [`${PROJECT}/z.JS`]: workflowNamed('z'),
    })
    expect((await findFileOrWorkflow('z', project)).script.filename).toMatch(/z\.JS$/)
  })

  test('one broken file hides no other', async () => {
    const { root, project } = workspace({
      [`${PROJECT}/review.js`]: 'return (',
      [`${PROJECT}/binary.js`]: Buffer.from([0xff, 0xfe, 0]),
      [`${PROJECT}/folder.js/x`]: '',
      [`${PERSONAL}/review.js`]: workflowNamed('review'),
      'secret.js': workflowNamed('secret'),
    })
    symlinkSync(join(root, 'secret.js'), join(root, PROJECT, 'link.js'))
    symlinkSync('nowhere', join(root, PROJECT, 'dangling.js'))
    execFileSync('mkfifo', [join(root, PROJECT, 'pipe.js')])

    const listed = await listSavedWorkflows(project)
    const broken = listed.filter(({ problem }) => problem).map(({ name }) => name)
    expect(broken).toEqual(['binary', 'dangling', 'folder', 'link', 'pipe', 'review'])
    expect(await findFileOrWorkflow('review', project)).toEqual({
      script: { source: workflowNamed('review'), filename: join(root, PERSONAL, 'review.js') },
      notices: [expect.stringMatching(/is broken and was passed over: review.js:1:9/)],
    })
  })

  test('a path that is not there is a missing file', async () => {
    await expect(findFileOrWorkflow('no/such.js', workspace().project)).rejects.toMatchObject({
      code: 'file-not-found',
    })
  })
})

describe('a child', () => {
  const files = {
    'project/lib/child.js': 'return 1',
    [`${PERSONAL}/mine.js`]: workflowNamed('mine'),
    'outside/child.js': workflowNamed('outsider'),
  }

  test.each([
    { scriptPath: 'lib/child.js' },
    { scriptPath: '~/.claude/workflows/mine.js' },
    { name: 'mine' },
    { name: 'audit' },
  ])('%j is found', async (target) => {
    expect((await findChild(target, workspace(files).project)).source).toContain('return')
  })

  test.each([
    { scriptPath: '../outside/child.js' },
    { scriptPath: '../outside/absent.js' },
    { scriptPath: 'link.js' },
    { scriptPath: '.claude/workflows/child.js' },
    { name: 'child' },
  ])('%j is outside', async (target) => {
    const { root, project } = workspace(files)
    mkdirSync(join(project, '.claude'))
    symlinkSync(join(root, 'outside'), join(root, PROJECT))
    symlinkSync(join(root, 'outside/child.js'), join(project, 'link.js'))
    await expect(findChild(target, project)).rejects.toMatchObject({ code: 'outside-project' })
  })

  test("a path that is not in the working folder is tried from the parent's", async () => {
    const { project } = workspace(files)
    expect((await findChild({ scriptPath: './child.js' }, project, 'lib/parent.js')).source).toBe('return 1')
    await expect(findChild({ scriptPath: 'child.js' }, project, '../outside/parent.js')).rejects.toThrow('outside')
  })

  test('a name is never a path', async () => {
    await expect(findChild({ name: 'lib/child.js' }, workspace(files).project)).rejects.toMatchObject({
      code: 'unknown-workflow',
    })
  })
})

describe('saving', () => {
  const request = (name: string, cwd: string) => ({ source: workflowNamed(name), name, scope: 'project' as const, cwd })

  test('builds no path from the name, which still runs it', async () => {
    const { root, project } = workspace()
    expect(await saveWorkflow(request('../../.git/hooks/x', project))).toBe(join(root, PROJECT, 'git-hooks-x.js'))
    expect((await findFileOrWorkflow('../../.git/hooks/x', project)).script.source).toContain('hooks')
  })

  test('overwrites only when asked, and then the file that held the name', async () => {
    const { root, project } = workspace({ [`${PROJECT}/old.js`]: workflowNamed('review', 'return 0') })
    await expect(saveWorkflow(request('review', project))).rejects.toMatchObject({ code: 'workflow-exists' })
    await saveWorkflow({ ...request('review', project), overwrite: true })
    expect(readdirSync(join(root, PROJECT))).toEqual(['old.js'])
    expect(readFileSync(join(root, PROJECT, 'old.js'), 'utf8')).toBe(workflowNamed('review'))
  })

  test.each(['project/.claude', PROJECT, `${PROJECT}/review.js`])('writes through no symlink at %s', async (link) => {
    const { root, project } = workspace({ 'target/keep': '' })
    mkdirSync(join(root, link, '..'), { recursive: true })
    symlinkSync(join(root, link.endsWith('.js') ? 'target/new.js' : 'target'), join(root, link))
    await expect(saveWorkflow({ ...request('review', project), overwrite: true })).rejects.toMatchObject({
      code: 'symlink-refused',
    })
    expect(readdirSync(join(root, 'target'))).toEqual(['keep'])
  })
})
