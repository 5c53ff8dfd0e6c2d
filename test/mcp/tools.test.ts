import { readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { cliWorld, writeFiles } from '../support/cli.js'
import { agentFlags, connect, requestsOf } from './support.js'

const GREET = "export const meta = { name: 'greet', description: 'Greets' }\nreturn `hello ${args}`"

test('the server is named cordon, and its tools check, list and explain', async () => {
  const world = cliWorld({
    '.claude/workflows/g.js': GREET,
    '.claude/agents/t.md': '---\nname: tester\n---\nRun the tests.',
  })
  const { client, call, raw } = await connect(world, ['--backend', 'rehearsal'])
  expect(client.getServerVersion()?.name).toBe('cordon')
  const { tools } = await client.listTools()
  expect(tools.map(({ name }) => name).join(' ')).toBe(
    'run_workflow wait_workflow stop_workflow check_workflow list_workflows workflow_guide',
  )
  expect(Object.keys(tools[0].inputSchema.properties).join(' ')).toBe(
    'script name args resumeFromRunId reuse background',
  )
  expect(tools[0].description.length).toBeLessThanOrEqual(2048)

  expect(await call('check_workflow', { name: 'greet' })).toMatchObject({ ok: true, isError: false })
  const bad = await call('check_workflow', { script: "\nawait import('fs')" })
  expect(bad).toMatchObject({ ok: false, isError: true })
  expect(bad.diagnostics[0]).toMatchObject({ code: 'import-forbidden', line: 2 })
  const typed = await call('check_workflow', { script: "await agent('a', { agentType: 'tester' })" })
  expect(typed.needs).toMatchObject({ run: true, evidence: [{ file: '.claude/agents/t.md', line: 4 }] })
  expect((await call('check_workflow')).error.code).toBe('invalid-input')

  const { workflows, runs } = await call('list_workflows')
  expect(workflows[0]).toMatchObject({ name: 'greet', description: 'Greets', scope: 'project' })
  expect(runs).toEqual([])
  expect((await raw('workflow_guide')).content[0].text).toContain('pipeline(')
  await expect(raw('nope')).rejects.toThrow('no tool named nope')

  const example = /^export const meta.*?^return .*?$/ms.exec(tools[0].description)?.[0]
  const rehearsed = await call('run_workflow', { script: example, args: { files: ['a', 'b'] } })
  expect(rehearsed).toMatchObject({ status: 'completed', rehearsal: true, agents: { total: 2, failed: 0 } })
})

test('the outcome is the content, and holds nothing that an agent said or the script logged', async () => {
  const world = cliWorld()
  const { raw, run, call } = await connect(world, ['--yes', ...agentFlags(world)])
  const script = `const said = await agent('a'); log(said); await agent('again: ' + said); return said.length`
  const progress = []
  const reply = await raw('run_workflow', { script }, { onprogress: (one) => progress.push(one) })
  expect(reply).toMatchObject({ isError: false, structuredContent: { status: 'completed', result: 16 } })
  expect(JSON.parse(reply.content[0].text)).toEqual(reply.structuredContent)
  const again = await call('wait_workflow', { runId: reply.structuredContent.runId })
  expect(again).toMatchObject({ status: 'completed', result: 16, isError: false })
  expect(JSON.stringify([reply, progress, again])).not.toContain('whole answer')

  expect(await run({ script: "\nthrow new Error('no')" })).toMatchObject({
    isError: true,
    status: 'failed',
    error: { code: 'script-error', line: 2 },
  })
  expect(await run({ script: 'const = 1' })).toMatchObject({ isError: true, error: { code: 'syntax-error' } })

  const many = await run({ script: "await parallel(Array(300).fill(() => { throw new Error('x'.repeat(5000)) }))" })
  expect(many.dropped.thunks).toBe(300)
  expect(JSON.stringify(many).length).toBeLessThan(15_000)

  const large = await run({ script: "return 'x'.repeat(12_000_000)" })
  expect(large).toMatchObject({ status: 'completed', result: null })
  expect(JSON.parse(readFileSync(large.resultFile, 'utf8'))).toHaveLength(12_000_000)
  for (const text of ["'x'.repeat(300_000)", "'語'.repeat(30_000)"]) {
    const long = await run({ script: `return ${text}` })
    expect(JSON.stringify(long).length).toBeLessThan(5000)
    expect(readFileSync(long.resultFile, 'utf8').startsWith(long.resultPreview.slice(0, 1000))).toBe(true)
  }
})

test('args arrive as the model meant them, and bad input starts nothing', async () => {
  const world = cliWorld({ '.claude/workflows/g.js': GREET })
  const { run } = await connect(world, ['--yes', ...agentFlags(world)])
  const parsed = await run({ script: 'return [typeof args, args.dir]', args: '{"dir":"src"}' })
  expect(parsed.result).toEqual(['object', 'src'])
  expect((await run({ name: '/greet', args: 'you', script: null, resumeFromRunId: '' })).result).toBe('hello you')

  const script = "await agent('a')"
  for (const [input, code] of [
    [{}, 'invalid-input'],
    [{ script, name: 'greet' }, 'invalid-input'],
    [{ script, allow: 'shell' }, 'invalid-input'],
    [{ script, args: '{"dir": "src"' }, 'invalid-args'],
    [{ script, resumeFromRunId: 'abc' }, 'unknown-run'],
  ])
    expect(await run(input)).toMatchObject({ isError: true, status: 'refused', error: { code } })
  expect(requestsOf(world)).toEqual([])
})

test('a name or a run id reaches no file outside the saved workflows and no other project', async () => {
  const world = cliWorld({ 'loose.js': 'return 1', '.claude/workflows/g.js': GREET })
  const outside = join(world.root, 'elsewhere')
  writeFiles(outside, { 'secret.js': 'return args' })
  symlinkSync(join(outside, 'secret.js'), join(world.project, '.claude/workflows/link.js'))
  const other = await world.run(['run', 'secret.js', 'private', '--backend', 'rehearsal', '--json'], { cwd: outside })
  const { runId } = JSON.parse(other.stdout)
  const { run, call } = await connect(world, ['--backend', 'rehearsal'])

  for (const name of ['loose.js', './loose.js', '../../loose', join(outside, 'secret.js'), '../elsewhere/secret'])
    for (const tool of ['run_workflow', 'check_workflow'])
      expect((await call(tool, { name })).error.code).toBe('unknown-workflow')
  expect((await run({ name: 'link' })).error.code).toBe('outside-project')
  const child = await run({ script: "return workflow({ scriptPath: '../elsewhere/secret.js' })" })
  expect(child.error.code).toBe('outside-project')

  for (const id of [runId, `../runs/${runId}`, join(world.runsDir, runId), 'last']) {
    const replies = [
      await run({ resumeFromRunId: id, script: 'return args' }),
      await call('wait_workflow', { runId: id }),
      await call('stop_workflow', { runId: id }),
    ]
    for (const reply of replies) expect(reply).toMatchObject({ result: null, error: { code: 'unknown-run' } })
  }
})

test("a resumed run has the server's back end, policy and caps, whatever it had before", async () => {
  const script = "await agent('a'); return (await parallel(Array(args).fill(() => agent('b')))).length"
  const world = cliWorld({ 'w.js': script })
  const wide = ['--allow', 'shell', '--allow-network', '--limit', 'items=9000', '--max-agents', '9000']
  const first = await world.run(['run', 'w.js', '--args', '1', '--yes', '--json', '--command', 'echo old', ...wide])
  const { runId } = JSON.parse(first.stdout)
  const { run } = await connect(world, ['--yes', ...agentFlags(world)])

  expect(await run({ resumeFromRunId: runId })).toMatchObject({ runId, result: 1, agents: { live: 2, reused: 0 } })
  expect(requestsOf(world).map(({ policy }) => policy)).toEqual(Array(2).fill({ allow: 'read', network: false }))
  expect((await run({ resumeFromRunId: runId, args: 5000 })).error.message).toContain('4096')
  const capped = await run({ resumeFromRunId: runId, args: 2000 })
  expect(capped).toMatchObject({ isError: true, status: 'stopped', error: { code: 'agent-limit' } })
})

test.each([
  ['no-backend', [], {}],
  ['workflows-disabled', ['--backend', 'rehearsal'], { CLAUDE_CODE_DISABLE_WORKFLOWS: '1' }],
  ['nested-run', ['--backend', 'rehearsal'], { CORDON_AGENT: '1' }],
])('a server that can run nothing still starts, and says %s', async (code, flags, env) => {
  const { run } = await connect(cliWorld(), ['--yes', ...flags], { env })
  expect(await run({ script: 'return 1' })).toMatchObject({ isError: true, status: 'refused', error: { code } })
})
