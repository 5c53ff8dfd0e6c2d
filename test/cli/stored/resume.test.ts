import { spawnSync } from 'node:child_process'
import { readdirSync, readFileSync, renameSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { CLI, writeFiles } from '../../support/cli.js'
import { openTerminal } from '../../support/tmux.js'
import { flowWorld, RUN } from './world.js'

const ABCD = "return parallel([...'ABCD'].map(p => () => agent(p)))"
const IN_TURN = "return [await agent('A'), await agent('B'), await agent('C')]"
const BOTH_COUNTS = 'A resume runs 3 agents with --reuse prefix, and 1 with --reuse independent.'

it('gives both counts after a failure, in a dry run and before a resume', async () => {
  const world = flowWorld(ABCD, { 'fail-B': '' })
  const first = await world.run([...RUN, '--allow', 'write'])
  expect(first.stderr).toContain(`${BOTH_COUNTS}\nFor the fewer: cordon resume ${world.runId()} --reuse independent\n`)
  world.asked()
  world.remove('fail-B')

  const before = world.journal().text()
  const dry = await world.run(['resume', 'last', '--dry-run'])
  expect(dry.stdout).toMatch(/Reused \(1\):\n +#0 +A +saved +1\.2k tokens\n/)
  expect(dry.stdout).toMatch(/#1 +B +failed last time +can write; may have left half its edits\n/)
  expect(dry.stdout).toMatch(/#2 +C +follows a rerun +1\.2k tokens +can write\n/)
  for (const part of ['3 agents run, which used 2.4k tokens', 'after a fresh result cannot be seen', BOTH_COUNTS])
    expect(dry.stdout).toContain(part)
  expect([dry.status, world.asked(), world.journal().text()]).toEqual([0, [], before])

  const resumed = await world.run(['resume', world.runId().slice(0, 5).toUpperCase()])
  expect(resumed.stderr.split('Resuming')[0]).toContain(BOTH_COUNTS)
  expect([resumed.status, world.asked()]).toEqual([0, ['B', 'C', 'D']])
  expect(JSON.parse(resumed.stdout)).toEqual(['got A', 'got B', 'got C', 'got D'])
})

it('takes its rule from a setting, which the flag outranks, and asks a person before it spends', async () => {
  const world = flowWorld(ABCD, { 'fail-B': '' })
  await Promise.all([world.run(RUN), world.run(['config', 'reuse=independent'])])
  world.asked()
  expect(await world.json(['resume', 'last', '--dry-run', '--reuse', 'prefix'])).toMatchObject({
    reuse: 'prefix',
    expected: { agents: 3, usage: { inputTokens: 2000 } },
    rules: { prefix: 3, independent: 1 },
  })
  const terminal = openTerminal(world, ['resume', 'last'])
  expect(await terminal.waitFor('Resume? [y/n]')).toContain(
    'With --reuse independent, 3 results are reused and 1 agent',
  )
  terminal.press('n')
  expect([await terminal.exitStatus(), world.asked()]).toEqual([2, []])
  world.remove('fail-B')
  await world.run(['resume', 'last'])
  expect(world.asked()).toEqual(['B'])
})

it('runs the stored script unless given the edit, which needs approval', async () => {
  const world = flowWorld("const r = await agent('A'); return r.nope.length")
  await world.run(RUN)
  writeFiles(world.project, { 'flow.js': "\ufeffconst r = await agent('A');\r\nreturn r.length\r\n" })
  const stored = await world.run(['resume', 'last', '--dry-run'])
  expect(stored.stderr).toContain(`For the edit, add --script ${join(world.project, 'flow.js')}`)
  expect(stored.stdout).toContain('The script would end before any agent starts')

  const edit = ['resume', 'last', '--script', 'flow.js']
  expect(await world.json(edit)).toMatchObject({ status: 'refused', error: { code: 'not-approved' } })
  expect(await world.json([...edit, '--yes'])).toMatchObject({
    result: 5,
    agents: { live: 0, reused: 1 },
    warnings: ['The script has changed since it last ran.'],
  })
})

it("gives the position of an edit's syntax error in a dry run", async () => {
  const world = flowWorld(ABCD, { 'bad.js': 'await agent("A")\nreturn 1 +* 2' })
  await world.run(RUN)
  const { status, stderr } = await world.run(['resume', 'last', '--dry-run', '--script', 'bad.js'])
  expect([status, stderr]).toEqual([2, expect.stringMatching(/\/bad\.js:2:11: .*\[syntax-error\]$/m)])
})

it('keeps args, children, caps and back end, each unless it is told another', async () => {
  const world = flowWorld("return [await agent(args), await workflow({ scriptPath: 'child.js' })]", {
    'child.js': "return agent('B')",
  })
  expect((await world.run([...RUN, '--args', '"A"', '--max-agents', '1'])).status).toBe(3)
  writeFiles(world.project, { 'child.js': "return agent('edited')" })
  const elsewhere = { cwd: world.home, env: { CORDON_BACKEND: 'rehearsal' } }
  const raised = await world.run(['resume', 'last', '--max-agents', '2'], elsewhere)
  expect([JSON.parse(raised.stdout), world.asked()]).toEqual([
    ['got A', 'got B'],
    ['A', 'B'],
  ])
  expect(raised.stderr).toContain(`The run works on ${world.project}`)

  const other = ['resume', 'last', '--args', '"Z"', '--command', 'echo \'{"text":"other"}\'']
  expect((await world.json(other)).error.code).toBe('not-approved')
  const moved = join(world.root, 'moved')
  renameSync(world.project, moved)
  const { stdout, stderr } = await world.run([...other, '--yes'], { cwd: moved })
  expect(JSON.parse(stdout)).toEqual(['other', 'other'])
  expect(stderr).toContain(`folder has moved from ${world.project} to ${moved}`)
})

it('has one driver, and loses nothing to a kill, a torn line and a killed resume', async () => {
  const world = flowWorld(IN_TURN, { 'hold-B': '', 'hold-C': '' })
  const first = world.start(RUN)
  await world.untilAsked('B')
  const [second, listed, pruned] = await Promise.all([
    world.json(['resume', 'last', '--yes']),
    world.json(['runs']),
    world.json(['prune', '--keep', '0', '--yes']),
  ])
  expect(second.error).toEqual({ code: 'run-busy', message: expect.stringContaining(`process ${first.child.pid}`) })
  expect([listed[0].status, pruned]).toEqual(['running', []])
  first.child.kill('SIGKILL')
  await first.done

  world.remove('hold-B')
  const resumed = world.start(['resume', 'last'])
  await world.untilAsked('C')
  resumed.child.kill('SIGKILL')
  await resumed.done
  const { rewrite, text } = world.journal()
  rewrite((whole) => `${whole}{"type":"try-ended","agen`)
  const torn = text()
  expect(await world.json(['runs'])).toMatchObject([{ status: 'interrupted', attempts: 2 }])

  world.asked()
  world.remove('hold-C')
  expect((await world.json(['resume', 'last'])).result).toEqual(['got A', 'got B', 'got C'])
  expect([world.asked(), text().startsWith(torn)]).toEqual([['C'], true])
})

it('stops when the journal can grow no more, and resumes once it can', async () => {
  const world = flowWorld("for (let at = 0; at < 40; at++) await agent('p' + at)")
  const limited = ['-c', 'ulimit -f 16; exec "$@"', 'sh', process.execPath, CLI, ...RUN, '--json']
  const { status, stdout } = spawnSync('sh', limited, { cwd: world.project, env: world.env, encoding: 'utf8' })
  expect([status, JSON.parse(stdout).error.code]).toEqual([1, 'journal-unwritable'])
  const paidFor = world.asked().length
  const { agents } = await world.json(['resume', 'last'])
  expect(paidFor).toBeGreaterThan(2)
  // Only the call whose lines did not fit runs twice.
  expect(agents.reused).toBeGreaterThanOrEqual(paidFor - 1)
  expect(agents.total).toBe(40)
})

it('stores nothing that others can read, and nothing of the environment', async () => {
  const world = flowWorld("return agent('A')")
  const env = { ANTHROPIC_API_KEY: 'sk-dummy-4242', SOME_VARIABLE: 'dummy-4242' }
  const umask = process.umask(0)
  const running = world.run([...RUN, '--agent-env', 'SOME_VARIABLE'], { env })
  process.umask(umask)
  expect((await running).status).toBe(0)
  const names = ['', ...readdirSync(world.runsDir, { recursive: true })]
  expect(names.length).toBeGreaterThanOrEqual(7)
  for (const name of names) {
    const path = join(world.runsDir, name)
    const stats = statSync(path)
    expect([name, stats.mode & 0o777]).toEqual([name, stats.isFile() ? 0o600 : 0o700])
    if (stats.isFile()) expect(readFileSync(path, 'utf8')).not.toMatch(/dummy-4242|\/usr\/bin/)
  }
})
