// The built `cordon run`, the real `claude`, and only the model faked.
import { cpSync, existsSync, readdirSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { expect, it, onTestFinished } from 'vitest'
import { cliWorld, tempDir } from '../../support/cli.js'
import { type ModelRequest, type Reply, type Script, startFakeModel } from '../../support/fake-model/index.js'
import { processesAt } from '../../support/processes.js'
import { claudeEnvironment } from '../../support/tools.js'

const fixture = (path: string) => fileURLToPath(new URL(`../../../fixtures/${path}`, import.meta.url))

async function claudeWorld(script: Script, files = {}) {
  const world = cliWorld(files)
  const model = await startFakeModel(script)
  onTestFinished(() => model.close())
  const env = claudeEnvironment(world.home, model.url)
  return { ...world, model, env }
}

const use = (name: string, input: object): Reply => ({ toolCalls: [{ name, input }] })

/** Says nothing about a file that it has not read. */
function auditor({ userText, toolResults: [seen], turn }: ModelRequest): Reply {
  const file = /src\/\w+\.js/.exec(userText)?.[0]
  if (file === undefined) {
    return seen ? { json: { files: seen.match(/src\/\w+\.js/g).sort() } } : use('Glob', { pattern: 'src/*.js' })
  }
  if (!seen) return use('Read', { file_path: file })
  if (userText.includes('Try to refute')) {
    const refuted = userText.includes('sort column') && seen.includes('SORT_COLUMNS.includes(sort)')
    return { json: { refuted, reason: refuted ? 'The column comes from a list.' : 'Nothing prevents it.' } }
  }
  const findings = Object.entries({ 'Injection by search text': 'LIKE', 'Injection by sort column': 'ORDER BY' })
    .map(([title, code]) => ({ title, line: seen.split('\n').findIndex((line) => line.includes(code)) + 1 }))
    .filter(({ line }) => line > 0)
  return {
    json: { findings: findings.map((one) => ({ ...one, severity: turn === 1 ? 'dire' : 'high', evidence: "'" })) },
  }
}

it('runs the audit example: agents read files, one answer is asked for again, and one finding is refuted', async () => {
  const { project, home, model, env, run } = await claudeWorld(auditor)
  cpSync(fixture('sample-project'), project, { recursive: true })
  const flags = ['--args', '{"dir":"src"}', '--backend', 'claude', '--yes', '--json']
  const { status, stdout, stderr } = await run(['run', fixture('workflows/audit.js'), ...flags], { env })
  expect(status, stderr).toBe(0)
  const outcome = JSON.parse(stdout)
  expect(outcome.result).toMatchObject({
    confirmed: [{ file: 'src/notes.js', line: 4, title: 'Injection by search text', severity: 'high' }],
    refuted: [{ file: 'src/notes.js', line: 9, verdict: { reason: 'The column comes from a list.' } }],
    unverified: [],
    notReviewed: [],
  })
  expect(outcome.agents).toMatchObject({ total: 6, live: 6, failed: 0 })
  const retries = model.requests.filter(({ turn }) => turn === 2)
  expect(retries.map(({ messages }) => messages.at(-1).text)).toEqual([expect.stringContaining('severity')])
  expect(model.requests).toHaveLength(13)
  expect(outcome.usage).toMatchObject({ inputTokens: 130, outputTokens: 65 })
  expect([model.refused, processesAt(home)]).toEqual([[], []])
})

it("refuses in one line when there is no claude, and never takes the project's", async () => {
  const world = cliWorld({ 'w.js': "return agent('A')" })
  cpSync('/usr/bin/true', join(world.project, 'bin/claude'))
  const PATH = [join(world.project, 'bin'), world.home].join(delimiter)
  const result = await world.run(['run', 'w.js', '--backend', 'claude', '--yes'], { env: { PATH } })
  expect(result).toMatchObject({ status: 2, stdout: '' })
  expect(result.stderr).toMatch(/no "claude" on PATH.*npm install -g @anthropic-ai\/claude-code.*backend-unavailable/)
  expect(result.stderr).not.toMatch(/^\s+at /m)
})

it.each([
  ['SIGINT', 130],
  ['SIGKILL', null],
] as const)('ends every agent process on %s, with the command that one was running', async (signal, status) => {
  const script = "return parallel(['Wait', 'Work'].map((prompt) => () => agent(prompt + ' now')))"
  const world = await claudeWorld(
    ({ userText }) =>
      userText.includes('Wait now') ? { hang: true } : use('Bash', { command: 'touch started; sleep 600' }),
    { 'w.js': script },
  )
  const env = { ...world.env, TMPDIR: tempDir(), CLAUDE_CODE_WORKFLOW_PREFIX_STAGGER_MS: '0' }
  const { child, done } = world.start(['run', 'w.js', '--backend', 'claude', '--allow', 'shell', '--yes'], { env })
  const isUnderWay = () => world.model.requests.length === 2 && existsSync(join(world.project, 'started'))
  await expect.poll(isUnderWay, { timeout: 90_000 }).toBe(true)
  child.kill(signal)
  expect((await done).status).toBe(status)
  // A killed run cannot remove the folder of its own control socket.
  const litter = () => readdirSync(env.TMPDIR).filter((name) => signal !== 'SIGKILL' || !/^cordon-\w{6}$/.test(name))
  const left = () => [...processesAt(world.home), ...litter()]
  if (signal === 'SIGKILL') await expect.poll(left, { timeout: 60_000 }).toEqual([])
  expect(left()).toEqual([])
})
