import { createHash } from 'node:crypto'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { cliWorld, writeFiles } from '../support/cli.js'
import { openTerminal } from '../support/tmux.js'
import { workflowNamed } from '../support/workspace.js'

const script = (body: string) => ({ 'w.js': workflowNamed('w', body) })
const REHEARSE = ['--backend', 'rehearsal']
/** An agent that answers with its request, and fails when the prompt is `bad`. */
const ECHO = [
  '--yes',
  '--command',
  `r=$(cat); case $r in *'"prompt":"bad"'*) echo no luck >&2; exit 1;; esac; printf %s "$r"`,
]

describe('a completed run', () => {
  test('prints only the result, names the file and its hash, and journals its set-up', async () => {
    const source = `\ufeff${workflowNamed('w', "const { model, policy } = JSON.parse(await agent('A'))\nreturn [typeof args, args.dir, model, policy]")}`
    const world = cliWorld({ 'w.js': source })
    const flags = ['--args', '{"dir":"src"}', '--model', 'haiku', '--allow', 'write', '--max-agents', '2k']
    const { status, stdout, stderr } = await world.run(['run', 'w.js', ...ECHO, ...flags])
    expect([status, stdout]).toEqual([0, '["object","src","haiku",{"allow":"write","network":false}]\n'])
    expect(stderr).toContain(`w.js\n    sha256 ${createHash('sha256').update(source).digest('hex')}`)
    expect(stderr).toMatch(/Completed in .*: 1 agent\.\n {2}Sandbox layers: isolate, process/)

    const [runId] = readdirSync(world.runsDir)
    const started = JSON.parse(readFileSync(join(world.runsDir, runId, 'journal.jsonl'), 'utf8').split('\n')[0])
    expect(started.limits.agents).toBe(2000)
    expect(started.hostSettings).toEqual({
      backend: { name: 'command', command: ECHO[2], model: 'haiku' },
      sandbox: { requireAllLayers: false },
    })
  })

  test('runs by name with free text, a saved child and an agent definition', async () => {
    const world = cliWorld({
      '.claude/workflows/a.js': workflowNamed('parent', "return workflow('child', args)"),
      '.claude/agents/critic.md': '---\nname: critic\ntools: Read, Bash\n---\nDoubt.',
    })
    const child =
      "const { tools, definition } = JSON.parse(await agent('A', { agentType: 'critic' }))\nreturn [args, tools, definition.instructions]"
    writeFiles(world.home, {
      '.claude/workflows/b.js': workflowNamed('child', child),
      '.claude/workflows/c.js': workflowNamed('parent'),
    })
    const { stdout, stderr } = await world.run(['run', '/parent {"a":', '1}', ...ECHO])
    expect(JSON.parse(stdout)).toEqual(['{"a": 1}', ['Read'], 'Doubt.'])
    expect(stderr).toMatch(/warning: .*a\.js hides your personal workflow/)
  })

  test('takes args from standard input, and delivers a large result whole', async () => {
    const world = cliWorld(script('return args.text.repeat(1e6)'))
    const { stdout } = await world.run(['run', 'w.js', '--args-file', '-', ...REHEARSE], {
      input: '\ufeff{\r\n"text": "é字"}',
    })
    expect(JSON.parse(stdout) === 'é字'.repeat(1e6)).toBe(true)
  })

  test('is quiet when its reader has gone', async () => {
    const { child, done } = cliWorld(script("return 'x'.repeat(1e6)")).start(['run', 'w.js', ...REHEARSE])
    child.stdout.destroy()
    const { status, stderr } = await done
    expect(status).toBe(0)
    expect(stderr).not.toMatch(/EPIPE|cordon:/)
  })

  test.runIf(process.platform === 'linux')('exits with 1 when the result cannot be written', async () => {
    const terminal = openTerminal(cliWorld(script('return 1')), ['run', 'w.js', ...REHEARSE], { stdoutTo: '/dev/full' })
    expect(await terminal.exitStatus()).toBe(1)
    expect(terminal.history()).toContain('[output-failed]')
  })

  test("passes none of a script's control characters on, and keeps the result exact", async () => {
    const text = 'a\u001b[2J\u009b\u202e\r\u{e0041}\nCompleted'
    const body =
      'phase(args); log(args); await agent(args, { label: args }); await parallel([() => { throw args }]); return args'
    const world = cliWorld({ 'w.js': workflowNamed(text, body) })
    const { stdout, stderr } = await world.run(['run', 'w.js', '--args', JSON.stringify(text), ...REHEARSE])
    expect(JSON.parse(stdout)).toBe(text)
    expect(stdout + stderr).toMatch(/^[\n -~…]*$/)
    expect(stderr.match(/^Completed/gm)).toHaveLength(1)
  })
})

