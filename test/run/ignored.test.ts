import { once } from 'node:events'
import { describe, expect, test } from 'vitest'
import { checkWorkflow } from '../../src/check/check.js'
import { workflowTool } from '../../src/entries/authoring.js'
import { claudeBackend } from '../../src/entries/backends/claude.js'
import { commandBackend } from '../../src/entries/backends/command.js'
import { rehearsalBackend } from '../../src/entries/backends/rehearsal.js'
import { loadAgentTypes } from '../../src/entries/workspace.js'
import { cliWorld, tempDir, writeFiles } from '../support/cli.js'
import { makeRepository } from '../support/repository.js'
import { echo, finishRun } from '../support/run.js'
import { workflowNamed, workspace } from '../support/workspace.js'

const saying = (...parts) => parts.map((part) => expect.stringContaining(part))

describe('options of the library', () => {
  test.each([
    [{ limit: { agents: 0 } }, 'options.limit is unknown, and is ignored. Did you mean limits?'],
    [{ promptCache: { stagger: 0 } }, 'options.promptCache.stagger'],
    [{ agentTypes: [{ name: 'a', instructions: '', denied: ['Write'] }] }, 'options.agentTypes[0].denied'],
    [{ backend: Object.assign(echo.bind(null), { traits: { local: true } }) }, 'options.backend.traits.local'],
  ])('%j runs, with a warning', async (options, warning) => {
    expect(await finishRun('return agent("a")', options)).toMatchObject({
      status: 'completed',
      warnings: saying(warning),
    })
  })

  test.each([
    ['checkWorkflow', (options) => checkWorkflow('1', options)],
    ['workflowTool', workflowTool],
    ['claudeBackend', claudeBackend],
    ['rehearsalBackend', rehearsalBackend],
    ['commandBackend', (options) => commandBackend({ command: 'true', ...options })],
  ])('%s names an option that it does not know', async (name, call) => {
    const warned = once(process, 'warning')
    await call({ timeout: 1 })
    expect((await warned)[0].message).toContain(`${name}(): options.timeout`)
  })
})

describe('what a script writes', () => {
  test.each([
    ['await parallel([() => 1], { concurrency: 2 })', '{"concurrency":2}'],
    ['await agent("a", {}, { model: "opus" })', '{"model":"opus"}'],
    ['await agent("a", Promise.resolve({}))', 'a promise'],
    ['phase("Find", async () => {})', 'never called'],
    ['await workflow("kid", {}, { retries: 2 })', '{"retries":2}'],
    ['await agent("a", { tools: ["Raed"] })', '"Raed"'],
    ['await agent("a", { disallowedTools: ["Wirte", "Agent"] })', 'deny nothing: "Wirte".'],
  ])('%s runs, with a warning', async (source, warning) => {
    const findWorkflow = () => ({ source: '1', filename: 'kid.js' })
    expect(await finishRun(source, { findWorkflow })).toMatchObject({ status: 'completed', warnings: saying(warning) })
  })

  test("a call's denials take tools away, and change no key where they take none", async () => {
    const source = `for (const options of [{}, { disallowedTools: ['Write, Notebook*'] }, { bashCommandClamp: ['Bash(ls)'] }])
      await agent('a', options)`
    const { requests } = await finishRun(source, { policy: { allow: 'shell' } })
    expect(requests.map(({ tools }) => tools.slice(3).join())).toEqual([
      'Edit,Write,NotebookEdit,Bash',
      'Edit,Bash',
      'Edit,Write,NotebookEdit',
    ])
    expect(new Set((await finishRun(source)).of('agent-queued').map(({ key }) => key)).size).toBe(1)
  })

  test('a field of meta that nothing reads is named', async () => {
    const meta = "{ name: 'a', description: 'b', maxAgents: 3, own: 1, phases: [{ title: 'A', tools: [] }] }"
    const { ok, diagnostics } = await checkWorkflow(`export const meta = ${meta}\nreturn meta.own`)
    expect([ok, diagnostics.map(({ message }) => message)]).toEqual([
      true,
      ['Nothing uses `meta.maxAgents`, `meta.phases[].tools`.'],
    ])
  })
})

