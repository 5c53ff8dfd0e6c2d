import { execFileSync } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { expect, onTestFinished, test } from 'vitest'
import { packagePath } from '../../../src/common/locations.js'
import { RunAudit, readAudit } from '../../../src/views/audit.js'
import { narrowestPolicy } from '../../../src/views/narrowest.js'
import { agentRows, reachRows, rowLines } from '../../../src/views/text/audit.js'
import { cliWorld, tempDir } from '../../support/cli.js'
import { byTurn, startFakeModel } from '../../support/fake-model/index.js'
import { serve } from '../../tools/support.js'
import { recording, stored } from './recording.js'

const bash = (detail, effects?) => ({ tool: 'Bash', detail, effects })

test('a real run: its audit, its narrowest policy, and --fail-on-denied on it and on its resume', async () => {
  const host = await serve((_request, response) => response.end('A page.'))
  const uses = [
    ['Bash', { command: 'echo made > made.txt; exit 3' }],
    ['WebFetch', { url: `http://${host}/` }],
    ['Write', { file_path: 'CLAUDE.md', content: 'x' }],
  ]
  const model = await startFakeModel(byTurn({ toolCalls: uses.map(([name, input]) => ({ name, input })) }, 'Done.'))
  onTestFinished(() => model.close())
  const world = cliWorld({ 'w.js': "return agent('Work', { label: 'worker' })" })
  const env = { ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: 'dummy-key' }
  const policy = ['--allow', 'write', '--allow-run', '--allow-host', host, '--allow-outside', 'gh pr view:*']
  const flags = ['--backend', 'api', '--model', 'claude-sonnet-5-5', '--yes', '--fail-on-denied']
  const ran = await world.run(['run', 'w.js', ...policy, ...flags], { env })
  expect(ran).toMatchObject({ status: 1, stdout: '"Done."\n' })
  expect(ran.stderr).toContain(`\n    --allow write --allow-run --allow-host ${host}\n`)
  const resumed = await world.run(['resume', 'last', '--yes', '--fail-on-denied'], { env })
  expect(resumed).toMatchObject({ status: 1, stderr: expect.stringContaining('1 agent (1 reused)') })

  const [text, json] = await Promise.all(
    [[], ['--json']].map((more) => world.run(['show', 'last', '--attempt', '2', ...more])),
  )
  expect(text.stdout).toMatch(/Commands +1 inside the wall\n +Wrote +made.txt\n.*reused from attempt 1:/s)
  expect(text.stdout.match(/exit 3, inside the wall \| echo made/g)).toHaveLength(1)
  const { reach, agents } = JSON.parse(json.stdout).audit
  expect(reach).toMatchObject({ commands: { wall: 1 }, wrote: ['made.txt'], hosts: [host], denials: 1 })
  expect(agents[1]).toMatchObject({
    reused: { attempt: 1, agentId: 0 },
    commands: [{ command: uses[0][1].command, exitCode: 3, ran: 'wall' }],
    denials: [{ tool: 'Write', detail: 'CLAUDE.md', flag: '--allow-path CLAUDE.md' }],
  })
})

async function auditOf(policy, ...tools) {
  const run = recording()
  run.start({ backend: 'api', policy: { allow: 'write', network: false, ...policy } })
  run.agent({}, { tools })
  return readAudit(stored(run.events))
}

const outside = (command) => bash(command, { ran: 'outside', exitCode: 0 })
const fetched = (host) => ({ tool: 'WebFetch', effects: { hosts: [host] } })
const wrote = (path) => ({ tool: 'Write', effects: { wrote: [path] } })

test.each([
  [{ run: true, network: true, mcp: ['s'], paths: ['CLAUDE.md'] }, [], '--allow read'],
  [{ run: true, deny: ['Bash(rm:*)'] }, [bash('ls', { ran: 'wall' })], "--allow read --allow-run --deny 'Bash(rm:*)'"],
  [{ allow: 'shell' }, [bash('cut short')], '--allow shell'],
  [{ network: true }, [fetched('a.test:443')], '--allow read --allow-host a.test:443'],
  [{ network: true }, [fetched('*.a.test:443')], '--allow read --allow-network'],
  [{ network: true }, [{ tool: 'WebSearch' }], '--allow read --allow-network'],
  [{ outside: ['gh:*', 'ls'] }, [outside('gh pr view 1')], "--allow read --allow-outside 'gh pr view 1'"],
  [{ outside: ['gh:*', 'ls'] }, [outside("gh 'a; b:*'")], "--allow read --allow-outside 'gh:*'"],
  [{ mcp: ['s', 't'] }, [{ tool: 'mcp__s__find', effects: {} }], '--allow read --allow-mcp s__find'],
  [{ paths: ['CLAUDE.md', '.vscode'] }, [wrote('CLAUDE.md')], '--allow write --allow-path CLAUDE.md'],
])('under %j, the uses %j need %s', async (policy, tools, flags) => {
  expect(narrowestPolicy(await auditOf(policy, ...tools)).flags).toBe(flags)
})

