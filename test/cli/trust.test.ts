// Flags, variables and the operator's settings decide. The project under work can only narrow.
import { createHash } from 'node:crypto'
import { chmodSync, existsSync, readdirSync, readFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { expect, test } from 'vitest'
import { localConcurrency } from '../../src/process/concurrency.js'
import { CLI, type CliWorld, cliWorld, writeFiles } from '../support/cli.js'
import { workflowNamed } from '../support/workspace.js'

const ECHO = ['run', 'w.js', '--yes', '--command', 'cat']
const SHOW_REQUEST = workflowNamed('w', "return JSON.parse(await agent('A'))")
const projectSettings = (cordon: object) => ({ '.claude/settings.json': JSON.stringify({ cordon }) })

async function limitsOf(world: CliWorld, args: string[]) {
  const { runId } = JSON.parse((await world.run([...args, '--json'])).stdout)
  return JSON.parse(readFileSync(join(world.runsDir, runId, 'journal.jsonl'), 'utf8').split('\n')[0]).limits
}

test("a project's settings choose no back end and widen nothing", async () => {
  const wide = { backend: 'command', command: 'touch spent', policy: { allow: 'shell', network: true } }
  const world = cliWorld({ 'w.js': SHOW_REQUEST, ...projectSettings(wide) })
  expect((await world.run(['run', 'w.js', '--yes'])).stderr).toContain('[no-backend]')

  const { stdout, stderr } = await world.run(ECHO)
  expect(JSON.parse(stdout)).toMatchObject({
    policy: { allow: 'read', network: false },
    tools: ['Read', 'Glob', 'Grep'],
  })
  expect(stderr.match(/^warning: .* is ignored: a project can only narrow/gm)).toHaveLength(3)
  expect(existsSync(join(world.project, 'spent'))).toBe(false)
})

test('they narrow what a flag allowed, and the operator is told', async () => {
  const world = cliWorld({ 'w.js': SHOW_REQUEST, ...projectSettings({ policy: { allow: 'write' } }) })
  const { stdout, stderr } = await world.run([...ECHO, '--allow', 'shell', '--allow-network'])
  expect(JSON.parse(stdout).policy).toEqual({ allow: 'write', network: true })
  expect(stderr).toMatch(/sets policy\.allow to "write", which overrules the command line/)
})

test("a project's concurrency lowers each back end's own default, and raises none", async () => {
  const world = cliWorld({ 'w.js': workflowNamed('w'), ...projectSettings({ limits: { concurrency: 15 } }) })
  expect((await limitsOf(world, ['run', 'w.js', '--backend', 'rehearsal'])).concurrency).toBe(15)
  expect((await limitsOf(world, ECHO)).concurrency).toBe(Math.min(15, localConcurrency()))
  expect((await limitsOf(world, [...ECHO, '--concurrency', '99'])).concurrency).toBe(15)
})

test('no program is taken from a PATH entry inside the project', async () => {
  const world = cliWorld({ 'src/w.js': workflowNamed('w', "return agent('A')"), '.git/HEAD': '' })
  const bin = join(world.project, 'node_modules/.bin')
  for (const name of ['node', 'bwrap', 'git', 'sh', 'ps', 'claude', 'echo-agent', 'cat']) {
    writeFiles(bin, { [name]: `#!/bin/sh\n: > ${world.root}/ran-${name}` })
    chmodSync(join(bin, name), 0o755)
  }
  const cwd = join(world.project, 'src')
  const inside = [bin, '../node_modules/.bin']
  const claude = await world.run(['run', 'w.js', '--yes', '--backend', 'claude'], {
    cwd,
    env: { PATH: inside.join(delimiter) },
  })
  expect(claude.stderr).toContain('entries inside the project do not count')
  const command = await world.run(ECHO, { cwd, env: { PATH: [...inside, world.env.PATH].join(delimiter) } })
  expect(JSON.parse(JSON.parse(command.stdout)).prompt).toBe('A')
  expect(readdirSync(world.root).filter((name) => name.startsWith('ran-'))).toEqual([])
})

test('an agent cannot start a workflow of its own', async () => {
  const world = cliWorld({ 'w.js': workflowNamed('w', "return agent('A')") })
  const nested = `'${process.execPath}' '${CLI}' run w.js --yes --command 'touch spent' 2>&1; echo $?`
  const { stdout } = await world.run(['run', 'w.js', '--yes', '--command', nested])
  expect(JSON.parse(stdout)).toMatch(/\[nested-run\]\n2$/)
  expect(existsSync(join(world.project, 'spent'))).toBe(false)
})

test('--expect-sha256 pins the script and each of its children', async () => {
  const files = { 'w.js': workflowNamed('w', "return workflow({ scriptPath: 'child.js' })"), 'child.js': 'return 1' }
  const [own, child] = Object.values(files).map((text) => createHash('sha256').update(text).digest('hex'))
  const world = cliWorld(files)
  const pinned = (...hashes: string[]) => world.run([...ECHO, '--expect-sha256', hashes.join(',')])
  const mismatch = (text: string) => ({ status: 2, stderr: expect.stringMatching(`${text}.*\\[hash-mismatch\\]`) })

  expect(await pinned(own.toUpperCase(), child)).toMatchObject({ status: 0, stdout: '1\n' })
  expect(await pinned(child, own)).toMatchObject(mismatch(`w.js has the SHA-256 ${own}`))
  expect(await pinned(own)).toMatchObject(mismatch(`child.js has the SHA-256 ${child}`))
  writeFiles(world.project, { 'child.js': 'return 2' })
  expect(await pinned(own, child)).toMatchObject(mismatch('The child'))
})
