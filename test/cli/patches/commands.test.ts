import { execFileSync, spawnSync } from 'node:child_process'
import { appendFileSync, chmodSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import type { RunOptions } from '../../../src/run/options.js'
import { runWorkflow } from '../../../src/run/start.js'
import { CLI, cliWorld, tempDir, writeFiles } from '../../support/cli.js'
import { commit, type Files, git, makeRepository, snapshot } from '../../support/repository.js'
import { openTerminal } from '../../support/tmux.js'

type Job = { write: Files; fail?: boolean; label?: string }

/** A project whose runs are of worktree agents that each do one job. */
function project() {
  const world = cliWorld({ 'a.txt': 'a\n', 'dos.txt': 'one\r\n' })
  git(world.project, 'init', '-q')
  commit(world.project)
  const script = `for (const job of args) await agent(JSON.stringify(job), { isolation: 'worktree', label: job.label })`
  const run = (jobs: Job[], more: Partial<RunOptions> = {}, source = script) =>
    runWorkflow(source, {
      backend: ({ prompt, cwd }) => {
        const job: Job = JSON.parse(prompt)
        writeFiles(cwd, job.write)
        if (job.fail) throw new Error('Gave up.')
        return { text: '' }
      },
      ...{ args: jobs, cwd: world.project, runsDir: world.runsDir, policy: { allow: 'write' }, ...more },
    })
  const cordon = (line: string) => world.run(line.split(' '))
  const statuses = async (line: string) =>
    JSON.parse((await cordon(`${line} --json`)).stdout).patches.map(({ status }: { status: string }) => status)
  return { world, run, cordon, statuses, files: () => snapshot(world.project) }
}

test('diff gives a pipe what git can apply, and a terminal only text', async () => {
  const { world, run, cordon, files } = project()
  const write = { 'dos.txt': 'two\r\n', binary: '\0\x01', title: '\x1b]0;changed\x07\n' }
  await run([{ write, label: 'first\x1b[2J' }, { write: {} }, { write: { 'b.txt': 'b\n' } }])
  expect((await cordon('diff last --stat --agent 2')).stdout).toBe('# Agent #2\n  b.txt\n')

  const terminal = await openTerminal(world, ['diff', 'last'], { rows: 60 })
  await terminal.waitFor('+b')
  const screen = await terminal.screen()
  expect(screen).toContain('# Agent #0 first\\u001b[2J')
  expect(screen).toContain('+\\u001b]0;changed\\u0007')
  expect(screen).toContain('GIT binary patch\ndiff --git')

  execFileSync('git', ['apply', '--whitespace=nowarn'], {
    cwd: world.project,
    input: (await cordon('diff last')).stdout,
  })
  expect(files()).toEqual({ 'a.txt': 'a\n', 'b.txt': 'b\n', ...write })
})

test("a failed agent's patch is shown, and applied only when asked for", async () => {
  const { run, cordon, statuses, files } = project()
  await run([{ write: { whole: '' } }, { write: { half: '' }, fail: true }])
  expect((await cordon('diff last --stat')).stdout).toContain(
    '# Agent #1 failed (failed): not applied unless asked for',
  )
  expect(await cordon('apply last')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('1 applied, 1 skipped'),
  })
  expect(files()).not.toHaveProperty('half')
  expect(await statuses('apply last --include-failed --dry-run')).toEqual(['present', 'applied'])
  expect(await statuses('apply last --agent 1')).toEqual(['applied'])
  expect(files()).toHaveProperty('half')
})

test('a conflict is reported with exit status 1, kept, and can be marked and resolved', async () => {
  const { world, run, cordon, statuses, files } = project()
  await run([{ write: { 'a.txt': 'first\n' } }, { write: { 'a.txt': 'second\n' }, label: 'late' }])
  const stdout = expect.stringContaining('Agent #1 late: in conflict\n  a.txt: both sides changed the same lines\n')
  expect(await cordon('apply last')).toMatchObject({ status: 1, stdout })
  expect(await cordon('apply last --markers')).toMatchObject({ status: 1 })
  expect(files()['a.txt']).toContain('second\n>>>>>>> agent #1\n')
  writeFiles(world.project, { 'a.txt': 'both\n' })
  expect(await cordon('apply last')).toMatchObject({ status: 0 })
  expect(await statuses('apply last --again')).toEqual(['conflict', 'conflict'])
  expect(files()['a.txt']).toBe('both\n')
})

test("apply refuses agents' configuration, by any spelling or link", async () => {
  const { world, run, cordon, statuses, files } = project()
  writeFiles(world.project, { 'shared/settings.json': '{}' })
  symlinkSync('shared', join(world.project, '.codex'))
  const paths = ['.claude/settings.json', 'sub/.Claude/agents/a.md', '.mcp.json', 'shared/config.toml']
  await run(paths.map((path) => ({ write: { [path]: '{}', beside: '' } })))
  const before = files()
  expect(await statuses('apply last')).toEqual(paths.map(() => 'refused'))
  expect(await cordon('apply last')).toMatchObject({ status: 1 })
  expect(files()).toEqual(before)
})