describe('agent definitions', () => {
  async function runDefined(fields, options = {}) {
    workspace()
    const folder = tempDir()
    writeFiles(folder, { '.claude/agents/a.md': `---\nname: a\n${fields}\n---\nWork.` })
    const { agentTypes } = await loadAgentTypes(folder)
    return finishRun('return agent("go", { agentType: "a" })', { agentTypes, cwd: folder, ...options })
  }
  const writing = { policy: { allow: 'write' } }

  test('isolation gives a worktree, and outside git the call throws', async () => {
    const { cwd } = makeRepository({ 'a.txt': 'a' })
    const { requests } = await runDefined('isolation: worktree', { cwd, ...writing })
    expect(requests[0].isolation).toBe('worktree')
    expect(requests[0].cwd).not.toBe(cwd)
    expect((await runDefined('isolation: worktree', writing)).error.message).toContain('needs a git repository')
  })

  test('a limit that is indented into the field above is not lost in silence', async () => {
    const isolated = await runDefined('description: Edits\n  isolation: worktree', writing)
    expect([isolated.status, isolated.requests]).toEqual(['failed', []])
    const { warnings } = await runDefined('description: Reads\n  tools: Read', writing)
    expect(warnings.join()).toContain('tools, which is indented')
    expect((await runDefined('description: |\n  Pass it\n  isolation: worktree')).status).toBe('completed')
  })

  test.each(['permissionMode: plan', 'disallowedTools: `Write`, `Edit`, `Notebook*`'])(
    '%s leaves only reading',
    async (fields) => {
      expect((await runDefined(fields, writing)).requests[0].tools).toEqual(['Read', 'Glob', 'Grep'])
    },
  )

  test('fields with no effect are named, and void no approval or saved result', async () => {
    const cwd = tempDir()
    const seen = []
    const approve = ({ fingerprint }) => seen.push(fingerprint) > 0
    const plain = await runDefined('tools: Read', { cwd, approve })
    const fields = 'tools: Read\nmodel: inherit\nmemory: user\nmaxTurns: ten\nallowed-tools: Grep'
    const full = await runDefined(fields, { cwd, approve })
    expect([plain.warnings, full.warnings]).toEqual([[], saying('"memory", "maxTurns", "allowed-tools"')])
    expect(seen[1]).toBe(seen[0])
    expect(full.of('agent-queued')[0].key).toBe(plain.of('agent-queued')[0].key)
  })
})

describe("Claude Code's deny rules", () => {
  const run = (deny, body) =>
    finishRun(workflowNamed('audit', body), {
      cwd: workspace({ 'project/.claude/settings.json': { permissions: { deny } } }).project,
    })

  test.each([
    ['Agent(Explore)', ['Plan', 'opus', 'plain']],
    ['Task(plan)', ['Explore', 'opus', 'plain']],
    ['Agent(model:opus)', ['Explore', 'Plan', 'plain']],
    ['Agent', ['opus', 'plain']],
    ['Workflow(other)', ['Explore', 'Plan', 'opus', 'plain']],
  ])('%s lets only %j start', async (rule, started) => {
    const body = `for (const agentType of ['Explore', 'Plan']) await agent(agentType, { agentType })
      await agent('opus', { model: 'opus' }); await agent('plain')`
    expect((await run([rule], body)).prompts).toEqual(started)
  })

  test.each(['Workflow', 'Workflow(audit)'])('%s refuses the run', async (rule) => {
    expect(await run([rule], 'return 1')).toMatchObject({ status: 'refused', error: { code: 'workflows-disabled' } })
  })
})

describe('the command line', () => {
  test('warns of JSON given as free text, and of args that nothing reads', async () => {
    const world = cliWorld({ 'reads.js': 'return typeof args', 'deaf.js': 'return 1' })
    const run = (...words) => world.run(['run', ...words, '--backend', 'rehearsal'])
    expect(await run('reads.js', '{"dir":"src"}')).toMatchObject({ stdout: '"string"\n', stderr: saying('--args')[0] })
    expect((await run('reads.js', '[urgent] look')).stderr).not.toContain('--args')
    expect((await run('deaf.js', 'src')).stderr).toContain('never reads `args`')
  })

  test('warns of a flag that the back end has no use for', async () => {
    const { stderr } = await cliWorld({ 'w.js': 'return 1' }).run([
      'run',
      'w.js',
      '--yes',
      '--command',
      'cat',
      '--seed',
      '3',
    ])
    expect(stderr).toContain('--seed has no effect on the command back end')
  })

  test('enableWorkflows: false refuses, and is named', async () => {
    const world = cliWorld({ 'w.js': 'return 1' })
    writeFiles(world.home, { '.claude/settings.json': '{ "enableWorkflows": false }' })
    const { status, stderr } = await world.run(['run', 'w.js', '--backend', 'rehearsal'])
    expect([status, stderr]).toEqual([2, ...saying('"enableWorkflows": false in')])
  })

  test("Claude Code's variables reach each agent", async () => {
    const world = cliWorld({ 'w.js': 'return JSON.parse(await agent("a"))' })
    const env = { CLAUDE_CODE_SUBAGENT_MODEL: 'haiku', CLAUDE_CODE_EFFORT_LEVEL: 'low' }
    const { stdout } = await world.run(['run', 'w.js', '--yes', '--command', 'cat'], { env })
    expect(JSON.parse(stdout)).toMatchObject({ model: 'haiku', effort: 'low' })
  })
})
