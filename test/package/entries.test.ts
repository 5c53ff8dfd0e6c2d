// The entry points together, as built.
import { expect, onTestFinished, test, vi } from 'vitest'
import { acpBackend } from '../../dist/backends/acp.js'
import { apiBackend } from '../../dist/backends/api.js'
import { claudeBackend } from '../../dist/backends/claude.js'
import { codexBackend } from '../../dist/backends/codex.js'
import { commandBackend } from '../../dist/backends/command.js'
import { rehearsalBackend } from '../../dist/backends/rehearsal.js'
import { temporalBackend } from '../../dist/backends/temporal.js'
import { CordonError, runWorkflow } from '../../dist/index.js'
import { findStoredScript, findWorkflow, listWorkflows, loadAgentTypes } from '../../dist/workspace.js'
import { cliWorld } from '../support/cli.js'
import { startFakeModel } from '../support/fake-model/index.js'
import { claudeEnvironment, codexEnvironment } from '../support/tools.js'

test.each([
  [
    'claude',
    (home, url) => claudeBackend({ env: claudeEnvironment(home, url), models: { default: 'usual', opus: 'mapped' } }),
  ],
  [
    'codex',
    (home, url) => codexBackend({ env: codexEnvironment(home, url), models: { default: 'usual', opus: 'mapped' } }),
  ],
  ['api', (_home, url) => apiBackend({ env: { OPENAI_BASE_URL: url }, models: { default: 'usual', opus: 'mapped' } })],
])("the %s back end maps a script's models, and takes none that reads as an option", async (name, make) => {
  const model = await startFakeModel((request) => request.model)
  onTestFinished(() => model.close())
  const { home, project } = cliWorld()
  const backend = make(home, model.url)
  onTestFinished(() => backend.traits.close?.())
  const script = "return pipeline(['opus', '--help'], (model) => agent('Who are you?', { model }))"
  const outcome = await runWorkflow(script, { backend, cwd: project })
  expect(outcome).toMatchObject({ backend: name, result: ['mapped', 'usual'] })
  expect(outcome.warnings).toContainEqual(expect.stringContaining('has no model "--help"'))
})

test.each(Object.entries({ claudeBackend, codexBackend, acpBackend }))(
  '%s refuses a run when its program is missing',
  async (_name, make) => {
    const { home, project } = cliWorld()
    const backend = make({ env: { HOME: home, PATH: home } })
    onTestFinished(() => backend.traits.close?.())
    const outcome = await runWorkflow('return 1', { backend, cwd: project })
    expect(outcome).toMatchObject({ status: 'refused', error: { code: 'backend-unavailable' } })
  },
)

test.each([
  ['invalid-options', () => commandBackend()],
  ['invalid-options', () => commandBackend({ command: ' ' })],
  ['invalid-options', () => apiBackend({ apiKey: 'dummy-key' })],
  ['api-endpoint', () => apiBackend({ env: {} })],
  [
    'temporal-unavailable',
    () => temporalBackend({ env: { TEMPORAL_PROFILE: 'none', TEMPORAL_CONFIG_FILE: '/dev/null' } }),
  ],
])('a back end that cannot be made throws the exported error, %s', async (code, make) => {
  const error = await (async () => make())().catch((thrown) => thrown)
  expect(error).toBeInstanceOf(CordonError)
  expect(error.code).toBe(code)
})

test('a host runs a saved workflow with its child and agent type, and resumes it by its id alone', async () => {
  const {
    home,
    project: cwd,
    runsDir,
  } = cliWorld({
    '.claude/workflows/outer.js': "return workflow('inner')",
    '.claude/workflows/inner.js': "return agent('Judge', { agentType: 'judge', schema: { const: 'guilty' } })",
    '.claude/agents/judge.md': '---\nname: judge\ndescription: Judges\n---\nBe fair.',
    '../outside.js': 'return 1',
  })
  vi.stubEnv('CLAUDE_CONFIG_DIR', home)
  onTestFinished(() => void vi.unstubAllEnvs())
  expect(await listWorkflows(cwd)).toContainEqual(expect.objectContaining({ name: 'outer', scope: 'project' }))
  const { source, filename } = await findWorkflow({ name: 'outer' }, cwd)
  const { agentTypes } = await loadAgentTypes(cwd)
  expect(agentTypes).toMatchObject([{ name: 'judge', instructions: 'Be fair.' }])
  const common = { backend: rehearsalBackend(), runsDir }
  const first = await runWorkflow(source, {
    ...common,
    cwd,
    filename,
    agentTypes,
    findWorkflow: (target) => findWorkflow(target, cwd),
  })
  expect(first.result).toBe('guilty')

  const stored = await findStoredScript(first.runId, runsDir)
  expect(stored).toEqual({ source, filename })
  expect(await runWorkflow(stored.source, { ...common, resume: first.runId })).toMatchObject({
    result: 'guilty',
    agents: { reused: 1 },
  })

  await expect(findStoredScript('../runs', runsDir)).rejects.toMatchObject({ code: 'unknown-run' })
  await expect(findWorkflow({ name: 'none' }, cwd)).rejects.toMatchObject({ code: 'unknown-workflow' })
  await expect(findWorkflow({ scriptPath: '../outside.js' }, cwd)).rejects.toMatchObject({ code: 'outside-project' })
})