test('after a resume, saved patches stand, a rerun replaces its own, and a resume that went nowhere hides none', async () => {
  const { world, run, cordon, files } = project()
  const kept = { write: { 'a.txt': 'a\nkept\n' } }
  const { runId } = await run([kept, { write: { old: '' } }])
  commit(world.project, { 'a.txt': 'moved\non\na\n' })
  await run([kept, { write: { fresh: '' } }], { resume: runId })
  expect(await run([], { resume: runId }, 'typo()')).toMatchObject({ status: 'failed' })

  const applied = await cordon(`apply ${runId.slice(0, -2)}`)
  expect(applied).toMatchObject({ status: 0, stderr: expect.stringContaining('see --attempt 1') })
  expect(files()).toEqual({ 'a.txt': 'moved\non\na\nkept\n', 'dos.txt': 'one\r\n', fresh: '' })
  const earlier = JSON.parse((await cordon('diff last --attempt 1 --json')).stdout)
  expect(earlier.patches).toMatchObject([{ files: ['a.txt'] }, { agentId: 1, files: ['old'] }])
  expect(readFileSync(earlier.patches[1].path, 'utf8')).toContain('new file mode')
})

test('apply takes another checkout, and says what is wrong with a bad choice', async () => {
  const { world, run, cordon } = project()
  await run([{ write: { 'a.txt': 'new\n' } }])
  const other = tempDir()
  git(other, 'clone', '-q', world.project, '.')
  expect(await cordon(`apply last --into ${other}`)).toMatchObject({ status: 0 })
  expect(snapshot(other)['a.txt']).toBe('new\n')
  const faults = {
    'apply nothing': 'unknown-run',
    'apply last --agent 9': 'left no patch',
    'diff last --attempt 2': 'has 1 attempt',
    [`apply last --into ${world.home}`]: 'not-a-repository',
  }
  for (const [line, words] of Object.entries(faults)) {
    expect(await cordon(line)).toMatchObject({ status: 2, stderr: expect.stringContaining(words) })
  }
  await run([{ write: {} }])
  expect(await cordon('apply last')).toMatchObject({ status: 0, stderr: expect.stringContaining('no patches') })
})

test('prune spares a run until every patch of a successful agent has landed', async () => {
  const { run, cordon } = project()
  const { runId } = await run([{ write: { one: '' } }, { write: { two: '' } }, { write: { half: '' }, fail: true }])
  const prune = async () => (await cordon('prune --keep 0 --yes')).stderr
  await cordon('apply last --dry-run')
  await cordon('apply last --agent 0')
  expect(await prune()).toContain(`To delete it: cordon prune ${runId}\nDeleted 0 runs.`)
  await cordon('apply last')
  expect(await prune()).toBe('Deleted 1 run.\n')
})

test('a resume that brings no patch hides none from apply, diff, show or prune', async () => {
  const { run, cordon, files } = project()
  const jobs = [{ write: { one: '' } }, { write: { two: '' } }]
  const { runId } = await run(jobs)
  await run([], { resume: runId }, 'return 1')
  await run(jobs.slice(0, 1), { resume: runId })
  expect(JSON.parse((await cordon('show last --json')).stdout)).toMatchObject({ attempt: 1, attempts: 3 })
  await run([], { resume: runId }, `return agent('{"write":{}}')`)
  expect((await cordon('prune --keep 0 --yes')).stderr).toContain('Deleted 0 runs.')
  expect((await cordon('diff last --stat')).stdout).toBe('# Agent #0\n  one\n# Agent #1\n  two\n')
  expect(await cordon('apply last')).toMatchObject({ status: 0, stderr: expect.stringContaining('of attempt 1') })
  expect(files()).toMatchObject({ one: '', two: '' })
})

test("prune spares an earlier attempt's patch, which going back to its script brings forward", async () => {
  const { run, cordon, files } = project()
  const { runId } = await run([{ write: { first: '' } }])
  await run([{ write: { second: '' } }], { resume: runId })
  await cordon('apply last')
  expect((await cordon('prune --keep 0 --yes')).stderr).toContain('Deleted 0 runs.')
  expect((await run([{ write: { first: '' } }], { resume: runId })).agents).toMatchObject({ live: 0, reused: 1 })
  await cordon('apply last')
  expect(files()).toMatchObject({ first: '', second: '' })
  expect((await cordon('prune --keep 0 --yes')).stderr).toBe('Deleted 1 run.\n')
})

