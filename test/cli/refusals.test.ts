import { spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { CLI, cliWorld } from '../support/cli.js'
import { workflowNamed } from '../support/workspace.js'

const SPEND = ['--command', 'touch spent']
const RUN = ['w.js', '--yes', ...SPEND]
const FILES = {
  'w.js': workflowNamed('w', "phase('A'); return agent('A')"),
  'bad.js': 'return (',
  'utf16.js': Buffer.from('\ufeffreturn 1', 'utf16le'),
  'args.json': '{\n  "a": 1,\n}',
}
const STACK = /^\s+at /m

interface Setting {
  env?: Record<string, string>
  files?: Record<string, string>
}

test.each<[string, string[], RegExp, Setting?]>([
  ['file-not-found', ['nope.js', ...SPEND], /There is no file nope\.js/],
  ['unknown-workflow', ['/\u001b[2J', ...SPEND], /named "\\u001b\[2J".*audit/],
  ['file-unreadable', ['/dev/zero', ...SPEND], /over 4 MiB/],
  ['file-unreadable', ['utf16.js', ...SPEND], /Save it as UTF-8/],
  ['syntax-error', ['bad.js', ...SPEND], /bad\.js:1:9.*\n {2}1 \| return \(\n.*\^/],
  ['invalid-args', [...RUN, '--args', '{dir:src}'], /--args:1:2: not valid JSON/],
  ['invalid-args', [...RUN, '--args-file', 'args.json'], /args\.json:3:1/],
  ['usage', [], /missing required argument .*--help/],
  ['usage', ['w.js', 'text', '--args', '1'], /one way only/],
  ['usage', ['w.js', '--backend', 'gpt'], /claude, codex, api/],
  ['usage', ['w.js', '--concurrency', '257'], /from 1 to 256/],
  ['usage', ['w.js', '--max-cost', '2,50'], /US dollars/],
  ['usage', [...RUN, '--limit', 'memoryMb=8'], /limits\.memoryMb .*>=16/],
  ['usage', ['w.js', '--backend', 'claude', ...SPEND], /takes no --command/],
  ['no-backend', ['w.js', '--yes'], /--backend or CORDON_BACKEND/, { env: { ANTHROPIC_API_KEY: 'dummy' } }],
  ['backend-unavailable', ['w.js', '--backend', 'claude'], /no "claude" on PATH.*npm install/, { env: { PATH: '' } }],
  ['not-approved', ['w.js', ...SPEND], /--yes/],
  ['cap-unmeasurable', [...RUN, '--max-cost', '1'], /does not report cost/],
  ['containment-unavailable', [...RUN, '--require-containment'], /lacks: .*bubblewrap/, { env: { PATH: '' } }],
  ['journal-unwritable', RUN, /cannot be recorded in .*w\.js/, { env: { CORDON_HOME: 'w.js' } }],
  ['runtime-missing', RUN, /CORDON_NODE names \/no\/node/, { env: { CORDON_NODE: '/no/node' } }],
  ['workflows-disabled', RUN, /CLAUDE_CODE_DISABLE_WORKFLOWS/, { env: { CLAUDE_CODE_DISABLE_WORKFLOWS: '1' } }],
  [
    'workflows-disabled',
    RUN,
    /"disableWorkflows": true in .*project\/\.claude\/settings\.json/,
    { files: { '.claude/settings.json': '\ufeff{\r\n"disableWorkflows": true}' } },
  ],
  [
    'invalid-settings',
    RUN,
    /home\/\.claude\/settings\.json:2:1: not valid JSON/,
    { files: { '../home/.claude/settings.json': '{"disableWorkflows": true,\n}' } },
  ],
])('%s is one message, one outcome and status 2: %j', async (code, args, message, { env, files } = {}) => {
  const world = cliWorld({ ...FILES, ...files })
  const { status, stdout, stderr } = await world.run(['run', ...args, '--json'], { env })
  expect(JSON.parse(stdout)).toMatchObject({ status: 'refused', error: { code }, agents: { total: 0 } })
  expect(status).toBe(2)
  expect(stderr).toMatch(message)
  expect(stderr.match(/^(cordon|Refused): /gm)).toHaveLength(1)
  expect(stderr).not.toMatch(STACK)
  expect(existsSync(join(world.project, 'spent'))).toBe(false)
})

test('without --json a refusal prints nothing on standard output, and --strict is one', async () => {
  const { status, stdout, stderr } = await cliWorld(FILES).run(['run', ...RUN, '--strict'])
  expect([status, stdout]).toEqual([2, ''])
  expect(stderr).toMatch(/w\.js:2:1: error .*phase/)
})

test('an unknown command is wrong usage, with the nearest one', async () => {
  expect(await cliWorld().run(['rnu'])).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringContaining('Did you mean run?'),
  })
})

test('a working folder that has been deleted is named as the cause', () => {
  const { project, env } = cliWorld()
  const line = ['-c', 'rmdir "$PWD" && exec "$@"', 'sh', process.execPath, CLI, 'run', 'audit']
  const { status, stderr } = spawnSync('sh', line, { cwd: project, env, encoding: 'utf8' })
  expect(status).toBe(2)
  expect(stderr).toMatch(/^cordon: The working folder no longer exists/m)
  expect(stderr).not.toMatch(STACK)
})
