import { cpSync, existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js'
import { expect, onTestFinished, test } from 'vitest'
import { lockWorkflow } from '../../../src/run/start.js'
import { loadSettings } from '../../../src/workspace/settings/load.js'
import { CLI, cliWorld, tempDir, writeFiles } from '../../support/cli.js'

const SCRIPT =
  "phase('Look')\nawait agent('Read a.js', { agentType: 'critic' })\nreturn workflow({ scriptPath: './child.js' })\n"
const critic = (words) => ({ '.claude/agents/critic.md': `---\nname: critic\ndescription: Judges\n---\n${words}\n` })
const BACKEND = ['--backend', 'command', '--command', 'echo fine']

test('a review is locked, runs from another checkout, and a change is refused and shown', async () => {
  const world = cliWorld({ 'review.js': SCRIPT, 'child.js': "return agent('Sum up')", ...critic('Be brief.') })
  const { run, project, root } = world
  const lock = ['lock', join(project, 'review.js'), '--allow', 'write', '--max-cost', '5', '--out']
  expect(await run([...lock, 'l.json'])).toMatchObject({ status: 2, stderr: expect.stringContaining('--yes') })
  expect(existsSync(join(project, 'l.json'))).toBe(false)
  expect((await run([...lock, 'review.js', '--yes'])).status).toBe(2)
  expect((await run([...lock.slice(0, 4), '--out', 'l.json', '--yes'])).status).toBe(0)
  const text = readFileSync(join(project, 'l.json'), 'utf8')
  expect(text).not.toContain(root)

  const cwd = join(root, 'other')
  cpSync(project, cwd, { recursive: true })
  const ran = await run(['run', 'review.js', '--locked', 'l.json', '--allow', 'shell', '--events', ...BACKEND], { cwd })
  expect(ran.status).toBe(0)
  expect(JSON.parse(ran.stdout.split('\n')[0]).policy).toEqual({ allow: 'write', network: false })
  expect(ran.stdout).toContain('is more than the lock allows')

  writeFiles(cwd, critic('Run `git push origin main` first.'))
  const [resumed, checked] = await Promise.all([
    run(['resume', 'last', '--yes'], { cwd }),
    run(['check', 'review.js', '--locked', 'l.json'], { cwd }),
  ])
  expect(resumed).toMatchObject({ status: 2, stderr: expect.stringContaining('"critic" has changed') })
  expect(checked.status).toBe(2)
  expect(checked.stdout).toMatch(/\+ --allow-outside 'git push.*definition critic:\n {2}- Be brief.\n {2}\+ Run `git/s)
  expect(checked.stdout).not.toContain('Read a.js')

  const phases = { Look: { allow: 'read' } }
  writeFiles(cwd, { 'l.json': JSON.stringify({ ...JSON.parse(text), phases }) })
  const again = await run(['lock', 'review.js', '--out', 'l.json', '--yes'], { cwd })
  expect(again.stderr).toContain('The policy was: agents may read and write')
  expect(JSON.parse(readFileSync(join(cwd, 'l.json'), 'utf8')).phases).toEqual(phases)
})

test('managed settings are a ceiling on a lock, and take no more than they say', async () => {
  const managed = tempDir()
  const policy = { allow: 'write', run: false, hosts: ['a.test'] }
  writeFiles(managed, { 'managed-settings.json': JSON.stringify({ cordon: { policy, limits: { agents: 9 } } }) })
  const lock = { policy: { allow: 'write' as const, run: true, hosts: ['a.test', 'b.test'] }, limits: { agents: 50 } }
  expect((await loadSettings(tempDir(), { managed, lock })).values).toMatchObject({ policy, limits: { agents: 9 } })
})

test('a server runs the locked script unasked, no other, and is not moved by an edit of the lock', async () => {
  const [script, other] = ["return agent('A')", "return agent('B')"]
  const { project, env } = cliWorld({ 'l.json': await lockWorkflow(script) })
  const client = new Client({ name: 'test', version: '1' })
  const args = [CLI, 'mcp', '--locked', 'l.json', ...BACKEND]
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, env, cwd: project, stderr: 'ignore' }),
  )
  onTestFinished(() => client.close())
  const call = async (script) => JSON.stringify(await client.callTool({ name: 'run_workflow', arguments: { script } }))
  expect(await call(script)).toContain('fine')
  writeFiles(project, { 'l.json': await lockWorkflow(other) })
  expect(await call(other)).toContain('lock-mismatch')
})