test("last is this project's latest run, and another's only with a notice", async () => {
  const { world, run, files } = project()
  const other = makeRepository({ b: '' }).cwd
  const own = await run([{ write: { 'sub/mine': '' } }])
  const theirs = await run([{ write: { theirs: '' } }], { cwd: other })
  expect(await world.run(['apply', 'last'])).toMatchObject({ status: 0, stderr: '' })
  expect([files(), snapshot(other)]).toEqual([expect.objectContaining({ 'sub/mine': '' }), { b: '' }])

  // A damaged run is still its project's last, and a link or a subfolder is still the project.
  appendFileSync(join(world.runsDir, theirs.runId, 'journal.jsonl'), 'garbage\n{}\n')
  symlinkSync(join(world.project, 'sub'), join(world.root, 'link'))
  for (const line of ['show LAST', 'wait last', 'resume last --dry-run', 'prune last --dry-run']) {
    const { stdout } = await world.run([...line.split(' '), '--json'], { cwd: join(world.root, 'link') })
    expect(stdout).toContain(own.runId)
  }
  expect((await world.run(['diff', 'last'], { cwd: other })).stderr).toContain('journal-damaged')
  expect((await world.run(['diff', 'last'], { cwd: world.home })).stderr).toContain(`which is of ${other}.`)
})

test('prune spares files that a run has kept, and deletes read-only folders without following a link', async () => {
  const { world, run, cordon, files } = project()
  const { runId } = await run([])
  const runDir = join(world.runsDir, runId)
  writeFiles(runDir, { 'kept/a.txt': 'mine', 'scratch/sealed/file': '' })
  symlinkSync(world.project, join(runDir, 'scratch/sealed/link'))
  chmodSync(join(runDir, 'scratch/sealed'), 0o500)
  const before = [files(), statSync(world.project).mode]
  expect((await cordon('prune --keep 0 --yes')).stderr).toMatch(/an agent overwrote.*Deleted 0 runs/s)
  expect(await cordon(`prune ${runId} --yes`)).toMatchObject({ status: 0 })
  expect([files(), statSync(world.project).mode, readdirSync(world.runsDir)]).toEqual([...before, []])
})

test("apply holds a patch to its run's policy, whose patterns start in the run's folder", async () => {
  const { world, run, cordon, files } = project()
  commit(world.project, { 'app [1]/a.txt': '' })
  const policy = { allow: 'write', paths: ['CLAUDE.md'], deny: ['Edit(./frozen/**)'] } as const
  const paths = ['CLAUDE.md', '../CLAUDE.md', '.mcp.json', 'frozen/a', '../frozen/a']
  // This agent writes past the tools that would have stopped it.
  const unruly = ({ prompt, cwd }) => {
    writeFiles(cwd, JSON.parse(prompt).write)
    return { text: '' }
  }
  const backend = Object.assign(unruly, { traits: { borrowsTools: true } })
  const jobs = paths.map((path) => ({ write: { [path]: '' } }))
  await run(jobs, { cwd: join(world.project, 'app [1]'), policy, backend })
  const other = tempDir()
  git(other, 'clone', '-q', world.project, '.')
  for (const line of ['apply last --json', `apply last --json --into ${other}`]) {
    const { patches } = JSON.parse((await cordon(line)).stdout)
    expect(patches.map(({ status }) => status)).toEqual(['applied', 'refused', 'refused', 'refused', 'applied'])
  }
  expect(snapshot(other)).toEqual(files())
})

test('an apply that was killed is undone by that of another run, and prune keeps its record until then', async () => {
  const { world, run, cordon, files } = project()
  const killed = await run([{ write: { 'a.txt': 'half\n', 'z.txt': 'rest\n' } }])
  const other = await run([{ write: { 'b.txt': 'b\n' } }])
  const killer = join(tempDir(), 'kill.cjs')
  writeFileSync(
    killer,
    `const fs = require('node:fs'), { renameSync } = fs
    fs.renameSync = (from, to) => String(to).endsWith('/z.txt') ? process.kill(process.pid, 'SIGKILL') : renameSync(from, to)
    require('node:module').syncBuiltinESMExports()`,
  )
  const before = files()
  spawnSync(process.execPath, ['-r', killer, CLI, 'apply', killed.runId], { cwd: world.project, env: world.env })
  expect(files()['a.txt']).toBe('half\n')

  expect(await cordon(`prune ${killed.runId} --yes`)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('half applied'),
  })
  expect(await cordon(`apply ${other.runId}`)).toMatchObject({
    status: 0,
    stderr: expect.stringContaining(`${killed.runId} was cut short`),
  })
  expect(files()).toEqual({ ...before, 'b.txt': 'b\n' })
  await cordon(`apply ${killed.runId}`)
  expect(files()).toEqual({ ...before, 'a.txt': 'half\n', 'b.txt': 'b\n', 'z.txt': 'rest\n' })
})