test('a rehearsal lists its calls by phase, warns of its size, and says what it is', async () => {
  const body =
    "phase('Find'); await agent('List them', { label: 'lister', model: 'haiku', schema: { type: 'array' } }); phase('Verify'); await parallel(Array.from({ length: 30 }, (_, n) => () => agent('Check ' + n)))"
  const { status, stderr } = await cliWorld(script(body)).run(['run', 'w.js'], { env: { CORDON_BACKEND: 'rehearsal' } })
  expect(status).toBe(0)
  for (const part of [
    '#0 lister (Find, haiku, schema): List them',
    'By phase: Find 1, Verify 30',
    'every answer is made up',
  ]) {
    expect(stderr).toContain(part)
  }
  expect(stderr.match(/^Large workflow/gm)).toHaveLength(1)
})

test('the summary counts what filter(Boolean) hides, and --fail-on-null fails on it', async () => {
  const world = cliWorld(
    script(`const found = await parallel([() => agent('good'), () => agent('bad', { label: 'second' }), () => agent('C', { model: 'opus' })])
      await pipeline([1, 2], n => n === 1 ? null : n, (_, n) => n)
      return found.filter(Boolean).length`),
  )
  const args = ['run', 'w.js', ...ECHO, '--allow-model', 'haiku']
  const { status, stdout, stderr } = await world.run(args)
  expect([status, stdout]).toEqual([0, '1\n'])
  expect(stderr).toMatch(/2 of 3 agents failed:/)
  expect(stderr).toMatch(/ {4}#1 second \(failed\): .*no luck/)
  expect(stderr).toMatch(/ {4}#2 \(blocked\): .*--allow-model opus would allow it/)
  expect(stderr).toMatch(/1 item dropped by pipeline\(\):\n {4}item 0 at stage 0 \(null-result\)/)
  expect(stderr).toMatch(/cordon resume \w+/)
  expect(await world.run([...args, '--fail-on-null'])).toMatchObject({ status: 1, stdout: '1\n' })
})

describe('a run that does not complete', () => {
  test("exits with 1 at the script's own position", async () => {
    const { status, stdout, stderr } = await cliWorld(script('const r = {}\nreturn r.nope.length')).run([
      'run',
      'w.js',
      ...REHEARSE,
    ])
    expect([status, stdout]).toEqual([1, ''])
    expect(stderr).toMatch(/^cordon: w\.js:3:\d+: .*\[script-error\]$/m)
  })

  test('says so when the line that threw reads args that were never given', async () => {
    const world = cliWorld(script('return args.files.length'))
    const run = (...flags) => world.run(['run', 'w.js', ...REHEARSE, ...flags])
    const [without, wrong] = [await run(), await run('--args', '{}')]
    const resumed = await world.run(['resume', 'last'])
    expect([without.status, wrong.status, resumed.status]).toEqual([1, 1, 1])
    expect(without.stderr).toContain('the run was given none')
    expect(wrong.stderr + resumed.stderr).not.toContain('the run was given none')
  })

  test('exits with 3 at a cap, and says how to go on', async () => {
    const world = cliWorld(script("for (;;) await agent('A')"))
    const { status, stdout, stderr } = await world.run(['run', 'w.js', ...REHEARSE, '--max-agents', '3', '--json'])
    const { runId, error } = JSON.parse(stdout)
    expect([status, error.code]).toEqual([3, 'agent-limit'])
    expect(stderr).toContain(`cordon resume ${runId} --max-agents`)
  })
})