test("agents' text stays text, in a shell and in a terminal", async () => {
  const text = "$(touch ran) `touch ran` '; touch ran\n\u001b[2Jexit 0, inside the wall | ls"
  const tools = [outside(text), fetched(text), wrote(text), { tool: `mcp__${text}`, effects: {} }]
  const audit = await auditOf({ hosts: ['*.a.test'], mcp: ['s'], deny: ["Read(it's $(touch ran))"] }, ...tools)
  const cwd = tempDir()
  const words = execFileSync('sh', ['-c', `printf '%s\\n' ${narrowestPolicy(audit).flags}`], { cwd, encoding: 'utf8' })
  expect(words).toBe("--allow\nwrite\n--allow-host\n*.a.test\n--allow-mcp\ns\n--deny\nRead(it's $(touch ran))\n")
  expect(readdirSync(cwd)).toEqual([])
  const lines = [...rowLines(agentRows(audit.agents[0])), ...reachRows(audit).flat()]
  expect(lines.filter((line) => /\p{Cc}|^exit 0, inside/u.test(line))).toEqual([])
})

test('a result of another run brings what its agent did, once', async () => {
  const runsDir = tempDir()
  const [paid, later] = [recording(), recording()]
  paid.start({ backend: 'api' })
  paid.agent({}, { tools: [bash('ls', { ran: 'wall', exitCode: 0 })] })
  stored(paid.events, `${runsDir}/aaaaaaaaaaaa`)
  const audit = new RunAudit()
  later.start({ backend: 'api' })
  for (const runId of ['aaaaaaaaaaaa', 'aaaaaaaaaaaa', 'bbbbbbbbbbbb'])
    later.agent({}, { reused: { runId, attempt: 1, agentId: 0 } })
  later.events.forEach(audit.begin(later.events[0]).apply)
  await audit.addBorrowed(runsDir)
  expect(audit.agents.map(({ commands }) => commands.length)).toEqual([1, 1, 0])
  expect(audit.reach()).toMatchObject({ commands: { wall: 1 }, others: [{ tool: 'unknown tools' }] })
  expect(narrowestPolicy(audit)).toBeUndefined()
})

test('the narrowest policy keeps a path that an agent of another run read for this one', async () => {
  const runsDir = tempDir()
  const [paid, later] = [recording(), recording()]
  const policy = { allow: 'read', network: false, paths: ['.env', '.npmrc'] }
  for (const run of [paid, later]) run.start({ backend: 'api', policy })
  for (const path of policy.paths)
    paid.agent({}, { tools: [{ tool: 'Read', effects: { read: [{ path, sha256: null }] } }] })
  stored(paid.events, `${runsDir}/aaaaaaaaaaaa`)
  later.agent({}, { reused: { runId: 'aaaaaaaaaaaa', attempt: 1, agentId: 0 } })
  const audit = new RunAudit()
  later.events.forEach(audit.begin(later.events[0]).apply)
  await audit.addBorrowed(runsDir)
  expect(narrowestPolicy(audit).flags).toBe('--allow read --allow-path .env')
})

test('a back end that reports nothing is not taken to have done nothing', async () => {
  const run = recording()
  run.start({ backend: 'command' })
  run.agent()
  const audit = await readAudit(stored(run.events))
  expect(reachRows(audit)).toEqual([['Not known', expect.any(String)]])
  expect(narrowestPolicy(audit)).toBeUndefined()
})

test('a run of the first release shows what it has', async () => {
  const audit = await readAudit(packagePath('fixtures/journals/format-1'))
  expect(rowLines(agentRows(audit.agents[1])).join('\n')).toMatch(
    /DENIED +\| Bash npm test.*\nwrote.* a.js\nused +\| Edit a.js/,
  )
})

test('--fail-on-denied passes a run with no denial, and says what it cannot see', async () => {
  const world = cliWorld({ 'w.js': "return agent('Work')" })
  const ran = await world.run(['run', 'w.js', '--command', 'echo fine', '--yes', '--fail-on-denied'])
  expect(ran).toMatchObject({ status: 0, stderr: expect.stringContaining('--fail-on-denied cannot see') })
})
